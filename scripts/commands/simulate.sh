#!/bin/bash
# Show that the failover simulation finds planted bugs, then run a million seeds. [--seed N]
source scripts/setup.sh

need_packages "${BUILD_PACKAGES[@]}"
build release holdfast-simulate
if (($#)); then exec build/release/holdfast-simulate "$@"; fi
python3 failover/simulator/planted_bugs.py build/release
build/release/holdfast-simulate --seeds 1000000
