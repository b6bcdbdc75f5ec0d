#include "replication/level_streaming/download_rate.hpp"

#include "core/host/clock.hpp"

#include <algorithm>
#include <utility>

namespace lpl {
namespace {

constexpr double first_download_rate = 384 * 1024;
constexpr double least_download_rate = 8 * 1024;
// With fewer, a radio link's few per cent would often look like congestion.
constexpr uint64_t judged_download_packets = 32;
constexpr double congested_download_loss = 0.125;
constexpr uint32_t congested_delay_us = 60'000;
// The meter times no more than this many packets, and the client's socket must hold them through a long
// frame.
constexpr uint64_t most_packets_in_flight = LPL_METER_PACKETS - 16;
// Snapshots alone may fill the window, and must not stop the level for good.
constexpr uint64_t longest_download_pause_ns = 125 * ns_per_ms;

} // namespace

DownloadRate::DownloadRate(uint32_t most_bytes_per_second, const lpl_meter& meter, uint64_t now_ns)
    : most_(most_bytes_per_second), rate_(std::min(first_download_rate, most_)), updated_ns_(now_ns) {
    begin_period(meter, meter.newest_sent);
}

void DownloadRate::begin_period(const lpl_meter& meter, uint64_t first_sequence) {
    period_after_ = first_sequence;
    period_start_ = meter.loss;
    was_limit_ = false;
}

void DownloadRate::update(const lpl_meter& meter, uint64_t now_ns) {
    // One tick at the slowest rate. Credit is not saved up, since a burst is what fills a queue.
    const uint64_t elapsed_ns = now_ns - std::exchange(updated_ns_, now_ns);
    const bool was_idle = elapsed_ns > 2 * ns_per_second / LPL_SLOWEST_TICK_RATE;
    credit_bytes_ = std::min(credit_bytes_, 0.0) +
                    (was_idle ? LPL_WIRE_MAX_BYTES : rate_ * static_cast<double>(elapsed_ns) / ns_per_second);
    if (meter.has_round_trip) {
        least_round_trip_us_ = std::min(least_round_trip_us_, meter.round_trip_us);
    }
    if (was_idle) {
        begin_period(meter, meter.newest_sent);
    } else if (meter.loss.judged <= period_after_) {
        period_start_ = meter.loss;
    } else if (meter.loss.judged - period_start_.judged >= judged_download_packets) {
        judge(meter);
    }
}

void DownloadRate::judge(const lpl_meter& meter) {
    const double lost = static_cast<double>(meter.loss.lost - period_start_.lost) /
                        static_cast<double>(meter.loss.judged - period_start_.judged);
    const uint32_t delay_us = meter.has_round_trip ? meter.round_trip_us - least_round_trip_us_ : 0;
    if (lost > congested_download_loss) {
        rate_ *= 0.9 * (1 - lost);
    } else if (delay_us > congested_delay_us) {
        rate_ *= delay_us > 2 * congested_delay_us ? 0.5 : 0.8;
    } else if (was_limit_ && lost <= congested_download_loss / 2 && delay_us <= congested_delay_us / 2) {
        rate_ *= 1.5;
    }
    rate_ = std::min(std::max(rate_, least_download_rate), most_);
    begin_period(meter, meter.newest_sent);
}

bool DownloadRate::allows(const lpl_meter& meter) {
    if (credit_bytes_ <= 0) {
        was_limit_ = true;
        return false;
    }
    // What a round trip holds at this rate, and no more. So a queue stays short before the rate has fallen.
    const double seconds = (std::min(least_round_trip_us_, 2'000'000U) + congested_delay_us) * 1e-6;
    const uint64_t window =
        std::min(most_packets_in_flight, 8 + static_cast<uint64_t>(rate_ * seconds / LPL_WIRE_MAX_BYTES));
    return meter.newest_sent - meter.acknowledged.newest < window ||
           updated_ns_ - sent_ns_ >= longest_download_pause_ns;
}

void DownloadRate::spend(size_t bytes) {
    credit_bytes_ -= static_cast<double>(bytes);
    sent_ns_ = updated_ns_;
}

} // namespace lpl
