#!/usr/bin/env bash
# boot.sh KERNEL BUILD [COMMAND] builds lpl_kmod for a folder from unpack_kernel.sh, and boots that kernel under
# software emulation, with no network. There guest.sh runs the tests from the build folder BUILD, or COMMAND.
set -euo pipefail

kernel=$1
build=$(realpath "$2")
project=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
PATH=$PATH:/usr/sbin:/sbin

skip() { echo "skipped: $*; './dev test --all' provides it"; exit 77; }
[[ $(uname -m) == x86_64 ]] || skip "the guest runs this build's programs, so it needs an x86-64 one"
[[ -e $kernel/release ]] || skip "no kernel in $kernel"
for tool in busybox cpio dkms ethtool modprobe nft qemu-system-x86_64; do
    command -v "$tool" >/dev/null || skip "no $tool"
done

release=$(<"$kernel/release")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root
mkdir -p "$root"/{bin,dev,guest/bin,guest/drivers,proc,sys,tmp}

# The unpacked headers have no vmlinux to make BTF from.
kbuild_flags=(CONFIG_DEBUG_INFO_BTF_MODULES= KCFLAGS=-Werror W=1)

# Through DKMS, as an operator's machine does it. Its folders are all ours, and nothing is installed.
build_with_dkms() {
    local version
    version=$(sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' "$project/kmod/dkms.conf")
    make -s -C "$project/kmod" stage DEST="$work/src/lpl_kmod-$version"
    mkdir -p "$work/dkms" "$work/modules"
    MAKEFLAGS="-- ${kbuild_flags[*]}" dkms build "lpl_kmod/$version" -k "$release" \
        --sourcetree "$work/src" --dkmstree "$work/dkms" --installtree "$work/modules" \
        --kernelsourcedir "$kernel/headers" || { cat "$work/dkms/lpl_kmod/$version/build/make.log"; exit 1; }
    cp "$work/dkms/lpl_kmod/$version/$release"/*/module/lpl_kmod.ko "$root/guest"
}

# What a later release's module would look like to this daemon.
build_next_version() {
    make -s -C "$project/kmod" stage DEST="$work/next"
    sed -i 's/^#define LPL_RING_VERSION .*/#define LPL_RING_VERSION 999/' "$work/next/proto/ring.h"
    make -s -j"$(nproc)" -C "$work/next" KDIR="$kernel/headers" "${kbuild_flags[@]}"
    cp "$work/next/lpl_kmod.ko" "$root/guest/next_version.ko"
}

# Each keeps its path, since the programs know where the others are.
add_with_libraries() {
    # ldd fails on a static program.
    { printf '\t%s\n' "$@"; ldd "$@" 2>/dev/null || true; } |
        awk '/^\t/ { for (i = 1; i <= NF; i++) if ($i ~ /^\//) print $i }' | sort -u |
        xargs -d '\n' cp --dereference --parents --target-directory "$root"
}

add_programs() {
    local tool
    add_with_libraries "$build"/bin/{lplserverd,lpl-bench} "$build"/lib/lplserverd/*.so \
        "$build"/tests/bin/test_{conformance,kmod,xdp}
    for tool in busybox ethtool ip nft prlimit setpriv; do
        add_with_libraries "$(realpath "$(command -v "$tool")")"
        ln -s "$(realpath "$(command -v "$tool")")" "$root/guest/bin/$tool"
    done
    # BusyBox's shell prefers its own ip and setpriv to any on the PATH.
    add_with_libraries "$(realpath /bin/sh)"
    ln -s "$(realpath /bin/sh)" "$root/bin/sh"
    ln -s "$build/bin/lpl-bench" "$build"/tests/bin/test_{conformance,kmod,xdp} "$root/guest/bin"
    cp "$project/tests/kmod/guest.sh" "$root/init"
}

# Numbered in the order in which they load.
add_drivers() {
    local count=100 file
    modprobe --dirname "$kernel" --set-version "$release" --config /dev/null --show-depends --all \
        crc32c_generic 8021q bonding nf_tables nft_chain_nat nft_ct nft_redir veth |
        awk '$1 == "insmod" && !seen[$2]++ { print $2 }' | while read -r file; do
        count=$((count + 1))
        xz --decompress --force --stdout "$file" >"$root/guest/drivers/$count.ko"
    done
}

build_with_dkms
build_next_version
add_programs
add_drivers
(($# < 3)) || echo "$3" >"$root/guest/command"
chmod -R a+rX "$root"
(cd "$root" && find . | cpio --quiet --create --format=newc --owner=0:0) >"$work/initramfs"

# With two emulated CPUs, QEMU 7.2 can run a breakpoint that Linux has just patched out of its own code. Such a boot
# says nothing about the module, and is repeated.
for _ in 1 2 3; do
    timeout 1400 qemu-system-x86_64 -accel tcg -cpu max -smp 2 -m 1024 -nic none -display none -monitor none \
        -serial stdio -no-reboot -kernel "$kernel/vmlinuz" -initrd "$work/initramfs" \
        -append 'console=ttyS0 quiet panic=-1 oops=panic panic_on_warn=1 slub_debug=FZP' </dev/null |
        tee "$work/console"
    if ! grep -q 'int3: 0000 \[#1\]' "$work/console" || grep -q '\[lpl_kmod\]' "$work/console"; then
        break
    fi
done
# QEMU exits with 0 after a panic too.
grep -q '^guest: passed' "$work/console"
