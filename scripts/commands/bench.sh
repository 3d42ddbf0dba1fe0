#!/bin/bash
# Measure holdfast beside salt-minion, on a quiet machine. [--portable] [SECTIONS] [--repeats N] [--help]
source scripts/setup.sh

if [[ ${1:-} == --portable ]]; then
  shift
  ./dev package portable amd64
  rm -rf build/portable
  mkdir build/portable
  tar --extract --strip-components 1 --directory build/portable --file dist/holdfast-*-amd64.tar.gz
  export HOLDFAST_BINARY=$PWD/build/portable/bin/holdfast
  ROOT_ENVIRONMENT+=("HOLDFAST_BINARY=$HOLDFAST_BINARY")
fi
need_lab "${SALT_RELEASES[0]}" "${SALT_RELEASES[-1]}"
mkdir -p build/bench # now, so that it belongs to the user and not to root
run_in_lab netns_tests.measure.bench "$@"
