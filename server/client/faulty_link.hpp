#pragma once

#include "core/maths/random.hpp"
#include "lpl/link.h"

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

namespace lpl {

/// The callbacks through which an SDK client sends and receives.
struct Link {
    lpl_send_fn* send = nullptr;
    lpl_receive_fn* receive = nullptr;
    void* user = nullptr;
};

/// The faults of the simulated network, for a real one. Each acts in both directions.
struct LinkFaults {
    /// Longer than a frame at the usual rates, so that the next datagram overtakes.
    static constexpr uint32_t reorder_delay_ms = 50;

    double loss = 0;         ///< The share of datagrams lost.
    uint32_t latency_ms = 0; ///< Added to the round trip, half in each direction.
    uint32_t jitter_ms = 0;  ///< Each datagram takes up to this much longer.
    double duplication = 0;  ///< The share that arrive twice, each copy with its own delay.
    double reordering = 0;   ///< The share held back by reorder_delay_ms.
    /// A longer payload vanishes without a trace, as on a path that filters ICMP.
    size_t mtu_bytes = SIZE_MAX;
    /// Where every datagram goes, whatever address the token lists.
    std::optional<lpl_endpoint> redirect = std::nullopt;

    [[nodiscard]] bool any() const {
        return loss > 0 || latency_ms > 0 || jitter_ms > 0 || duplication > 0 || reordering > 0 ||
               mtu_bytes != SIZE_MAX || redirect;
    }
};

/// Wraps a link in faults. The same seed and the same calls give the same deliveries. Only a datagram that
/// has to wait is copied.
class FaultyLink {
public:
    /// In each direction. Beyond it datagrams are lost, as in a router.
    static constexpr size_t max_delayed_datagrams = 1024;

    FaultyLink(Link inner, const LinkFaults& faults, uint64_t seed);
    FaultyLink(const FaultyLink&) = delete;
    FaultyLink& operator=(const FaultyLink&) = delete;
    /// Sends what is still delayed, so that a goodbye is not lost with the link.
    ~FaultyLink();

    /// With no fault, this is the inner link itself.
    [[nodiscard]] Link link();
    /// Sets the time, and sends what has waited long enough.
    void advance(uint64_t now_ns);

private:
    struct Delayed {
        lpl_endpoint to;
        std::vector<uint8_t> bytes;
    };
    /// By the time that each is due, and then in the order in which they came.
    using Queue = std::multimap<uint64_t, Delayed>;

    bool send(const lpl_endpoint& to, std::span<const uint8_t> bytes);
    size_t receive(uint8_t* buffer, size_t capacity);
    /// Decides at random whether a datagram is lost, duplicated or delayed, and queues the copies that must
    /// wait. True if a copy passes at once.
    bool carry(Queue& queue, const lpl_endpoint& to, std::span<const uint8_t> bytes);
    uint64_t draw_delay_ns();
    bool happens(double chance);

    Link inner_;
    LinkFaults faults_;
    Random random_;
    uint64_t now_ns_ = 0;
    Queue outgoing_;
    Queue incoming_;
};

} // namespace lpl
