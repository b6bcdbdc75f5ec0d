#pragma once

#include "proto/connection/meter.h"

namespace lpl {

/// How fast one client is sent the level. A download is over in a second or two, so this finds the rate
/// within a few round trips, and it gives way sooner and further than snapshots do: on a growing delay as
/// well as on loss.
class DownloadRate {
public:
    DownloadRate(uint32_t most_bytes_per_second, const lpl_meter& meter, uint64_t now_ns);

    /// Call it in each tick in which the client wants something.
    void update(const lpl_meter& meter, uint64_t now_ns);
    /// Whether another datagram may go now.
    [[nodiscard]] bool allows(const lpl_meter& meter);
    void spend(size_t bytes);

    [[nodiscard]] double bytes_per_second() const { return rate_; }

private:
    void judge(const lpl_meter& meter);
    void begin_period(const lpl_meter& meter, uint64_t first_sequence);

    double most_;
    double rate_;
    double credit_bytes_ = 0;
    uint64_t updated_ns_;
    uint64_t sent_ns_ = 0;
    /// The round trip when nothing queues on the way.
    uint32_t least_round_trip_us_ = UINT32_MAX;
    /// The packets after this one were sent at the present rate. They alone tell how that rate fares.
    uint64_t period_after_ = 0;
    lpl_loss period_start_{};
    /// Whether more would have been sent in this period at a higher rate.
    bool was_limit_ = false;
};

} // namespace lpl
