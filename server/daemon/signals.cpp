#include "daemon/signals.hpp"

#include <ctime>

namespace lpl {

HeldSignals::HeldSignals(std::initializer_list<int> signals) {
    sigemptyset(&signals_);
    for (const int signal : signals) {
        sigaddset(&signals_, signal);
    }
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
}

std::optional<int> HeldSignals::take() const {
    const timespec no_wait{};
    const int signal = sigtimedwait(&signals_, nullptr, &no_wait);
    return signal < 0 ? std::nullopt : std::optional(signal);
}

StopSignals::StopSignals() {
    // A log reader or a scraper that goes away must not take the server with it.
    (void)std::signal(SIGPIPE, SIG_IGN);
}

std::optional<std::string_view> StopSignals::take() const {
    const std::optional<int> signal = held_.take();
    if (!signal) {
        return std::nullopt;
    }
    return signal == SIGTERM ? "SIGTERM" : "SIGINT";
}

std::optional<bool> PauseSignals::take() const {
    const std::optional<int> first = held_.take();
    if (!first) {
        return std::nullopt;
    }
    // Each of the two is pending at most once, and the kernel does not keep their order.
    const std::optional<int> second = held_.take();
    return first == SIGUSR1 || second == SIGUSR1;
}

} // namespace lpl
