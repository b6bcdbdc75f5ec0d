#pragma once

#include "client/connection.hpp"
#include "daemon/telemetry/log.hpp"

namespace lpl {

class Plugins;

struct JoinSettings {
    double seconds = 0; ///< 0 stays until stopped.
    /// How often the connection is served, and so the most pictures a second.
    uint32_t frame_rate = 120;
    LinkFaults faults;
};

/// Connects as one client, and runs the plugins' adapters on it until a signal, until the time is up, or
/// until they have all returned. A connection that fails or is ended is an error.
[[nodiscard]] Result<> join(const JoinSettings& settings, const ConnectToken& token, Plugins& plugins,
                            const LogSettings& log_settings);

} // namespace lpl
