#!/bin/bash
# Run failover against a seeded model of masters, network and DNS: a million seeds. [ARGUMENTS]
source scripts/setup.sh

need_packages "${BUILD_PACKAGES[@]}"
build release holdfast-simulate
(($#)) || set -- --seeds 1000000
build/release/holdfast-simulate "$@"
