#pragma once

#include <csignal>
#include <initializer_list>
#include <optional>
#include <string_view>

namespace lpl {

/// Holds signals back until the loop asks for them, so there is no handler and no interrupted system
/// call. Make it before any thread starts: threads inherit the mask. The signals stay blocked afterwards, so
/// that only the Watchdog can cut a stop short.
class HeldSignals {
public:
    explicit HeldSignals(std::initializer_list<int> signals);

    /// Takes a signal that has arrived, if any. It does not wait.
    [[nodiscard]] std::optional<int> take() const;

private:
    sigset_t signals_{};
};

/// SIGTERM and SIGINT.
class StopSignals {
public:
    StopSignals();

    /// Takes a signal that has arrived, if any, and gives its name.
    [[nodiscard]] std::optional<std::string_view> take() const;

    // The rest are for the Watchdog's thread, which must have the signals blocked.

    /// Whether the process has made a StopSignals.
    [[nodiscard]] static bool are_held();
    [[nodiscard]] static bool is_pending();
    /// Keeps a signal that has arrived for a later take(), since the kernel would merge a second signal with
    /// a pending one. False if none has arrived.
    static bool defer();
    /// How many have been taken or deferred.
    [[nodiscard]] static int count();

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
