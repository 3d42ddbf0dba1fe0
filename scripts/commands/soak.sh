#!/bin/bash
# An hour of random faults under a stream of jobs, then leak tests. [--sanitize] [--help]
source scripts/setup.sh

if [[ ${1:-} == --sanitize ]]; then
  shift
  need_packages "${BUILD_PACKAGES[@]}" "${UNIT_TEST_PACKAGES[@]}"
  build debug holdfast
  export HOLDFAST_BINARY=$PWD/build/debug/holdfast
  ROOT_ENVIRONMENT+=("HOLDFAST_BINARY=$HOLDFAST_BINARY")
fi
need_lab "${SALT_RELEASES[0]}"
run_in_lab netns_tests.measure.soak "$@"
