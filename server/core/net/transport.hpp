#pragma once

#include "core/net/address.hpp"

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace lpl {

/// The largest UDP payload in either direction. It fits the smallest IPv6 MTU with room for a tunnel.
inline constexpr size_t max_datagram_bytes = 1200;

struct Datagram {
    Address peer;
    std::span<const uint8_t> bytes;
    /// On receive, the address that the peer sent to; on send, the one to send from. A host with several
    /// addresses must answer from the one it was reached at. LPL_FAMILY_NONE lets the host choose.
    Address local{};
};

/// Totals since the transport was opened.
struct TransportCounters {
    uint64_t received_datagrams = 0;
    uint64_t received_bytes = 0;
    uint64_t sent_datagrams = 0;
    uint64_t sent_bytes = 0;
    uint64_t dropped_oversize = 0;      ///< Longer than max_datagram_bytes.
    uint64_t dropped_receive_queue = 0; ///< Lost before we read them, because a queue was full.
    uint64_t dropped_send = 0;
    uint64_t sender_cpu_ns = 0;  ///< Of the sender threads, if there are any.
    uint64_t sender_wait_ns = 0; ///< For which send() waited for room in their queues.

    // Only kmod and XDP count the rest.
    uint64_t dropped_malformed = 0;
    uint64_t dropped_wrong_version = 0;
    uint64_t dropped_source_rate_limit = 0;
    uint64_t dropped_checksum = 0;
    /// Those of the datagrams above that went through the socket instead of a ring.
    uint64_t received_past_ring = 0;
    uint64_t sent_past_ring = 0;
};

inline constexpr uint32_t max_lanes = 16;

/// The lane in which a connection's datagrams arrive. It goes by the id's low byte, which the kernel can
/// read, and not by the address, which may change.
[[nodiscard]] constexpr size_t lane_of(uint32_t connection_id, size_t lane_count) {
    return (connection_id & 0xff) % lane_count;
}

/// The host's datagrams. A transport never waits for the network, and never allocates once open. One thread
/// opens and uses it, but for receive_lane().
class Transport {
public:
    virtual ~Transport() = default;

    /// As spelled in `net.transports`.
    [[nodiscard]] virtual std::string_view name() const = 0;
    /// With the real port, where port 0 was asked for.
    [[nodiscard]] virtual Address local_address() const = 0;

    /// Fills the front of `out` and returns how many it filled; 0 means that nothing is waiting or that
    /// `budget` is spent. Each datagram read takes one from `budget`, even one that is skipped as oversize.
    /// The bytes stay valid until the next receive.
    [[nodiscard]] virtual size_t receive_within(std::span<Datagram> out, size_t& budget) = 0;
    /// The same with no budget, so not for a tick.
    [[nodiscard]] size_t receive(std::span<Datagram> out) {
        size_t budget = SIZE_MAX;
        return receive_within(out, budget);
    }
    /// Into how many lanes the incoming datagrams are sorted, by lane_of(). receive_within() reads them all.
    [[nodiscard]] virtual size_t lane_count() const { return 1; }
    /// As receive_within(), for one lane. Different threads may read different lanes at once, but lane 0 is
    /// for the thread that opened the transport.
    [[nodiscard]] virtual size_t receive_lane(size_t /*lane*/, std::span<Datagram> out, size_t& budget) {
        return receive_within(out, budget);
    }

    /// Sends each peer's datagrams in order, now or from another thread soon after, and at the latest when
    /// the transport is destroyed. The caller may reuse the bytes on return. What cannot be sent is counted.
    virtual void send(std::span<const Datagram> batch) = 0;
    /// Sends on what a busy network card has left queued, and returns whether there is still some. Call it
    /// between ticks. Most transports leave that to the kernel.
    [[nodiscard]] virtual bool push() { return false; }

    [[nodiscard]] virtual TransportCounters counters() const = 0;
};

} // namespace lpl
