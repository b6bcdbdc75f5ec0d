#include "daemon/telemetry/reporter.hpp"

#include "core/check.hpp"
#include "proto/wire.h"

#include <fmt/format.h>

namespace lpl {
namespace {

using Line = fmt::basic_memory_buffer<char, 1024>;
using CountVisitor = void (MetricValues::*)(FunctionRef<void(std::string_view, uint64_t)>) const;

std::string_view view(const Line& line) {
    return {line.data(), line.size()};
}

/// "3 malformed, 1 replayed": those of the counts that have grown.
Line list_growth(const MetricValues& before, const MetricValues& now, CountVisitor for_each) {
    Line line;
    (now.*for_each)([&](std::string_view name, uint64_t count) {
        (before.*for_each)([&](std::string_view old_name, uint64_t old_count) {
            if (old_name == name && count != old_count) {
                fmt::format_to(fmt::appender(line), "{}{} {}", line.size() == 0 ? "" : ", ",
                               count - old_count, name);
            }
        });
    });
    return line;
}

/// The system that took the longest in most of the overruns, which need not be the busiest on average.
std::string_view culprit(const MetricValues& before, const MetricValues& now) {
    LPL_ASSERT(before.systems.size() == now.systems.size());
    std::string_view name = "none";
    uint64_t most = 0;
    for (size_t i = 0; i < now.systems.size(); ++i) {
        if (const uint64_t overruns = now.systems[i].overruns - before.systems[i].overruns; overruns > most) {
            most = overruns;
            name = now.systems[i].name;
        }
    }
    return name;
}

} // namespace

Reporter::Reporter(Log& log, bool status_line, const MetricValues& first, uint64_t now_ns)
    : log_(log), status_line_(status_line), at_summary_(first), at_status_(first),
      next_summary_ns_(now_ns + ns_per_second), status_ns_(now_ns), next_status_ns_(now_ns + ns_per_second) {}

void Reporter::update(const MetricValues& now, uint64_t now_ns) {
    if (now.ticks == 1) {
        // A rate is measured from the end of one tick to the end of another.
        at_status_ = now;
        status_ns_ = now_ns;
    }
    // After a quiet spell, news is in the log within a second.
    if (now_ns >= next_summary_ns_) {
        next_summary_ns_ = now_ns + (summarise(now) ? summary_interval_ns : ns_per_second);
    }
    if (status_line_ && now_ns >= next_status_ns_ && now_ns > status_ns_) {
        show_status(now, now_ns - std::exchange(status_ns_, now_ns));
        next_status_ns_ = now_ns + (log_.has_terminal() ? 1 : 5) * ns_per_second;
    }
}

bool Reporter::summarise(const MetricValues& now) {
    const MetricValues& before = at_summary_;
    const SessionCounters& old_sessions = before.server.session;
    const SessionCounters& sessions = now.server.session;
    bool news = false;
    if (sessions.joins != old_sessions.joins || sessions.leaves != old_sessions.leaves) {
        log_.info("sessions: {} ({} joined, {} left, of which {} timed out)", sessions.sessions,
                  sessions.joins - old_sessions.joins, sessions.leaves - old_sessions.leaves,
                  sessions.timeouts - old_sessions.timeouts);
        news = true;
    }
    if (now.overruns != before.overruns) {
        log_.warning("{} of {} ticks overran and {} were skipped; the longest system in most was {}",
                     now.overruns - before.overruns, now.ticks - before.ticks,
                     now.skipped_ticks - before.skipped_ticks, culprit(before, now));
        news = true;
    } else if (now.skipped_ticks != before.skipped_ticks) {
        log_.warning("{} ticks were skipped, though none overran: the process was not given a CPU",
                     now.skipped_ticks - before.skipped_ticks);
        news = true;
    }
    if (sessions.other_version_requests != old_sessions.other_version_requests) {
        log_.warning(
            "{} connection requests were of another wire version, the latest of version {}; this server "
            "speaks version {}, so those clients need the SDK of its release",
            sessions.other_version_requests - old_sessions.other_version_requests,
            sessions.last_other_version, LPL_WIRE_VERSION);
        news = true;
    }
    if (const Line drops = list_growth(before, now, &MetricValues::for_each_drop); drops.size() != 0) {
        log_.info("dropped packets: {}", view(drops));
        news = true;
    }
    if (const Line hits = list_growth(before, now, &MetricValues::for_each_limit); hits.size() != 0) {
        log_.info("limits hit: {}", view(hits));
        news = true;
    }
    at_summary_ = now;
    return news;
}

void Reporter::show_status(const MetricValues& now, uint64_t elapsed_ns) {
    const auto ticks = static_cast<double>(now.ticks - at_status_.ticks);
    const auto work_ns = static_cast<double>(now.tick_duration.sum_ns - at_status_.tick_duration.sum_ns);
    const auto sent_bytes = static_cast<double>(now.transport.sent_bytes - at_status_.transport.sent_bytes);
    const double seconds = static_cast<double>(elapsed_ns) / ns_per_second;
    Line line;
    fmt::format_to(fmt::appender(line),
                   "tick {}, {:.0f} Hz, {:.2f} ms, {} overruns, {} entities, {} sessions, {:.0f} kB/s",
                   now.ticks, ticks / seconds, work_ns / std::max(ticks, 1.0) / ns_per_ms, now.overruns,
                   now.simulation.entities, now.server.session.sessions, sent_bytes / seconds / 1000);
    if (now.paused) {
        fmt::format_to(fmt::appender(line), ", paused");
    }
    log_.status(view(line));
    at_status_ = now;
}

} // namespace lpl
