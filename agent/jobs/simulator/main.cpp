#include "agent/jobs/simulator/run.h"
#include "base/seeds.h"

int main(int argc, char** argv) {
  return holdfast::run_seeds("holdfast-simulate-jobs", {argv + 1, argv + argc},
                             holdfast::jobs::simulator::run);
}
