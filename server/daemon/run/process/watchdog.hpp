#pragma once

#include "plugin_host/call_tracking.hpp"

#include <array>
#include <thread>
#include <vector>

namespace lpl {

/// Finds the calls of plugins that do not return. It counts calls of look() and reads no clock, so time for
/// which the process was suspended does not count as a hang.
class HangDetector {
public:
    static constexpr uint32_t looks_per_second = 4;
    static constexpr uint32_t report_seconds = 5;

    /// Calls `report` once for each call that has lasted for report_seconds, and `returned` once that has
    /// ended. Gives the oldest call, if that has lasted for a second.
    std::optional<RunningCall> look(FunctionRef<void(const RunningCall&)> report,
                                    FunctionRef<void(const RunningCall&)> returned);

private:
    struct Watched {
        RunningCall call;
        uint64_t first_look = 0;
        uint64_t last_look = 0;
    };

    uint64_t looks_ = 0;
    /// By thread.
    std::vector<Watched> watched_{PluginCall::max_threads};
};

/// A thread that logs the plugin's routine that hangs, and lets a second signal to stop end a process that is
/// stuck. The tick does nothing for it.
class Watchdog {
public:
    Watchdog();

private:
    HangDetector hangs_;
    std::jthread thread_;
};

} // namespace lpl
