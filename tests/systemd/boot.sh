#!/usr/bin/env bash
# boot.sh KERNEL BUILD makes the packages, and boots a minimal Debian with real systemd under software emulation, with
# no network. There guest.sh installs and operates them. KERNEL is a folder from ../kmod/unpack_kernel.sh.
set -euo pipefail

kernel=$1
build=$(realpath "$2")
here=$(realpath "$(dirname "${BASH_SOURCE[0]}")")
PATH=$PATH:/usr/sbin:/sbin

skip() { echo "skipped: $*"; exit 77; }
((EUID == 0)) || skip "making the guest's disk takes root"
[[ -e $kernel/release ]] || skip "no kernel in $kernel; './dev test --all' provides it"
for tool in dpkg-shlibdeps file mkfs.ext4 mmdebstrap qemu-system-x86_64; do
    command -v "$tool" >/dev/null || skip "no $tool; './dev test --all' provides it"
done

release=$(<"$kernel/release")
work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT
root=$work/root

(cd "$build" && cpack -B "$work/packages" >/dev/null)
packages=("$work"/packages/*.deb)

if dpkg-deb --field "$work"/packages/lplserverd_*.deb Depends | grep -iE 'vulkan|glfw|x11|jpeg|stb|tinyobj|sdl|openal|sndfile'; then
    echo "a headless server must not need those" >&2
    exit 1
fi

# Debian with what the packages depend on, and no more, so that a missing dependency shows. It is kept.
base() {
    local wanted folder mirror
    wanted=$({
        for package in "${packages[@]}"; do
            dpkg-deb --field "$package" Depends
        done | tr ',' '\n' | awk '$1 != "lplserverd" { print $1 }'
        printf '%s\n' curl gcc-12 iproute2 kmod libc6-dev libelf1 procps systemd systemd-sysv udev
    } | sort -u | paste -sd ,)
    folder=$(dirname "$kernel")/debian-$(sha256sum <<<"$wanted" | cut -c 1-12)
    if [[ ! -e $folder ]]; then
        # shellcheck disable=SC2016 # apt fills in this field
        mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Codename: bookworm' | sort -u | head -n 1)
        rm -rf --one-file-system "$(dirname "$kernel")"/debian-*
        mmdebstrap --quiet --variant=apt --include="$wanted" --dpkgopt=force-unsafe-io bookworm "$folder.new" "deb $mirror bookworm main" >&2
        mv "$folder.new" "$folder"
    fi
    echo "$folder"
}

add_kernel() {
    cp -a "$kernel"/usr/src "$root/usr"
    cp -a "$kernel"/usr/lib/{modules,linux-kbuild-*} "$root/usr/lib"
    # DKMS runs depmod, which under emulation takes most of a minute to read them all.
    find "$root/usr/lib/modules/$release/kernel" -type f ! -name 'veth.ko*' -delete
    sed -i "s|$kernel||g" "$root/usr/src/linux-headers-$release/Makefile"
    ln -sfn "/usr/src/linux-headers-$release" "$root/usr/lib/modules/$release/build"
}

# DKMS compiles the module when its package is installed. That would take minutes under emulation, so this one package
# is installed before the boot. The headers have no vmlinux to make BTF from.
install_module() {
    # shellcheck disable=SC2016 # for the inner shell
    unshare --mount --net sh -ec 'mount -t proc proc "$1/proc"; MAKEFLAGS="-- CONFIG_DEBUG_INFO_BTF_MODULES=" \
        chroot "$1" sh -c "dpkg --install /packages/lpl-kmod-dkms_*.deb"' sh "$root"
}

add_test() {
    cp "$here/guest.sh" "$root/guest.sh"
    grep -oE -m 1 '[0-9a-f]{64}' "$here/../../docs/protocol.md" >"$root/development.key"
    printf '%s\n' '[Service]' 'ExecStart=/guest.sh' 'StandardOutput=tty' 'TTYPath=/dev/ttyS0' \
        'ExecStopPost=/bin/systemctl --force --force poweroff' >"$root/etc/systemd/system/guest.service"
}

cp -a "$(base)" "$root"
mkdir "$root/packages"
cp "${packages[@]}" "$root/packages"
add_kernel
install_module
add_test
mkfs.ext4 -q -d "$root" "$work/disk" 2G

timeout 1800 qemu-system-x86_64 -accel tcg -cpu max -smp 2 -m 1024 -nic none -display none -monitor none \
    -serial stdio -no-reboot -kernel "$kernel/vmlinuz" \
    -drive "file=$work/disk,format=raw,if=none,id=disk,cache=unsafe" -device nvme,drive=disk,serial=1 \
    -append 'console=ttyS0 quiet panic=-1 oops=panic root=/dev/nvme0n1 rootwait rw systemd.unit=guest.service' \
    </dev/null | tee "$work/console"
# QEMU exits with 0 after a panic too.
grep -q '^guest: passed' "$work/console"
