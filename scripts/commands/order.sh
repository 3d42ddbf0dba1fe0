#!/bin/bash
# Writes cmake/link_order.ld again, which keeps the portable program's memory small.
source scripts/setup.sh

./dev package portable amd64
export HOLDFAST_BINARY=$PWD/build/package/portable-amd64/build/holdfast
ROOT_ENVIRONMENT+=("HOLDFAST_BINARY=$HOLDFAST_BINARY")
need_packages qemu-user-static
need_lab
run_in_lab netns_tests.measure.order cmake/link_order.ld
