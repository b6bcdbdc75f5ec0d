#include "session/pacing/pacer.hpp"

#include "core/check.hpp"
#include "core/host/clock.hpp"

#include <algorithm>

namespace lpl {
namespace {

constexpr uint64_t period_ns = 500 * ns_per_ms;
// Fewer say little about the share that is lost.
constexpr uint64_t period_packets = 20;
constexpr double congested_loss = 0.1;
constexpr double clear_loss = 0.05;
constexpr double lowest_share = 1.0 / 8;
// The share of a link's capacity that is left to empty its queue: enough for this time, within these limits.
constexpr double drain_seconds = 2;
constexpr double least_drain = 0.2;
constexpr double most_drain = 0.5;
// Near a known capacity the rate climbs by this share of itself, since any excess goes into the queue.
constexpr double careful_step = 1.0 / 12;
constexpr double near_capacity = 1.5;
constexpr double recent_seconds = 0.5;
constexpr double burst_seconds = 0.1;
// Messages may run this far into debt, so that a small one need not wait for the snapshots to make room.
constexpr double overdraft_bytes = 2 * LPL_WIRE_MAX_BYTES;
// However little is left by the smallest snapshots.
constexpr uint64_t longest_message_wait_ns = 250 * ns_per_ms;

double seconds(uint64_t duration_ns) {
    return static_cast<double>(duration_ns) / ns_per_second;
}

} // namespace

void Pacer::update(uint64_t now_ns, const lpl_loss& loss, bool peer_is_silent) {
    const double elapsed = seconds(now_ns - updated_ns_);
    updated_ns_ = now_ns;
    credit_bytes_ =
        std::clamp(credit_bytes_ + rate_ * elapsed, -rate_ - overdraft_bytes, rate_ * burst_seconds);
    if (const std::optional<DelayDetector::Queue> queue = delay_.judge(now_ns)) {
        capacity_ = std::min(rate_, recent_bytes_ / recent_seconds) * queue->carried;
        const double drain = std::clamp(queue->seconds / drain_seconds, least_drain, most_drain);
        rate_ = std::max(capacity_ * (1 - drain), budget_ * lowest_share);
    }
    // Under a byte it is cleared, or it would decay into the subnormal numbers, which are slow.
    recent_bytes_ = recent_bytes_ < 1 ? 0 : recent_bytes_ * std::max(1 - elapsed / recent_seconds, 0.0);
    if (now_ns - judged_ns_ >= period_ns &&
        (peer_is_silent || loss.judged - judged_.judged >= period_packets)) {
        judge(now_ns, loss, peer_is_silent);
    }
}

void Pacer::judge(uint64_t now_ns, const lpl_loss& loss, bool peer_is_silent) {
    const double lost = peer_is_silent ? 1
                                       : static_cast<double>(loss.lost - judged_.lost) /
                                             static_cast<double>(loss.judged - judged_.judged);
    if (lost > congested_loss) {
        // A rate that is far from being used would have to fall for a long time before it made a difference.
        const double used = static_cast<double>(period_bytes_) / seconds(now_ns - judged_ns_);
        rate_ = std::max(std::min(rate_, 2 * used) * (1 - lost), budget_ * lowest_share);
    } else if (lost <= clear_loss && delay_.is_clear()) {
        capacity_ = rate_ < capacity_ * near_capacity ? capacity_ : 0;
        rate_ = std::min(rate_ + (capacity_ != 0 ? rate_ * careful_step : budget_ * lowest_share), budget_);
    }
    LPL_ASSERT(rate_ > 0 && rate_ <= budget_);
    judged_ns_ = now_ns;
    judged_ = loss;
    period_bytes_ = 0;
}

void Pacer::spend(size_t bytes) {
    period_bytes_ += bytes;
    recent_bytes_ += static_cast<double>(bytes);
    credit_bytes_ -= static_cast<double>(bytes);
}

bool Pacer::allows_messages(uint64_t now_ns) const {
    return credit_bytes_ > -overdraft_bytes || now_ns - last_message_ns_ >= longest_message_wait_ns;
}

} // namespace lpl
