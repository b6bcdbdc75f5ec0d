#!/usr/bin/env bash
# Runs a test program, or has ctest skip it for a user other than root.
if ((EUID != 0)); then
    echo "this test makes network namespaces, which takes root"
    exit 77
fi
# Catch2 exits with the number of failures, and 77 of them must not pass for a skip.
"$@" || exit 1
