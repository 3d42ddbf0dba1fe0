#!/bin/bash
# Watch a real salt-master ping holdfast, move to a new address, and ping it again.
source scripts/setup.sh

need_lab "${SALT_RELEASES[0]}"
run_in_lab netns_tests.demo
