#!/bin/bash
# Unit tests and everyday scenarios. One part alone: test unit|python|scenarios [ARGUMENTS]
source scripts/setup.sh

# shellcheck disable=SC2120 # `./dev test unit` passes arguments, by a name that it puts together
test_unit() {
  need_packages "${BUILD_PACKAGES[@]}" "${UNIT_TEST_PACKAGES[@]}"
  build debug
  step "C++ unit tests, under ASan and UBSan"
  ctest --preset debug --parallel "$CORES" --no-tests=error "$@"
}

test_python() {
  need_packages "${BUILD_PACKAGES[@]}" "${LAB_PACKAGES[@]}" "${SCENARIO_PACKAGES[@]}"
  need_salt "${SALT_RELEASES[0]}"
  step "Python unit tests"
  PYTHONPATH=$PWD/saltext/src:$PWD/agent/worker \
    "$CACHE/salt-${SALT_RELEASES[0]}/bin/python" -m pytest -c pyproject.toml -q \
    -o testpaths="scripts agent/worker saltext" "$@"
}

test_scenarios() {
  run_scenarios "not long" "$@"
}

case ${1:-all} in
  unit | python | scenarios) "test_$1" "${@:2}" ;;
  all)
    need_packages "${BUILD_PACKAGES[@]}" "${UNIT_TEST_PACKAGES[@]}" "${LAB_PACKAGES[@]}" \
      "${SCENARIO_PACKAGES[@]}"
    # Installing Salt mostly waits, so it runs beside the build. The pipe carries nothing: unlike
    # a background job, both sides get Ctrl-C, and a failure of either ends the run.
    { need_salt "${SALT_RELEASES[@]}" >&2; } | test_unit
    for part in python scenarios; do "test_$part"; done
    ;;
  *)
    echo "usage: ./dev test [unit|python|scenarios [ARGUMENTS FOR CTEST OR PYTEST]]" >&2
    exit 2
    ;;
esac
