#!/bin/bash
# Writes options.md and commands.md in docs/reference again, from the program's own tables.
source scripts/setup.sh

if [[ -z ${HOLDFAST_BINARY:-} ]]; then
  need_packages "${BUILD_PACKAGES[@]}"
  build release holdfast
fi
for page in options.md commands.md; do
  "${HOLDFAST_BINARY:-build/release/holdfast}" generate "$page" >"docs/reference/$page"
done
