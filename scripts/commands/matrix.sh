#!/bin/bash
# The long scenarios, or every test on one Salt release. [--salt VERSION] [PYTEST ARGUMENTS]

if [[ ${1:-} == --salt ]]; then
  if [[ ! ${2:-} =~ ^[0-9]{4}\.[0-9a-z.]+$ ]]; then
    echo "./dev matrix: --salt takes a release, such as 3008.7" >&2
    exit 2
  fi
  export HOLDFAST_SALT=$2
  shift 2
fi
source scripts/setup.sh

if [[ -n ${HOLDFAST_SALT:-} ]]; then
  (($#)) || ./dev test python
  run_scenarios "" "$@"
else
  need_salt "${EARLIER_SALT_RELEASES[@]}"
  run_scenarios long "$@"
fi
