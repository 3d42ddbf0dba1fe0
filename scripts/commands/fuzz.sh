#!/bin/bash
# Run libFuzzer on all that we parse, 600 seconds a target unless told. [SECONDS [TARGET...]]
source scripts/setup.sh

seconds=${1:-600}
if [[ ! $seconds =~ ^[1-9][0-9]*$ ]]; then
  echo "usage: ./dev fuzz [SECONDS [TARGET...]]" >&2
  exit 2
fi
need_packages "${BUILD_PACKAGES[@]}" clang libclang-rt-dev
build fuzz holdfast-fuzz

program=$PWD/build/fuzz/holdfast-fuzz
mkdir -p build/fuzz/corpus build/fuzz/findings
known=$(cd build/fuzz/corpus && "$program")
targets=("${@:2}")
((${#targets[@]})) || mapfile -t targets <<<"$known"

status=0
for target in "${targets[@]}"; do
  if ! grep -qxFe "$target" <<<"$known"; then
    echo "./dev fuzz: the targets are ${known//$'\n'/ }" >&2
    exit 2
  fi
  log=build/fuzz/$target.log
  if HOLDFAST_FUZZ_TARGET=$target "$program" "build/fuzz/corpus/$target" -max_total_time="$seconds" \
    -timeout=20 -rss_limit_mb=1500 -artifact_prefix="build/fuzz/findings/$target-" &>"$log"; then
    step "$target: $(tail -n 1 "$log")"
  else
    status=1
    grep -v '^#[0-9]' "$log" | tail -n 60 >&2
    step "$target FAILED. To see it again: HOLDFAST_FUZZ_TARGET=$target $program FILE"
  fi
done
exit "$status"
