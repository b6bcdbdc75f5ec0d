#!/usr/bin/env bash
# Builds, installs and uses the SDK as a game's developer would.
# Usage: package_test.sh SCRATCH STEP [ARGUMENT...], where STEP names one of the step_ functions.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
root=$(cd "$here/../../.." && pwd)
readonly here root step=$2 work=$1/$2
# Where the step `install` leaves the SDK.
readonly installed=$1/install/moved

fail() { echo "FAILED: $*" >&2; exit 1; }
skip() { echo "skipped: $*; ./dev test --all installs it"; exit 77; }

configure() {
    cmake -G Ninja -DCMAKE_COMPILE_WARNING_AS_ERROR=ON -S "$1" -B "$2" "${@:3}"
}

# ctest runs other tests meanwhile, so this takes one core.
build() {
    configure "$@"
    cmake --build "$2" --parallel 1
}

# Leaves the SDK in moved/, with neither its sources nor its first prefix where they were.
install_sdk() {
    mkdir source
    cp -r "$root/sdk" "$root/proto" source
    CXX=false build source/sdk build "$@"
    cmake --install build --prefix "$work/first"
    mv first moved
    rm -r source
    diff -r "$root/sdk/include" moved/include
}

check_symbols() {
    cmake -DHEADERS=moved/include/lpl -DARCHIVE=moved/lib/liblpl.a "$@" -P "$here/../exports_test.cmake"
}

# run_linked static|shared PROGRAM
run_linked() {
    local linked=static
    [[ $(readelf --dynamic "$2") != *liblpl.so* ]] || linked=shared
    [[ $linked == "$1" ]] || fail "$2 was linked $linked"
    "$2"
}

run_consumers() {
    local language
    for language in c cpp; do
        run_linked static "$1/sdk_$language"
        run_linked shared "$1/sdk_shared_$language"
    done
}

# expect_refusal TEXT CMAKE_ARGUMENT...
expect_refusal() {
    local output
    ! output=$(configure "$here/consumer" c_only "${@:2}" 2>&1) || fail "accepted: ${*:2}"
    [[ $output == *"$1"* ]] || fail "refused without saying '$1': $output"
}

step_install() {
    install_sdk -DCMAKE_INSTALL_LIBDIR=lib
    rm -r build
    check_symbols -DNM=nm -DLIBRARY=moved/lib/liblpl.so
}

step_find_package() {
    local version
    version=$(PKG_CONFIG_PATH=$installed/lib/pkgconfig pkg-config --modversion lpl)
    build "$here/consumer" build -DCMAKE_PREFIX_PATH="$installed" -DWANTED="$version;EXACT"
    run_consumers build

    # The shared library's user needs no libsodium to link, and the static one's is told that it does.
    build "$here/consumer" c_only -DCMAKE_PREFIX_PATH="$installed" -DWITH_CXX=OFF -DKINDS=sdk_shared \
        -DCMAKE_FIND_ROOT_PATH="$work/nowhere" -DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY
    run_linked shared c_only/sdk_shared_c
    expect_refusal "needs libsodium" -DWANTED="COMPONENTS;static"
    expect_refusal "version: $version" -DWANTED=999
}

# Prints a source that includes every header and refers to every export. It links only if each header has
# its `extern "C"`, and the flags cover all that any part of the library needs.
refer_to_everything() {
    find "$installed/include" -name '*.h' -printf '#include <%P>\n'
    echo 'void (*everything[])(void) = {'
    nm --dynamic --defined-only "$installed/lib/liblpl.so" | awk '$2 == "T" { print "(void (*)(void))" $3 "," }'
    echo '};'
}

step_pkg_config() {
    export PKG_CONFIG_PATH=$installed/lib/pkgconfig LD_LIBRARY_PATH=$installed/lib
    local cflags shared static language compile
    # pkg-config escapes spaces with backslashes.
    # shellcheck disable=SC2162
    {
        read -a cflags <<<"$(pkg-config --cflags lpl)"
        read -a shared <<<"$(pkg-config --libs lpl)"
        read -a static <<<"$(pkg-config --libs --static lpl)"
    }
    refer_to_everything >everything.c
    for language in c cpp; do
        compile=(cc -x c -std=c11)
        [[ $language == c ]] || compile=(c++ -x c++ -std=c++11)
        compile+=(-Wall -Wextra -Wpedantic -Werror "${cflags[@]}")
        find "$installed/include" -name '*.h' -exec "${compile[@]}" -fsyntax-only {} +
        "${compile[@]}" -c "$here/consumer/consumer.c" everything.c
        "${compile[0]}" consumer.o everything.o -o "sdk_shared_$language" "${shared[@]}"
        "${compile[0]}" consumer.o everything.o -o "sdk_$language" -static "${static[@]}"
    done
    run_consumers .
}

