#pragma once

#include <csignal>
#include <initializer_list>
#include <optional>
#include <string_view>

namespace lpl {

/// Holds signals back until the loop asks for them, so there is no handler, no global flag and no interrupted
/// system call. Make it before any thread starts: threads inherit the mask. The signals stay blocked
/// afterwards, so that a second one cannot cut a stop short.
class HeldSignals {
public:
    explicit HeldSignals(std::initializer_list<int> signals);

    /// One that has arrived, if any. It does not wait.
    [[nodiscard]] std::optional<int> take() const;

private:
    sigset_t signals_{};
};

/// SIGTERM and SIGINT.
class StopSignals {
public:
    StopSignals();

    /// The name of one that has arrived.
    [[nodiscard]] std::optional<std::string_view> take() const;

private:
    HeldSignals held_{SIGTERM, SIGINT};
};

/// SIGUSR1 pauses the world and SIGUSR2 resumes it.
class PauseSignals {
public:
    /// Whether to be paused, if a signal has arrived. If both have, the pause wins.
    [[nodiscard]] std::optional<bool> take() const;

private:
    HeldSignals held_{SIGUSR1, SIGUSR2};
};

} // namespace lpl
