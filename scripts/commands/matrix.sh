#!/bin/bash
# The long scenarios: other Salt releases, both transports, slow faults. [PYTEST ARGUMENTS]
source scripts/setup.sh

need_packages "${SCENARIO_PACKAGES[@]}"
need_lab "${SALT_RELEASES[@]}"
run_scenarios long "$@"
