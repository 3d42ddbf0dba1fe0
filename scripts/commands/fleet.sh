#!/bin/bash
# 200 daemons through restarts, moves, failover and a partition. [PARTS] [--size N] [--help]
source scripts/setup.sh

need_packages postgresql
need_lab "${SALT_RELEASES[0]}"
mkdir -p build/fleet # now, so that it belongs to the user and not to root
run_in_lab netns_tests.measure.fleet "$@"
