/* What the XDP program and the daemon share. The program is built into the daemon, so this needs no version.
 */
#ifndef LPL_BPF_STEER_H
#define LPL_BPF_STEER_H

#include <linux/types.h>

#define LPL_STEER_MAX_VLAN_TAGS 2
#define LPL_STEER_MAX_QUEUES 1024
#define LPL_STEER_SOURCE_BUCKETS 65536

/* Fixed before the program is loaded. */
struct lpl_steer_config {
    __u64 secret;          /* keeps outsiders from working out which sources share a bucket */
    __u64 hello_period_ns; /* between one source's requests, and between its responses; 0 for no limit */
    __u16 port;            /* network order */
    __u8 screen;           /* whether to drop what cannot be our protocol */
    __u8 padding[5];
};

/* A key of the map `destinations`: one of the daemon's addresses, and how frames for that are addressed. */
struct lpl_steer_destination {
    __u8 ip[16];                             /* IPv4 as ::ffff:a.b.c.d */
    __u16 vlan_ids[LPL_STEER_MAX_VLAN_TAGS]; /* outermost first, in host order; 0 for none */
    __u8 mac[6];
    __u8 padding[2];
};

/* The one value of the map `drops`, for each CPU. */
struct lpl_steer_drops {
    __u64 oversize;
    __u64 malformed;
    __u64 wrong_version;
    __u64 source_rate_limit;
};

#endif
