#pragma once

#include "proto/connection/meter.h"
#include "session/pacing/delay_detector.hpp"

namespace lpl {

/// One client's budget for bytes from the server, which snapshots and messages share.
///
/// Radio links lose a few per cent whatever is sent, so only a loss of over a tenth counts as congestion. The
/// rate then falls by the share that was lost, and climbs back in steps once the loss is low again. A link
/// with a deep buffer loses nothing until that is full, so the rate also falls when the delay keeps rising.
class Pacer {
public:
    explicit Pacer(uint32_t budget_bytes_per_second, uint64_t now_ns)
        : budget_(budget_bytes_per_second), rate_(budget_), updated_ns_(now_ns), judged_ns_(now_ns) {}

    /// A client that has backed off stays so.
    void set_budget(uint32_t bytes_per_second) {
        rate_ = has_backed_off() && rate_ < bytes_per_second ? rate_ : bytes_per_second;
        budget_ = bytes_per_second;
    }

    /// For each round trip that a tick's acknowledgements give, before that tick's update().
    void add_round_trip(uint64_t now_ns, uint32_t round_trip_us) {
        delay_.add(round_trip_us, now_ns - updated_ns_);
    }
    /// Call it once a tick, before anything is sent.
    void update(uint64_t now_ns, const lpl_loss& loss, bool peer_is_silent);
    void spend(size_t bytes);
    void note_messages(uint64_t now_ns) { last_message_ns_ = now_ns; }

    [[nodiscard]] uint32_t bytes_per_second() const { return static_cast<uint32_t>(rate_); }
    [[nodiscard]] bool has_backed_off() const { return rate_ < budget_; }
    /// A second's worth for snapshots. They give up half when messages need it.
    [[nodiscard]] uint32_t snapshot_bytes_per_second(bool messages_waiting) const {
        return bytes_per_second() / (messages_waiting || credit_bytes_ < 0 ? 2 : 1);
    }
    [[nodiscard]] bool allows_messages(uint64_t now_ns) const;

private:
    void judge(uint64_t now_ns, const lpl_loss& loss, bool peer_is_silent);

    double budget_;
    double rate_;
    double credit_bytes_ = 0;
    uint64_t updated_ns_;
    uint64_t last_message_ns_ = 0;
    /// The start of the period whose loss is judged next.
    uint64_t judged_ns_;
    lpl_loss judged_{};
    uint64_t period_bytes_ = 0;
    /// What has been sent, with older bytes counting for less and less.
    double recent_bytes_ = 0;
    /// What the link carried when its delay last rose, or 0.
    double capacity_ = 0;
    DelayDetector delay_;
};

} // namespace lpl
