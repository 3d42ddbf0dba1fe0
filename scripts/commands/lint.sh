#!/bin/bash
# clang-format, clang-tidy, ruff, mypy and shellcheck, on everything or on some paths. [PATHS]
source scripts/setup.sh

need_packages clang-format clang-tidy git shellcheck
need_tools

mapfile -t files < <(git ls-files --cached --others --exclude-standard -- "$@" |
  while read -r file; do [[ ! -f $file ]] || echo "$file"; done)
if ((${#files[@]} == 0)); then
  echo "./dev lint: no files in: $*" >&2
  exit 2
fi

named() {
  printf '%s\n' "${files[@]}" | grep -E "$1" || true
}
mapfile -t cpp < <(named '\.(cpp|h)$')
mapfile -t python < <(named '\.py$')
mapfile -t typed < <(named '\.py$' | grep -Ev '(^|/)(tests/|test_[^/]*$|[^/]*_test\.py$)' |
  grep -Ev '^netns_tests/.+/conftest\.py$')
mapfile -t shell < <(awk 'FNR == 1 { if (/^#!.*[\/ ](ba)?sh|^# shellcheck/) print FILENAME; nextfile }' \
  "${files[@]}")

failed=()
check() {
  step "$1"
  "${@:2}" || failed+=("$1")
}

if ((${#shell[@]})); then
  check shellcheck shellcheck --external-sources "${shell[@]}"
fi
if ((${#python[@]})); then
  check "ruff check" "$TOOLS/ruff" check --quiet --output-format concise "${python[@]}"
  check "ruff format" "$TOOLS/ruff" format --check --quiet "${python[@]}"
fi
if ((${#typed[@]})); then
  check mypy "$TOOLS/mypy" --cache-dir "$CACHE/mypy" "${typed[@]}"
fi
if ((${#cpp[@]})); then
  check clang-format clang-format --dry-run --Werror "${cpp[@]}"
  need_packages "${BUILD_PACKAGES[@]}" "${UNIT_TEST_PACKAGES[@]}"
  configure debug
  ninja -C build/debug --quiet build.ninja >/dev/null
  check clang-tidy "$TOOLS/python" scripts/tidy.py build/debug "$CACHE/tidy" "${cpp[@]}"
fi

if ((${#failed[@]})); then
  step "Failed: ${failed[*]}"
  exit 1
fi
step "Clean"
