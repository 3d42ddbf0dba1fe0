#!/bin/bash
# Measure holdfast beside salt-minion, on a quiet machine. [SECTIONS] [--repeats N] [--help]
source scripts/setup.sh

need_lab "${SALT_RELEASES[0]}" "${SALT_RELEASES[-1]}"
mkdir -p build/bench # now, so that it belongs to the user and not to root
run_in_lab netns_tests.measure.bench "$@"
