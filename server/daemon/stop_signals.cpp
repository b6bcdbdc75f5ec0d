#include "daemon/stop_signals.hpp"

#include <ctime>

namespace lpl {

StopSignals::StopSignals() {
    sigemptyset(&signals_);
    sigaddset(&signals_, SIGTERM);
    sigaddset(&signals_, SIGINT);
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
    // A log reader or a scraper that goes away must not take the server with it.
    (void)std::signal(SIGPIPE, SIG_IGN);
}

std::optional<std::string_view> StopSignals::take() const {
    const timespec no_wait{};
    const int signal = sigtimedwait(&signals_, nullptr, &no_wait);
    if (signal < 0) {
        return std::nullopt;
    }
    return signal == SIGTERM ? "SIGTERM" : "SIGINT";
}

} // namespace lpl
