#!/bin/sh
# The first process of the machine that boot.sh starts.
set -e
export PATH=/guest/bin:/bin
/guest/bin/busybox --install -s /bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
chmod 1777 /tmp
ip link set lo up

failed=
step() {
    echo "guest: at $(cut -d ' ' -f 1 /proc/uptime) s on $(uname -r): $*"
    "$@" || failed="$failed '$*'"
}

for driver in /guest/drivers/*.ko; do
    insmod "$driver"
done
step insmod /guest/lpl_kmod.ko
# Loading an unsigned module is logged. From here on nothing worse than a notice may be.
dmesg -c >/dev/null

if [ -e /guest/command ]; then
    step sh /guest/command
else
    step env LPL_TRANSPORTS='kmod xdp io_uring socket' test_conformance --use-colour no
    step test_kmod --use-colour no --warn NoAssertions
    # These kernels' verifiers and drivers differ from the build host's.
    step test_xdp --use-colour no '[drivers],*capabilities*,*counted by reason*,*every queue*'
    # Only that it runs: an emulator's times mean nothing.
    step sh -c 'lpl-bench ingest --peers 20 --warmup 1 --ticks 3 --json | grep -q "\"transport\":\"kmod\""'
fi
step rmmod lpl_kmod

# The marker shows that a warning would have been seen. An emulator's clocks stumble whatever it runs.
log_is_clean() {
    echo '<4>lpl-marker' >/dev/kmsg
    dmesg -r | grep '^<\([0-4]\|12\)>' | grep -v 'hrtimer: interrupt took\|clocksource\|TSC found unstable' >/tmp/log
    grep -q lpl-marker /tmp/log && ! grep -v lpl-marker /tmp/log
}
step log_is_clean

if [ -z "$failed" ]; then
    echo "guest: passed"
else
    echo "guest: failed:$failed"
fi
poweroff -f
