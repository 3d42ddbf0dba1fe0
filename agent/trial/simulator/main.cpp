#include "agent/trial/simulator/run.h"
#include "base/seeds.h"

int main(int argc, char** argv) {
  return holdfast::run_seeds("holdfast-simulate-trials", {argv + 1, argv + argc},
                             holdfast::trial::simulator::run);
}
