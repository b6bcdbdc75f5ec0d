#include "daemon/run/process/service_manager.hpp"

#include "core/host/signal_mask.hpp"
#include "daemon/telemetry/metrics.hpp"

#include <systemd/sd-daemon.h>

#include <condition_variable>

namespace lpl {
namespace {

constexpr uint64_t us_per_second = 1'000'000;
constexpr uint64_t starting_seconds = 600;
constexpr uint64_t saving_seconds = 300;

void notify(const std::string& text) {
    sd_notify(0, text.c_str());
}

std::string status_of(const MetricValues& now) {
    return fmt::format("STATUS={}: tick {}, {} sessions, {} entities, {:.0f}% of the tick budget{}",
                       now.state(), now.world_tick, now.server.session.sessions,
                       now.simulation.entities + now.simulation.paged_entities, 100 * now.load,
                       now.storage && now.storage->failing ? "; THE WORLD IS NOT BEING SAVED" : "");
}

void watch(const std::stop_token& stop, const Metrics& metrics) {
    pthread_setname_np(pthread_self(), "lpl-service");
    using std::chrono::microseconds;
    constexpr uint64_t first_look_us = 10'000;
    uint64_t watchdog_us = 0;
    const uint64_t period_us = sd_watchdog_enabled(0, &watchdog_us) > 0
                                   ? std::min<uint64_t>(watchdog_us / 4, us_per_second)
                                   : us_per_second;
    std::mutex mutex;
    std::condition_variable_any never;
    std::unique_lock lock(mutex);
    for (uint64_t seen_ns = 0;
         !never.wait_for(lock, stop, microseconds(seen_ns == 0 ? first_look_us : period_us),
                         [&] { return stop.stop_requested(); });) {
        if (const MetricValues now = metrics.latest(); now.turned_ns != seen_ns) {
            notify(fmt::format("{}WATCHDOG=1\n{}", seen_ns == 0 ? "READY=1\n" : "", status_of(now)));
            seen_ns = now.turned_ns;
        }
    }
}

} // namespace

void tell_service_starting(std::string_view status) {
    notify(fmt::format("STATUS={}\nEXTEND_TIMEOUT_USEC={}", status, starting_seconds * us_per_second));
}

void tell_service_draining(uint32_t seconds) {
    notify(fmt::format("STOPPING=1\nEXTEND_TIMEOUT_USEC={}", (seconds + saving_seconds) * us_per_second));
}

void ServiceWatch::end() {
    // First, since a ping that came later would set the watchdog's usual time going again.
    thread_ = {};
    notify(fmt::format("STOPPING=1\nSTATUS=saving\nWATCHDOG_USEC={0}\nEXTEND_TIMEOUT_USEC={0}",
                       saving_seconds * us_per_second));
}

ServiceWatch::ServiceWatch(std::shared_ptr<const Metrics> metrics) {
    if (std::getenv("NOTIFY_SOCKET") != nullptr) {
        const SignalsBlocked blocked;
        thread_ = std::jthread(
            [watched = std::move(metrics)](const std::stop_token& stop) { watch(stop, *watched); });
    }
}

} // namespace lpl
