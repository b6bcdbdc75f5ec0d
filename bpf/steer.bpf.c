/* Steers the daemon's UDP to its AF_XDP sockets, and drops what cannot be our protocol.
 *
 * It takes only plain, whole datagrams. Fragments, IP options, extension headers and anything that does not
 * add up go to the kernel's stack with all the other traffic, and from there may reach the daemon's socket.
 *
 * UDP checksums are not verified: every packet of ours ends in a tag that covers more, and a veth peer hands
 * over checksums that it has not finished. */

#include "bpf/steer.h"
#include "proto/wire.h"

#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/udp.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#include <stdbool.h>

#define NS_PER_SECOND 1000000000ULL
#define VLAN_ID_MASK 0x0fff
#define IPV4_FRAGMENT_MASK 0x3fff

const volatile struct lpl_steer_config config = {0};

struct {
    __uint(type, BPF_MAP_TYPE_XSKMAP);
    __uint(max_entries, LPL_STEER_MAX_QUEUES);
    __type(key, __u32);
    __type(value, __u32);
} queues SEC(".maps");

/* The daemon sizes this one. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __type(key, struct lpl_steer_destination);
    __type(value, __u8);
} destinations SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct lpl_steer_drops);
} drops SEC(".maps");

/* Token buckets, each kept as the time at which it will be full again. An array, since a flood of forged
 * sources would churn a table with a key for each. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, LPL_STEER_SOURCE_BUCKETS);
    __type(key, __u32);
    __type(value, __u64);
} sources SEC(".maps");

struct vlan_tag {
    __be16 control;
    __be16 ether_type;
};

/* Without CAP_PERFMON, Linux 6.1 refuses a narrow store into a stack slot that a wide one has filled. So the
 * key, whose fields are narrow, stays apart from the rest. */
struct packet {
    struct lpl_steer_destination destination;
    __u64 udp_bytes; /* as the IP header has it */
    __u64 source;    /* an IPv4 address or an IPv6 /64, which is what one subscriber gets */
};

/* Each of these returns the next header, or NULL for a frame that is the stack's. */

static __always_inline void* read_link(void* start, const void* end, struct packet* packet, __be16* type) {
    struct ethhdr* ethernet = start;
    void* next = ethernet + 1;
    if (next > end || (ethernet->h_source[0] & 1) != 0) {
        return NULL;
    }
    __builtin_memcpy(packet->destination.mac, ethernet->h_dest, ETH_ALEN);
    *type = ethernet->h_proto;
#pragma unroll
    for (int depth = 0; depth < LPL_STEER_MAX_VLAN_TAGS; ++depth) {
        if (*type != bpf_htons(ETH_P_8021Q) && *type != bpf_htons(ETH_P_8021AD)) {
            break;
        }
        struct vlan_tag* tag = next;
        next = tag + 1;
        if (next > end) {
            return NULL;
        }
        packet->destination.vlan_ids[depth] = bpf_ntohs(tag->control) & VLAN_ID_MASK;
        *type = tag->ether_type;
    }
    return next;
}

static __always_inline struct udphdr* read_ipv4(struct iphdr* ip, const void* end, struct packet* packet) {
    if ((void*)(ip + 1) > end || ip->version != 4 || ip->ihl != sizeof *ip / 4 ||
        ip->protocol != IPPROTO_UDP || (ip->frag_off & bpf_htons(IPV4_FRAGMENT_MASK)) != 0) {
        return NULL;
    }
    /* No peer has a source in 0/8, in 127/8 or from 224/8 up. */
    const __u32 network = bpf_ntohl(ip->saddr) >> 24;
    if (network == 0 || network == 127 || network >= 224) {
        return NULL;
    }
    packet->destination.ip[10] = packet->destination.ip[11] = 0xff;
    __builtin_memcpy(packet->destination.ip + 12, &ip->daddr, sizeof ip->daddr);
    packet->udp_bytes = bpf_ntohs(ip->tot_len) - sizeof *ip;
    packet->source = ip->saddr;
    return (void*)(ip + 1);
}

static __always_inline struct udphdr* read_ipv6(struct ipv6hdr* ip, const void* end, struct packet* packet) {
    if ((void*)(ip + 1) > end || ip->version != 6 || ip->nexthdr != IPPROTO_UDP) {
        return NULL;
    }
    /* Loopback and IPv4-mapped addresses start with zeros, and multicast with ff. */
    if (ip->saddr.s6_addr32[0] == 0 || ip->saddr.s6_addr[0] == 0xff || ip->daddr.s6_addr32[0] == 0) {
        return NULL;
    }
    __builtin_memcpy(packet->destination.ip, &ip->daddr, sizeof ip->daddr);
    packet->udp_bytes = bpf_ntohs(ip->payload_len);
    packet->source = (__u64)ip->saddr.s6_addr32[0] << 32 | ip->saddr.s6_addr32[1];
    return (void*)(ip + 1);
}

