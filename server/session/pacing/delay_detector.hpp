#pragma once

#include <cstdint>
#include <optional>

namespace lpl {

/// Tells from a connection's round trips when a queue is filling on its path.
///
/// It judges the lowest round trip of each short period, which jitter and single stalls do not raise. A rise
/// over the path's base delay may still be a longer route. Only a delay that then goes on rising is a queue.
class DelayDetector {
public:
    struct Queue {
        /// The share of the rate that the link seems to carry.
        double carried;
        double seconds;
    };

    /// `unread_ns` is how long the acknowledgement may have waited for the server to read it.
    void add(uint32_t round_trip_us, uint64_t unread_ns);
    /// Call it once a tick. Gives a queue each time that the rate should fall.
    [[nodiscard]] std::optional<Queue> judge(uint64_t now_ns);
    /// Whether the delay is near its base, so that the rate may climb.
    [[nodiscard]] bool is_clear() const { return state_ == State::clear; }

private:
    enum class State : uint8_t {
        clear,
        rising, ///< For one period, since a new route shows in one direction before the other.
        raised, ///< By a queue or by another route.
        cut,    ///< The round trips are still those of packets from before the cut.
        draining,
    };

    void enter(State state, uint32_t delay_us, uint64_t now_ns);
    [[nodiscard]] Queue cut(uint32_t delay_us, uint64_t now_ns);

    uint64_t period_began_ns_ = 0;
    /// When the state was entered, and the delay then.
    uint64_t entered_ns_ = 0;
    uint32_t entered_us_ = 0;
    uint32_t base_us_ = UINT32_MAX;
    /// Of this period.
    uint32_t lowest_us_ = UINT32_MAX;
    uint32_t longest_unread_us_ = 0;
    uint32_t samples_ = 0;

    std::optional<uint32_t> latest_us_;
    int32_t latest_change_us_ = 0;
    uint32_t jitter_us_ = 0;
    State state_ = State::clear;
    /// In a row, after which the delay did not fall.
    uint8_t cuts_ = 0;
};

} // namespace lpl
