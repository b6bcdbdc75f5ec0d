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
    std::optional<bool> paused;
    // Each of the two is pending at most once, and the kernel does not keep their order.
    for (int pending = 0; pending < 2; ++pending) {
        const int signal = sigtimedwait(&signals_, nullptr, &no_wait);
        if (signal < 0) {
            break;
        }
        paused = paused.value_or(false) || signal == SIGUSR1;
    }
    return paused;
}

} // namespace lpl