static __always_inline __u64 mix(__u64 value) {
    value = (value ^ value >> 32) * 0x9e3779b97f4a7c15ULL;
    value = (value ^ value >> 29) * 0xbf58476d1ce4e5b9ULL;
    return value ^ value >> 32;
}

/* CPUs that race for a bucket each let a packet through, which is not worth an atomic operation. */
static __always_inline bool within_rate(__u64 source, __u8 type) {
    const __u64 period_ns = config.hello_period_ns;
    if (period_ns == 0) {
        return true;
    }
    const __u32 bucket = mix(mix(source ^ config.secret) + type) % LPL_STEER_SOURCE_BUCKETS;
    __u64* full_at_ns = bpf_map_lookup_elem(&sources, &bucket);
    if (full_at_ns == NULL) {
        return true;
    }
    const __u64 now_ns = bpf_ktime_get_ns();
    const __u64 next_ns = (*full_at_ns > now_ns ? *full_at_ns : now_ns) + period_ns;
    if (next_ns > now_ns + NS_PER_SECOND) {
        return false;
    }
    *full_at_ns = next_ns;
    return true;
}

/* The counter of the reason to drop a payload, or NULL. The order of the checks is the daemon's. */
static __always_inline __u64* objection(const __u8* payload, const void* end, const struct packet* packet,
                                        struct lpl_steer_drops* counters) {
    const __u64 bytes = packet->udp_bytes - sizeof(struct udphdr);
    if (bytes > LPL_WIRE_MAX_BYTES) {
        return &counters->oversize;
    }
    if (!config.screen) {
        return NULL;
    }
    if (bytes < LPL_WIRE_HEADER_BYTES + LPL_WIRE_TAG_BYTES ||
        (void*)(payload + LPL_WIRE_HEADER_BYTES) > end) {
        return &counters->malformed;
    }
    const __u8 type = payload[LPL_WIRE_TYPE_OFFSET];
    if (payload[LPL_WIRE_VERSION_OFFSET] != LPL_WIRE_VERSION) {
        /* The daemon tells a client of another version so. */
        const bool is_request = type == LPL_PACKET_REQUEST && bytes >= LPL_WIRE_LEAST_REQUEST_BYTES;
        return is_request && within_rate(packet->source, type) ? NULL : &counters->wrong_version;
    }
    if (type == LPL_PACKET_DATA) {
        return NULL;
    }
    if ((type != LPL_PACKET_REQUEST && type != LPL_PACKET_RESPONSE) || bytes != LPL_WIRE_HELLO_BYTES) {
        return &counters->malformed;
    }
    return within_rate(packet->source, type) ? NULL : &counters->source_rate_limit;
}

SEC("xdp")
int lpl_steer(struct xdp_md* context) {
    /* NOLINTBEGIN(performance-no-int-to-ptr): the kernel gives these as numbers. */
    void* start = (void*)(long)context->data;
    const void* end = (void*)(long)context->data_end;
    /* NOLINTEND(performance-no-int-to-ptr) */

    struct packet packet = {0};
    __be16 type = 0;
    void* ip = read_link(start, end, &packet, &type);
    if (ip == NULL) {
        return XDP_PASS;
    }
    struct udphdr* udp = NULL;
    if (type == bpf_htons(ETH_P_IP)) {
        udp = read_ipv4(ip, end, &packet);
    } else if (type == bpf_htons(ETH_P_IPV6)) {
        udp = read_ipv6(ip, end, &packet);
    }
    if (udp == NULL || (void*)(udp + 1) > end || udp->dest != config.port ||
        bpf_ntohs(udp->len) != packet.udp_bytes || packet.udp_bytes < sizeof *udp ||
        bpf_map_lookup_elem(&destinations, &packet.destination) == NULL) {
        return XDP_PASS;
    }

    const __u32 first = 0;
    struct lpl_steer_drops* counters = bpf_map_lookup_elem(&drops, &first);
    if (counters == NULL) {
        return XDP_PASS;
    }
    __u64* reason = objection((const __u8*)(udp + 1), end, &packet, counters);
    if (reason != NULL) {
        ++*reason;
        return XDP_DROP;
    }
    /* A queue that was added after the start has no socket, and its packets take the stack's way. */
    return (int)bpf_redirect_map(&queues, context->rx_queue_index, XDP_PASS);
}

char licence[] SEC("license") = "Dual MIT/GPL";
