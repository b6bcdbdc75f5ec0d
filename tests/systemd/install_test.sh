#!/usr/bin/env bash
# install_test.sh BUILD installs to a prefix, moves it, and uses all that is there as an operator and a game would.
set -euo pipefail

build=$(realpath "$1")
project=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
work=$(mktemp -d)
daemon=
trap '[[ -z $daemon ]] || { kill "$daemon"; wait "$daemon"; }; rm -rf "$work"' EXIT
cd "$work"

fail() { echo "FAILED: $*" >&2; exit 1; }

cmake --install "$build" --prefix "$work/first" >/dev/null
mv first 'a prefix'
prefix="$work/a prefix"
PATH=$prefix/bin:$PATH

sed 's/%i/default/g' "$prefix/lib/systemd/system/lplserverd@.service" | diff - "$prefix/lib/systemd/system/lplserverd.service" ||
    fail "the two units differ in more than the world's name"
make -s -C "$project/kmod" stage DEST="$work/staged"
diff -r staged "$prefix"/src/lpl_kmod-* || fail "the module's source is not what its Makefile stages"

completions() {
    COMP_WORDS=(lplserverd "$@")
    COMP_CWORD=$#
    _lplserverd || true
    echo "${COMPREPLY[*]}"
}
# shellcheck disable=SC1091
source "$prefix/share/bash-completion/completions/lplserverd"
[[ $(completions c) == 'check ctl' ]] || fail "commands: $(completions c)"
[[ $(completions ctl s) == 'status step sessions spawn save speed seek' ]] || fail "ctl: $(completions ctl s)"
[[ $(completions replay v) == verify ]] || fail "replay: $(completions replay v)"
[[ $(completions bots --re) == '--reconnect --reorder' ]] || fail "flags: $(completions bots --re)"
[[ $(completions serve --set net.li) == net.listen= ]] || fail "settings: $(completions serve --set net.li)"

groff -man -ww -Tascii -P-cbou "$prefix/share/man/man1/lplserverd.1" >manual 2>warnings
[[ ! -s warnings ]] || fail "the manual page: $(<warnings)"
for word in $(completions '') $(completions ctl ''); do
    [[ $word == speed || $word == seek ]] || grep -qw "$word" manual || fail "the manual page lacks '$word'"
done

timeout 500 lplserverd --set plugins.load=arena --set "world.scene=$prefix/share/lplserverd/hill_town.toml" \
    --set net.listen=127.0.0.1:0 --set metrics.listen=off --set overload.enabled=false 2>daemon.log &
daemon=$!
for _ in $(seq 600); do
    address=$(sed -nE 's/.*listening on (127\.0\.0\.1:[0-9]+).*/\1/p' daemon.log)
    [[ -z $address ]] || break
    sleep 0.1
done
[[ -n $address ]] || fail "the installed daemon did not start: $(<daemon.log)"

# joins NAME CMAKE_LINE... builds the example client in a project of its own, and has it walk.
joins() {
    mkdir "$1"
    cp "$project/sdk/examples/walk.c" "$1"
    printf '%s\n' 'cmake_minimum_required(VERSION 3.25)' 'project(game C)' "${@:2}" \
        'add_executable(walk walk.c)' 'target_link_libraries(walk PRIVATE lpl::sdk)' >"$1/CMakeLists.txt"
    cmake -G Ninja -S "$1" -B "$1/build" -DCMAKE_PREFIX_PATH="$prefix" >/dev/null
    cmake --build "$1/build" --target walk --parallel 1 >/dev/null
    "$1/build/walk" "$address" 1 | tee "$1/log"
    grep -q '^at ' "$1/log" || fail "the client from $1 did not get an avatar"
}

joins installed 'find_package(lpl REQUIRED)'

# A repository of the files as they are now, committed or not.
git init --quiet --initial-branch=main remote
git -C "$project" ls-files --cached --others --exclude-standard -z |
    tar --directory "$project" --null --files-from - --ignore-failed-read --create | tar --directory remote --extract
git -C remote add --all
git -C remote -c user.name=test -c user.email=test@localhost commit --quiet --message 'All of it'
joins fetched 'include(FetchContent)' \
    "FetchContent_Declare(lpl GIT_REPOSITORY file://$work/remote GIT_TAG main SOURCE_SUBDIR sdk)" 'FetchContent_MakeAvailable(lpl)'
