#!/bin/bash
# Show that each simulation finds planted bugs, then run many seeds. [[jobs|trials] --seed N] [storms]
source scripts/setup.sh

need_packages "${BUILD_PACKAGES[@]}"
build release holdfast-simulate holdfast-simulate-jobs holdfast-simulate-trials holdfast-simulate-storms
if [[ ${1:-} =~ ^(jobs|trials|storms)$ ]]; then exec "build/release/holdfast-simulate-$1" "${@:2}"; fi
if (($#)); then exec build/release/holdfast-simulate "$@"; fi
python3 failover/simulator/planted_bugs.py build/release
build/release/holdfast-simulate --seeds 1000000
python3 agent/jobs/simulator/planted_job_bugs.py build/release
build/release/holdfast-simulate-jobs --seeds 1000000
python3 agent/trial/simulator/planted_trial_bugs.py build/release
# Each seed is some hundreds of runs: two for each of its steps.
build/release/holdfast-simulate-trials --seeds 10000
build/release/holdfast-simulate-storms
