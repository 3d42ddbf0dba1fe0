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

# The first release, whose stores and running jobs every later one must take up.
build_first_release() {
  local source=$CACHE/released-source
  [[ -x $CACHE/released/holdfast ]] && return
  step "Building the first release"
  need_packages "${BUILD_PACKAGES[@]}" git
  mkdir -p "$source"
  git archive 7a0932d | tar -x -C "$source"
  cmake -S "$source" -B "$CACHE/released" -G Ninja -DBUILD_TESTING=OFF
  cmake --build "$CACHE/released" --parallel "$CORES"
}

build_first_release
if [[ -n ${HOLDFAST_SALT:-} ]]; then
  (($#)) || ./dev test python
  run_scenarios "" "$@"
else
  need_salt "${EARLIER_SALT_RELEASES[@]}"
  run_scenarios long "$@"
fi
