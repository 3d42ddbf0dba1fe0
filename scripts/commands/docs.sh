#!/bin/bash
# Writes docs/options.md and docs/commands.md again, from the program's own tables.
source scripts/setup.sh

if [[ -z ${HOLDFAST_BINARY:-} ]]; then
  need_packages "${BUILD_PACKAGES[@]}"
  build release holdfast
fi
for page in options.md commands.md; do
  "${HOLDFAST_BINARY:-build/release/holdfast}" generate "$page" >"docs/$page"
done
