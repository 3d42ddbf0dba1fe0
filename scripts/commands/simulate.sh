#!/bin/bash
# Show that each simulation finds planted bugs, then run a million seeds. [[jobs] --seed N]
source scripts/setup.sh

need_packages "${BUILD_PACKAGES[@]}"
build release holdfast-simulate holdfast-simulate-jobs
if [[ ${1:-} == jobs ]]; then exec build/release/holdfast-simulate-jobs "${@:2}"; fi
if (($#)); then exec build/release/holdfast-simulate "$@"; fi
python3 failover/simulator/planted_bugs.py build/release
build/release/holdfast-simulate --seeds 1000000
python3 agent/jobs/simulator/planted_job_bugs.py build/release
build/release/holdfast-simulate-jobs --seeds 1000000
