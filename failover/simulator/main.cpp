#include "base/seeds.h"
#include "failover/simulator/run.h"

int main(int argc, char** argv) {
  return holdfast::run_seeds("holdfast-simulate", {argv + 1, argv + argc},
                             holdfast::failover::simulator::run);
}
