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

[[nodiscard]] inline Health health_of(const Readings& readings, uint64_t now_ns) {
    if (readings.stopping) {
        return {true, false, "stopping"};
    }
    if (readings.turned_ns == 0) {
        return {};
    }
    if (now_ns > readings.turned_ns + Health::stall_ns) {
        return {false, false, "stalled"};
    }
    const std::string_view state = readings.state();
    if (state == "running" && readings.server.session.sessions >= readings.max_sessions) {
        return {true, false, "full"};
    }
    if (state == "running" && readings.storage && readings.storage->retention_failing) {
        return {true, true, "retention_failing"};
    }
    return {true, state == "running", state};
}

} // namespace lpl
