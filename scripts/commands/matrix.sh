#!/bin/bash
# The long scenarios: other Salt releases, both transports, slow faults. [PYTEST ARGUMENTS]
source scripts/setup.sh

run_scenarios long "$@"
