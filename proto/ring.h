/* SPDX-License-Identifier: MIT */
/* What lpl_kmod and the daemon share: the calls on /dev/lpl0 and the layout of its mapping.
 *
 * The mapping is a struct lpl_ring_control, then at LPL_RING_SLOTS_OFFSET the receive slots, then the send
 * slots. Each ring has one writer of `head` and one of `tail`. Both count up and wrap at 2^32, and
 * `index & (slots - 1)` is a slot. A side stores its own index with release ordering when it has finished
 * with the slots, and loads the other's with acquire ordering before it touches them.
 *
 * poll() gives POLLIN while the receive ring has a datagram, and POLLOUT while the send ring has room. */
#ifndef LPL_PROTO_RING_H
#define LPL_PROTO_RING_H

#include <linux/ioctl.h>
#include <linux/types.h>

/* Raised by any change to this file's layout or meaning. LPL_IOC_VERSION alone stays the same for ever. */
#define LPL_RING_VERSION 1

#define LPL_RING_DEVICE "lpl0"
#define LPL_RING_PAYLOAD_BYTES 1200
#define LPL_RING_MIN_SLOTS 16
#define LPL_RING_DEFAULT_SLOTS 4096
#define LPL_RING_MAX_SLOTS 65536
#define LPL_RING_SLOTS_OFFSET 4096

/* The same values as LPL_FAMILY_IPV4 and LPL_FAMILY_IPV6. */
#define LPL_RING_IPV4 1
#define LPL_RING_IPV6 2

struct lpl_ring_envelope {
    __u16 length;      /* of the payload */
    __u16 family;      /* of both addresses */
    __u16 peer_port;   /* host order */
    __u16 reserved;    /* zero */
    __u8 peer_ip[16];  /* network order; IPv4 uses the first four, and the rest are zero */
    __u8 local_ip[16]; /* where it arrived, or what to send from; zeros let the socket choose */
};

struct lpl_ring_slot {
    struct lpl_ring_envelope envelope;
    __u8 payload[LPL_RING_PAYLOAD_BYTES];
    __u8 padding[40]; /* to whole cache lines */
};

/* Two cache lines each, because processors fetch them in pairs. */
struct lpl_ring_index {
    __u32 value;
    __u8 padding[124];
};

struct lpl_ring_rx_counters {
    __u64 dropped_full;
    __u64 dropped_oversize;
    __u64 dropped_checksum;
    __u8 padding[104];
};

struct lpl_ring_tx_counters {
    __u64 sent;
    __u64 sent_bytes;
    __u64 failed; /* slots that made no sense or that the stack refused, and kicks with an impossible head */
    __u8 padding[104];
};

/* The kernel keeps its own copy of what it writes here, and never reads it back. */
struct lpl_ring_control {
    struct lpl_ring_index rx_head; /* the kernel's */
    struct lpl_ring_index rx_tail;
    struct lpl_ring_index tx_head;
    struct lpl_ring_index tx_tail;  /* the kernel's */
    struct lpl_ring_rx_counters rx; /* the kernel's */
    struct lpl_ring_tx_counters tx; /* the kernel's */
};

#define LPL_RING_MAP_BYTES(rx_slots, tx_slots)                                                               \
    (LPL_RING_SLOTS_OFFSET + ((__u64)(rx_slots) + (tx_slots)) * sizeof(struct lpl_ring_slot))

struct lpl_ring_attach {
    __u32 version;
    /* A bound UDP socket. The rings carry only what it could have received and sent itself. */
    __s32 socket;
    /* Powers of two from LPL_RING_MIN_SLOTS to LPL_RING_MAX_SLOTS, or 0 for the default. */
    __u32 rx_slots;
    __u32 tx_slots;
};

#define LPL_IOC_MAGIC 'L'
/* Returns the module's LPL_RING_VERSION. */
#define LPL_IOC_VERSION _IO(LPL_IOC_MAGIC, 0xe0)
/* Once for each open file, before mmap(). It lasts until the file is closed and unmapped. Fails with
 * EPROTO for another version, and with EUSERS at the module's max_rings. */
#define LPL_IOC_ATTACH _IOW(LPL_IOC_MAGIC, 0xe1, struct lpl_ring_attach)
/* Has a kernel thread send the slots up to tx_head, and does not wait for it. Closing does. */
#define LPL_IOC_KICK_TX _IO(LPL_IOC_MAGIC, 0xe2)

#endif
