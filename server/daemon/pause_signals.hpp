#pragma once

#include <csignal>
#include <optional>

namespace lpl {

/// SIGUSR1 pauses the world and SIGUSR2 resumes it. Like StopSignals, this holds them back until the loop
/// asks, and must be made before any thread starts.
class PauseSignals {
public:
    PauseSignals();

    /// Whether to be paused, if a signal has arrived. If both have, the pause wins. It does not wait.
    [[nodiscard]] std::optional<bool> take() const;

private:
    sigset_t signals_{};
};

} // namespace lpl