# Without pkg-config and with a static libsodium, the other way round from the step `install`.
step_embedded() {
    build "$here/consumer" build -DLPL_SOURCE="$root" -DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON \
        -DLPL_SODIUM_LIBRARY="$(cc -print-file-name=libsodium.a)"
    run_consumers build
    cmake -DNM=nm -DHEADERS="$root/sdk/include/lpl" -DLIBRARY=build/_deps/lpl-build/liblpl.so \
        -P "$here/../exports_test.cmake"
    cmake --install build --prefix "$work/game"
    [[ ! -e game ]] || fail "installing the game installed the SDK"
}

daemon_pid=
address=

# start_daemon PROGRAM [ARGUMENT...] sets both of those.
start_daemon() {
    timeout 300 "$@" --set net.listen=127.0.0.1:0 --set metrics.listen=127.0.0.1:0 \
        --set world.bodies=0 --set sim.threads=1 2>daemon.log &
    daemon_pid=$!
    local round
    for ((round = 0; round < 600 && ${#address} == 0; ++round)); do
        sleep 0.1
        address=$(sed -nE 's/.*listening on (127\.0\.0\.1:[0-9]+).*/\1/p' daemon.log)
    done
    [[ -n $address ]] || fail "the daemon did not start: $(<daemon.log)"
}

stop_daemon() {
    if [[ -n $daemon_pid ]]; then
        kill "$daemon_pid" || true
        wait "$daemon_pid" || true
    fi
}

# code_block PAGE LANGUAGE N prints the nth block of that language on a page of docs/.
code_block() {
    awk -v fence="\`\`\`$2" -v wanted="$3" \
        '/^```$/ { inside = 0 } inside; $0 == fence { inside = ++seen == wanted }' "$root/docs/$1"
}

# Follows docs/plugins.md word for word, and builds the example of docs/adapters.md with CMake.
step_plugin() {
    local daemon=$1 flags
    export PKG_CONFIG_PATH=$installed/lib/pkgconfig LD_LIBRARY_PATH=$installed/lib
    code_block plugins.md c 1 >jetpack.c
    code_block plugins.md c 2 >snippet.c
    code_block plugins.md toml 1 >server.toml
    code_block plugins.md sh 1 | bash -e
    # shellcheck disable=SC2162
    read -a flags <<<"$(pkg-config --cflags --libs lpl)"
    cc -std=c11 -Wall -Wpedantic -Werror -fsyntax-only jetpack.c "${flags[@]}"
    cc -I. "$here/pilot.c" -o pilot "${flags[@]}"

    mkdir radar
    code_block adapters.md c 1 >radar/radar.c
    printf '%s\n' 'cmake_minimum_required(VERSION 3.25)' 'project(radar C)' 'find_package(lpl REQUIRED)' \
        'add_library(radar MODULE radar.c)' 'target_link_libraries(radar PRIVATE lpl::plugin)' >radar/CMakeLists.txt
    build radar build -DCMAKE_PREFIX_PATH="$installed" -DCMAKE_C_FLAGS=-Wall

    trap stop_daemon EXIT
    start_daemon "$daemon" --config server.toml
    ./pilot "$address" || fail "the jetpack did not work: $(<daemon.log)"
    [[ $(timeout 60 "$daemon" join "$address" --set plugins.load=build/libradar.so) == "1 entities in view" ]] ||
        fail "the adapter did not see its avatar"
}

# Builds and runs the code of docs/movement.md, whose blocks on the dash and the cart are the examples' own.
step_movement() {
    local daemon=$1 examples=$root/sdk/examples/movement flags
    export PKG_CONFIG_PATH=$installed/lib/pkgconfig LD_LIBRARY_PATH=$installed/lib
    # shellcheck disable=SC2162
    read -a flags <<<"$(pkg-config --cflags --libs lpl)"
    [[ $(grep -c '^```c$' "$root/docs/movement.md") == 6 ]] || fail "the page has a block that is not tested"
    local excerpt block
    for excerpt in 3:dash.c 4:dash_plugin.c 6:cart_plugin.c; do
        block=$(code_block movement.md c "${excerpt%:*}")
        [[ -n $block && $(<"$examples/${excerpt#*:}") == *"$block"* ]] || fail "the page differs from $excerpt"
    done
    code_block movement.md c 1 >athlete.c
    { code_block movement.md c 5 && code_block movement.md c 2; } >snippet.c
    code_block movement.md toml 1 >bath.toml
    cp "$examples"/* .
    code_block movement.md sh 1 | bash -e
    cc -std=c11 -Wall -Wpedantic -Werror -shared -fPIC athlete.c -o athlete.so "${flags[@]}"
    cc -std=c11 -Wall -Wpedantic -Werror -I. "$here/runner.c" dash.c -o runner "${flags[@]}"
    "$daemon" check --set world.scene=bath.toml

    trap stop_daemon EXIT
    start_daemon "$daemon" --set plugins.load=./athlete.so
    ./runner "$address" || fail "the athlete did not sprint: $(<daemon.log)"
    local example
    for example in dash cart; do
        stop_daemon
        address=
        start_daemon "$daemon" --set "plugins.load=./$example.so" --set plugins.check_determinism=true
        timeout 60 ./lpl-move $example "$address" 2 | tee move.log || fail "$example: $(<daemon.log)"
        # The client asks for no walk, so only a dash or a cart takes it anywhere.
        awk -F '[(,)]' '/^at / { if (!lines++) { x = $2; z = $4 } far += ($2 - x) ^ 2 + ($4 - z) ^ 2 > 4 }
                        END { exit !far }' move.log || fail "the $example went nowhere"
    done
}

stop_windows() {
    stop_daemon
    # Only the server of our own WINEPREFIX.
    wineserver --kill || true
    wineserver --wait || true
    rm -rf "$work/wine"
}

step_windows() {
    local daemon=$1 sodium=${2:-} mingw=x86_64-w64-mingw32 wine
    # Debian's wine64 package puts nothing on PATH.
    PATH=$PATH:/usr/lib/wine
    wine=$(command -v wine64 || command -v wine) || skip "Wine is missing"
    command -v $mingw-gcc >/dev/null || skip "MinGW is missing"
    [[ -e $sodium/lib/libsodium.a ]] || skip "LPL_WINDOWS_SODIUM holds no libsodium for Windows"

    local toolchain=(--toolchain "$root/sdk/cmake/mingw-w64.cmake")
    install_sdk "${toolchain[@]}" -DCMAKE_PREFIX_PATH="$sodium"
    check_symbols -DNM=$mingw-nm -DOBJDUMP=$mingw-objdump -DLIBRARY=moved/bin/lpl.dll
    build "$here/consumer" game "${toolchain[@]}" -DCMAKE_PREFIX_PATH="$work/moved;$sodium" -DWITH_CXX=OFF
    cp moved/bin/lpl.dll game
    local flags
    # shellcheck disable=SC2162
    read -a flags <<<"$(PKG_CONFIG_LIBDIR=moved/lib/pkgconfig pkg-config --cflags --libs --static lpl)"
    $mingw-gcc "$root/sdk/examples/walk.c" -o game/walk_shared.exe "${flags[@]}" -L"$sodium/lib"
    $mingw-gcc "$here/socket_check.c" -o game/socket_check.exe -static "${flags[@]}" -L"$sodium/lib"

    # Without mscoree and mshtml, a new prefix does not offer to download Mono and Gecko.
    export WINEPREFIX=$work/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe='
    unset DISPLAY WAYLAND_DISPLAY
    trap stop_windows EXIT
    local program
    for program in sdk_c sdk_shared_c socket_check; do
        timeout 300 "$wine" "game/$program.exe" || fail "$program.exe exited with $?"
    done

    start_daemon "$daemon" serve
    for program in build/lpl-walk game/walk_shared; do
        timeout 60 "$wine" "$program.exe" "$address" 2 | tee walk.log || fail "$program.exe: $(<daemon.log)"
        # Only the server can move the avatar, so this shows that inputs went there and snapshots came back.
        awk -F '[(,]' '/^at / { if (!lines++) first = $2; last = $2 } END { exit !(last > first + 1) }' walk.log ||
            fail "$program.exe did not walk"
    done
}

rm -rf "$work"
mkdir -p "$work"
cd "$work"
"step_$step" "${@:3}"
