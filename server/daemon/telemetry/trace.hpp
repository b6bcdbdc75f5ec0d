#pragma once

#include "daemon/output/report.hpp"
#include "daemon/telemetry/tick_history.hpp"

// The two views of recent ticks.
namespace lpl {

/// In the Trace Event format, which Perfetto and Chromium open. Each worker is a thread.
[[nodiscard]] std::string to_trace(const RecentTicks& recent);

/// Adds the ticks' rates and times to the report, and a table of the systems, busiest first.
void add_summary(Report& report, const RecentTicks& recent);

} // namespace lpl
