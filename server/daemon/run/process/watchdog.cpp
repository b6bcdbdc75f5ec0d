#include "daemon/run/process/watchdog.hpp"

#include "core/host/signal_mask.hpp"
#include "daemon/output/console.hpp"
#include "daemon/run/process/signals.hpp"
#include "daemon/telemetry/direct_log.hpp"

#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <utility>

namespace lpl {
namespace {

// Where no plugin hangs, the process may be saving. Two presses of Ctrl-C should not cut that short.
constexpr uint32_t grace_seconds = 10;

[[noreturn]] void end_stuck_process(const std::optional<RunningCall>& hung) {
    DirectLine line;
    line << "ending at once, as a crash would, since ";
    if (hung) {
        line << "this has not returned: " << *hung;
    } else {
        line << "the process has not stopped within " << grace_seconds << " s of a second signal";
    }
    line.write(LogLevel::error);
    std::_Exit(exit_failed);
}

/// Counts the signals to stop that the main thread is too stuck to take, and ends the process after the
/// second.
class StopWatcher {
public:
    void look(const std::optional<RunningCall>& hung) {
        const bool is_unheeded = std::exchange(was_pending_, StopSignals::is_pending()) && was_pending_;
        // While plugins are set up, signals are only blocked, and the first was meant to end the process.
        if (hung && was_pending_ && !StopSignals::are_held()) {
            end_stuck_process(hung);
        }
        if (StopSignals::are_held() && (is_unheeded || hung) && StopSignals::defer()) {
            was_pending_ = false;
            if (hung && StopSignals::count() == 1) {
                (DirectLine() << "cannot stop until this returns: " << *hung
                              << "; a second signal ends the process")
                    .write(LogLevel::warning);
            }
        }
        if (StopSignals::count() >= 2 &&
            (hung || ++looks_since_second_ > grace_seconds * HangDetector::looks_per_second)) {
            end_stuck_process(hung);
        }
    }

private:
    bool was_pending_ = false;
    uint32_t looks_since_second_ = 0;
};

void watch_for_hangs(const std::stop_token& stop, HangDetector& hangs) {
    pthread_setname_np(pthread_self(), "lpl-watchdog");
    const auto report = [](const RunningCall& call) {
        (DirectLine() << "hanging for " << HangDetector::report_seconds << " s: " << call
                      << " (SIGABRT ends the process with a core dump)")
            .write(LogLevel::error);
    };
    const auto returned = [](const RunningCall& call) {
        (DirectLine() << "no longer hanging: " << call).write(LogLevel::warning);
    };
    StopWatcher stops;
    std::mutex mutex;
    std::condition_variable_any never;
    std::unique_lock lock(mutex);
    while (!never.wait_for(lock, stop, std::chrono::milliseconds(1000 / HangDetector::looks_per_second),
                           [&] { return stop.stop_requested(); })) {
        stops.look(hangs.look(report, returned));
    }
}

} // namespace

std::optional<RunningCall> HangDetector::look(FunctionRef<void(const RunningCall&)> report,
                                              FunctionRef<void(const RunningCall&)> returned) {
    constexpr uint64_t report_looks = uint64_t{report_seconds} * looks_per_second;
    const auto forget = [&](Watched& watched) {
        if (watched.last_look - watched.first_look >= report_looks) {
            returned(watched.call);
        }
        watched = {};
    };
    ++looks_;
    PluginCall::for_each([&](size_t thread, const RunningCall& call) {
        if (call.site->kind == CallSite::Kind::loop) {
            return;
        }
        Watched& watched = watched_[thread];
        if (watched.call.site != call.site || watched.call.number != call.number) {
            forget(watched);
            watched.first_look = looks_;
        }
        watched.call = call;
        watched.last_look = looks_;
        if (looks_ - watched.first_look == report_looks) {
            report(call);
        }
    });
    const Watched* oldest = nullptr;
    for (Watched& watched : watched_) {
        if (watched.last_look != looks_) {
            forget(watched);
        } else if (oldest == nullptr || watched.first_look < oldest->first_look) {
            oldest = &watched;
        }
    }
    return oldest != nullptr && looks_ - oldest->first_look >= looks_per_second ? std::optional(oldest->call)
                                                                                : std::nullopt;
}

Watchdog::Watchdog() {
    const SignalsBlocked blocked;
    thread_ = std::jthread([this](const std::stop_token& stop) { watch_for_hangs(stop, hangs_); });
}

} // namespace lpl
