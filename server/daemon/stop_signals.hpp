#pragma once

#include <csignal>
#include <optional>
#include <string_view>

namespace lpl {

/// Holds SIGTERM and SIGINT back until the loop asks for them, so there is no handler, no global flag and
/// no interrupted system call. Make it before any thread starts: threads inherit the mask. The signals
/// stay blocked afterwards, so that a second one cannot cut the stop short.
class StopSignals {
public:
    StopSignals();

    /// The name of a signal that has arrived, if any. It does not wait.
    [[nodiscard]] std::optional<std::string_view> take() const;

private:
    sigset_t signals_{};
};

} // namespace lpl
