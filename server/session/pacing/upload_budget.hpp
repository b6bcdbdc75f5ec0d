#pragma once

#include "core/host/clock.hpp"

#include <algorithm>

namespace lpl {

/// A token bucket that can go into debt, kept as the time at which it will be full again.
template <uint64_t burst_seconds>
class Allowance {
public:
    /// Negative while it is in debt.
    [[nodiscard]] int64_t left(uint64_t now_ns, uint32_t per_second) const {
        const int64_t left_ns =
            static_cast<int64_t>(burst_seconds * ns_per_second) - static_cast<int64_t>(refill_ns(now_ns));
        return left_ns / 1000 * per_second / 1'000'000;
    }
    void spend(uint64_t now_ns, uint32_t per_second, uint64_t amount) {
        full_at_ns_ = std::max(full_at_ns_, now_ns) + amount * ns_per_second / per_second;
    }

    /// How long until it is full. Unlike a time, that means the same on another host.
    [[nodiscard]] uint64_t refill_ns(uint64_t now_ns) const { return std::max(full_at_ns_, now_ns) - now_ns; }
    void set_refill(uint64_t now_ns, uint64_t duration_ns) { full_at_ns_ = now_ns + duration_ns; }

private:
    uint64_t full_at_ns_ = 0;
};

/// What one player may put into frames, and so into the journal. It outlives the connection, or a new
/// connection would be a way to a new budget. Inputs need none: a frame has one, of a fixed size, for each
/// player.
struct UploadBudget {
    /// What the journal keeps with each message, so that empty ones are not free.
    static constexpr uint32_t message_overhead_bytes = 12;
    static constexpr uint32_t connections_per_second = 1;

    /// In bytes. At the default rate, the largest message fits a full allowance.
    Allowance<20> reliable;
    /// Apart from the reliable ones, so that a long upload does not silence a player.
    Allowance<2> unreliable;
    Allowance<30> connections;

    [[nodiscard]] bool is_full(uint64_t now_ns) const {
        return reliable.refill_ns(now_ns) + unreliable.refill_ns(now_ns) + connections.refill_ns(now_ns) == 0;
    }
};

} // namespace lpl
