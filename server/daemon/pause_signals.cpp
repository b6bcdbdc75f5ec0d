#include "daemon/pause_signals.hpp"

#include <ctime>

namespace lpl {

PauseSignals::PauseSignals() {
    sigemptyset(&signals_);
    sigaddset(&signals_, SIGUSR1);
    sigaddset(&signals_, SIGUSR2);
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
}

std::optional<bool> PauseSignals::take() const {
    const timespec no_wait{};
    const int signal = sigtimedwait(&signals_, nullptr, &no_wait);
    return signal < 0 ? std::nullopt : std::optional(signal == SIGUSR1);
}

} // namespace lpl
