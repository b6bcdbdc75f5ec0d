#pragma once

#include "core/host/clock.hpp"
#include "daemon/telemetry/log.hpp"
#include "daemon/telemetry/metric_values.hpp"

namespace lpl {

/// Turns the metric values into log lines and the status line. It logs summaries and never single events, so
/// that no amount of traffic can flood the log.
class Reporter {
public:
    /// The least time from one summary to the next.
    static constexpr uint64_t summary_interval_ns = 10 * ns_per_second;

    Reporter(Log& log, bool status_line, const MetricValues& first, uint64_t now_ns);

    /// Call it after each tick.
    void update(const MetricValues& now, uint64_t now_ns);
    /// Logs what has happened since the last summary, and returns whether anything has.
    bool summarise(const MetricValues& now);

private:
    void show_status(const MetricValues& now, uint64_t elapsed_ns);

    Log& log_;
    bool status_line_;
    MetricValues at_summary_;
    MetricValues at_status_;
    uint64_t next_summary_ns_;
    uint64_t status_ns_;
    uint64_t next_status_ns_;
};

} // namespace lpl
