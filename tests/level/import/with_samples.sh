#!/usr/bin/env bash
# Runs a test program, or has ctest skip it where there are no real levels.
if [[ ! -d ${LPL_LEVEL_SAMPLES:-} ]]; then
    echo "LPL_LEVEL_SAMPLES names no folder: see docs/development.md"
    exit 77
fi
# Catch2 exits with the number of failures, and 77 of them must not pass for a skip.
"$@" || exit 1
