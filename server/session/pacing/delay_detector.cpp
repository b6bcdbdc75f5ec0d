#include "session/pacing/delay_detector.hpp"

#include "core/host/clock.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace lpl {
namespace {

constexpr uint64_t delay_period_ns = 250 * ns_per_ms;
constexpr uint32_t delay_period_samples = 4;
// A queue this short is tolerated, since a burst leaves one even on a link that keeps up.
constexpr uint32_t tolerated_queue_us = 40'000;
// A raised delay that holds still for this long is the path's new base.
constexpr uint64_t new_route_ns = 3 * ns_per_second;
// A queue is draining if the delay falls by this much in this time.
constexpr uint32_t drained_us = 30'000;
constexpr uint64_t drain_check_ns = ns_per_second;
// A queue that so many cuts have not shortened is someone else's.
constexpr uint8_t most_vain_cuts = 3;

} // namespace

void DelayDetector::add(uint32_t round_trip_us, uint64_t unread_ns) {
    const int32_t change_us =
        static_cast<int32_t>(round_trip_us) - static_cast<int32_t>(latest_us_.value_or(round_trip_us));
    // The jitter of RFC 3550, but that a steady climb does not count: it is what we are looking for.
    const auto swing_us =
        static_cast<uint32_t>(std::min(std::abs(change_us), std::abs(change_us - latest_change_us_)));
    jitter_us_ = (15 * jitter_us_ + swing_us) / 16;
    latest_us_ = round_trip_us;
    latest_change_us_ = change_us;

    lowest_us_ = std::min(lowest_us_, round_trip_us);
    longest_unread_us_ =
        std::max(longest_unread_us_, static_cast<uint32_t>(std::min(unread_ns, 60 * ns_per_second) / 1000));
    ++samples_;
}

std::optional<DelayDetector::Queue> DelayDetector::judge(uint64_t now_ns) {
    if (samples_ < delay_period_samples || now_ns - period_began_ns_ < delay_period_ns) {
        return std::nullopt;
    }
    const uint64_t began_ns = std::exchange(period_began_ns_, now_ns);
    const uint32_t delay_us = std::exchange(lowest_us_, UINT32_MAX);
    // A slow tick delays the packet that it sends as well as the acknowledgement that waits for it.
    const uint32_t margin_us = tolerated_queue_us + 4 * jitter_us_ + 2 * std::exchange(longest_unread_us_, 0);
    samples_ = 0;
    base_us_ = std::min(base_us_, delay_us);
    if (delay_us - base_us_ <= margin_us) {
        state_ = State::clear;
        return std::nullopt;
    }

    const auto accept_as_base = [&] {
        base_us_ = delay_us;
        state_ = State::clear;
    };
    switch (state_) {
    case State::clear:
        cuts_ = 0;
        state_ = State::rising;
        break;
    case State::rising:
        enter(State::raised, delay_us, now_ns);
        break;
    case State::raised:
        if (delay_us > entered_us_ + margin_us / 2) {
            return cut(delay_us, now_ns);
        }
        if (now_ns - entered_ns_ >= new_route_ns) {
            accept_as_base();
        }
        break;
    case State::cut:
        if (began_ns >= entered_ns_ + uint64_t{delay_us} * 1000) {
            enter(State::draining, delay_us, now_ns);
        }
        break;
    case State::draining:
        if (now_ns - entered_ns_ < drain_check_ns) {
            break;
        }
        if (delay_us + drained_us <= entered_us_) {
            cuts_ = 0;
            enter(State::draining, delay_us, now_ns);
        } else if (cuts_ < most_vain_cuts) {
            return cut(delay_us, now_ns);
        } else {
            accept_as_base();
        }
        break;
    }
    return std::nullopt;
}

void DelayDetector::enter(State state, uint32_t delay_us, uint64_t now_ns) {
    state_ = state;
    entered_us_ = delay_us;
    entered_ns_ = now_ns;
}

// Acknowledgements that came over a time t, in which the delay rose by d, are of packets that were sent over
// t - d. So the link carries 1 - d / t of the rate.
DelayDetector::Queue DelayDetector::cut(uint32_t delay_us, uint64_t now_ns) {
    const double rise_ns = 1000 * (static_cast<double>(delay_us) - static_cast<double>(entered_us_));
    const double carried = 1 - rise_ns / static_cast<double>(now_ns - entered_ns_);
    ++cuts_;
    enter(State::cut, delay_us, now_ns);
    return {std::clamp(carried, 0.25, 1.0), (delay_us - base_us_) * 1e-6};
}

} // namespace lpl
