#include "daemon/run/process/signals.hpp"

#include <atomic>
#include <ctime>

namespace lpl {
namespace {

// Signals belong to the whole process, and so does what is known of them.
constinit std::atomic<bool> stop_signals_held = false;
constinit std::atomic<int> stop_signal_count = 0;
constinit std::atomic<int> deferred_stop_count = 0;
constinit std::atomic<int> deferred_stop_signal = 0;

} // namespace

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
    stop_signals_held = true;
}

std::optional<std::string_view> StopSignals::take() const {
    std::optional<int> signal = held_.take();
    if (signal) {
        ++stop_signal_count;
    } else if (deferred_stop_count != 0) {
        --deferred_stop_count;
        signal = deferred_stop_signal.load();
    } else {
        return std::nullopt;
    }
    return signal == SIGTERM ? "SIGTERM" : "SIGINT";
}

bool StopSignals::are_held() {
    return stop_signals_held;
}

bool StopSignals::is_pending() {
    sigset_t pending;
    return sigpending(&pending) == 0 &&
           (sigismember(&pending, SIGTERM) == 1 || sigismember(&pending, SIGINT) == 1);
}

bool StopSignals::defer() {
    const std::optional<int> signal = HeldSignals{SIGTERM, SIGINT}.take();
    if (signal) {
        deferred_stop_signal = *signal;
        ++deferred_stop_count;
        ++stop_signal_count;
    }
    return signal.has_value();
}

int StopSignals::count() {
    return stop_signal_count;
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
