#include "daemon/cli/join.hpp"

#include "client/guest.hpp"
#include "core/host/clock.hpp"
#include "daemon/run/plugin_runtime.hpp"
#include "daemon/run/process/signals.hpp"
#include "daemon/telemetry/plugin_log.hpp"
#include "lpl/prediction.h"
#include "plugin_host/adapter/adapters.hpp"
#include "plugin_host/plugins.hpp"

namespace lpl {
namespace {

// How long to wait for the server to confirm the last messages of adapters that have returned.
constexpr uint64_t linger_ns = 5 * ns_per_second;

Result<> play(const JoinSettings& settings, Connection& connection, Adapters& adapters, Clock& clock,
              const StopSignals& signals, Log& log) {
    const uint64_t period_ns = ns_per_second / settings.frame_rate;
    const uint64_t start_ns = clock.now_ns();
    const uint64_t end_ns = settings.seconds != 0
                                ? start_ns + static_cast<uint64_t>(settings.seconds * ns_per_second)
                                : UINT64_MAX;
    uint64_t give_up_ns = UINT64_MAX;
    bool got_in = false;
    LevelCopier level;
    for (uint64_t now_ns = start_ns; now_ns < end_ns && !signals.take(); now_ns = clock.now_ns()) {
        bool finished = adapters.finished();
        if (const std::optional<Result<>> verdict = adapters.verdict(); verdict && !*verdict) {
            return *verdict;
        } else {
            finished |= verdict.has_value();
        }
        const lpl_state state = connection.update(now_ns);
        serve_adapters(connection.client(), adapters, level);
        if (state == LPL_STATE_DISCONNECTED) {
            const lpl_reason reason = lpl_client_reason(connection.client());
            return fail("{}: {}{}", got_in ? "disconnected" : "cannot join", lpl_reason_text(reason),
                        reason >= LPL_REASON_GAME_FIRST ? fmt::format(" (reason {})", +reason) : "");
        }
        if (state == LPL_STATE_CONNECTED && !std::exchange(got_in, true)) {
            log.info("joined");
        }
        if (finished && got_in) {
            bool unsent = connection.stats().queued_message_bytes != 0;
            adapters.for_each([&](lpl_adapter& adapter) { unsent |= adapter.has_messages(); });
            if (!unsent) {
                break;
            }
            give_up_ns = std::min(give_up_ns, now_ns + linger_ns);
            if (now_ns >= give_up_ns) {
                return fail("the server has not confirmed the adapters' last messages");
            }
        }
        clock.sleep_until(start_ns + ((now_ns - start_ns) / period_ns + 1) * period_ns);
    }
    return got_in ? Result<>() : fail("cannot join: there has been no answer");
}

} // namespace

Result<> join(const JoinSettings& settings, const ConnectToken& token, Plugins& plugins,
              const LogSettings& log_settings) {
    const StopSignals signals;
    auto log = Log::open(log_settings);
    if (!log) {
        return std::unexpected(log.error());
    }
    const PluginLog plugin_log(plugins, *log);
    LinuxClock clock;
    Connection connection(settings.faults, clock.now_ns());
    const auto adapters = Adapters::start(plugins);
    if (!adapters) {
        return std::unexpected(adapters.error());
    }
    if ((*adapters)->empty()) {
        return fail("join runs adapter plugins, and plugins.load names none (try --set plugins.load=NAME)");
    }
    const Result<> played = then(connection.connect(token, clock.now_ns()), [&] {
        if (const auto [movement, plugin] = plugins.declarations().movement(); movement != nullptr) {
            lpl_client_set_movement(connection.client(), movement, plugin->user);
        }
        const Result<> result = play(settings, connection, **adapters, clock, signals, *log);
        lpl_client_disconnect(connection.client(), LPL_REASON_QUIT);
        return result;
    });
    stop_or_exit(**adapters);
    return played;
}

} // namespace lpl
