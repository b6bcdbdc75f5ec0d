#pragma once

#include "daemon/telemetry/metric_values.hpp"

namespace lpl {

/// What /healthz and /readyz say.
struct Health {
    static constexpr uint64_t stall_ns = 10 * ns_per_second;

    /// False only if a restart would help.
    bool alive = true;
    /// Whether to send new players here.
    bool ready = false;
    std::string_view state = "starting";
};

[[nodiscard]] inline Health health_of(const MetricValues& metric_values, uint64_t now_ns) {
    if (metric_values.stopping) {
        return {true, false, "stopping"};
    }
    if (metric_values.turned_ns == 0) {
        return {};
    }
    if (now_ns > metric_values.turned_ns + Health::stall_ns) {
        return {false, false, "stalled"};
    }
    const std::string_view state = metric_values.state();
    if (state == "running" && metric_values.server.session.sessions >= metric_values.max_sessions) {
        return {true, false, "full"};
    }
    if (state == "running" && metric_values.storage && metric_values.storage->retention_failing) {
        return {true, true, "retention_failing"};
    }
    return {true, state == "running", state};
}

} // namespace lpl
