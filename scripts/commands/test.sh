#!/bin/bash
# Unit tests and everyday scenarios. One part alone: test unit|python|scenarios [ARGUMENTS]
# shellcheck disable=SC2119,SC2120 # `./dev test unit` passes arguments, by a computed name
source scripts/setup.sh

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
  PYTHONPATH=$PWD/saltext/src:$PWD/agent/python/worker \
    "$CACHE/salt-${SALT_RELEASES[0]}/bin/python" -m pytest -c pyproject.toml -q \
    -o testpaths="scripts agent/python/worker saltext" "$@"
}

test_scenarios() {
  run_scenarios "not long" "$@"
}

case ${1:-all} in
  unit | python | scenarios) "test_$1" "${@:2}" ;;
  all)
    need_packages "${BUILD_PACKAGES[@]}" "${UNIT_TEST_PACKAGES[@]}" "${LAB_PACKAGES[@]}" \
      "${SCENARIO_PACKAGES[@]}"
    # Installing Salt and the Python tests mostly wait, so they run beside the C++ build and tests.
    # The pipe carries nothing: unlike a background job, both sides get Ctrl-C, and a failure of
    # either ends the run.
    {
      {
        need_salt "${SALT_RELEASES[@]}"
        test_python
      } >&3 | test_unit
    } 3>&1
    test_scenarios
    ;;
  *)
    echo "usage: ./dev test [unit|python|scenarios [ARGUMENTS FOR CTEST OR PYTEST]]" >&2
    exit 2
    ;;
esac
