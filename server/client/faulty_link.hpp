#pragma once

#include "core/random.hpp"
#include "lpl/link.h"

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

namespace lpl {

/// The callbacks through which an SDK client sends and receives.
struct Link {
    lpl_send_fn* send = nullptr;
    lpl_receive_fn* receive = nullptr;
    void* user = nullptr;
};

struct LinkFaults {
    double loss = 0;         ///< The share of datagrams lost, in each direction.
    uint32_t latency_ms = 0; ///< Added to the round trip, half in each direction.
    /// Where every datagram goes, whatever address the token lists.
    std::optional<lpl_endpoint> redirect = std::nullopt;
};

/// Wraps a link in loss and delay. Without them, datagrams pass through uncopied.
class FaultyLink {
public:
    /// In each direction. Beyond it datagrams are lost, as in a router.
    static constexpr size_t max_delayed_datagrams = 1024;

    FaultyLink(Link inner, const LinkFaults& faults, uint64_t seed);
    FaultyLink(const FaultyLink&) = delete;
    FaultyLink& operator=(const FaultyLink&) = delete;
    /// Sends what is still delayed, so that a goodbye is not lost with the link.
    ~FaultyLink();

    [[nodiscard]] Link link();
    /// Sets the time, and sends what has waited long enough.
    void advance(uint64_t now_ns);

private:
    struct Delayed {
        uint64_t due_ns;
        lpl_endpoint to;
        std::vector<uint8_t> bytes;
    };

    bool send(const lpl_endpoint& to, const uint8_t* bytes, size_t byte_count);
    size_t receive(uint8_t* buffer, size_t capacity);
    bool loses();

    Link inner_;
    LinkFaults faults_;
    uint64_t delay_ns_;
    Random random_;
    uint64_t now_ns_ = 0;
    std::deque<Delayed> outgoing_;
    std::deque<Delayed> incoming_;
};

} // namespace lpl
