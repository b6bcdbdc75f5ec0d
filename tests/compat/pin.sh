#!/usr/bin/env bash
# pin.sh RELEASE BUILD pins what the release build in BUILD shows, in tests/compat/RELEASE. Build tests_compat first.
set -euo pipefail
(($# == 2)) || { echo "Usage: $0 RELEASE BUILD" >&2; exit 2; }
here=$(dirname "${BASH_SOURCE[0]}")
pins=$here/$1 build=$2
[[ ! -e $pins/include ]] || { echo "$pins is pinned already, and stays as it is" >&2; exit 1; }

mkdir -p "$pins"
for list in commands settings json metrics routes mesh; do
    python3 -B "$here/lists_test.py" "$build/bin/lplserverd" "$pins/$list.txt" --pin
done
cp -r "$here/../../sdk/include" "$pins"
echo "Now write $pins/client.c and $pins/plugin.c: copy the last release's, and have them use what is new."
