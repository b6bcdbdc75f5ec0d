#pragma once

#include "daemon/config/settings.hpp"
#include "daemon/run/governor.hpp"
#include "daemon/run/tick_pacer.hpp"
#include "daemon/telemetry/metrics.hpp"
#include "daemon/telemetry/reporter.hpp"
#include "daemon/telemetry/tick_history.hpp"
#include "tick/server.hpp"

#include <memory>

namespace lpl {

class WorldSource;

/// Runs a server at its tick rate, and keeps its metric values. A steady tick allocates nothing here, and
/// waits for nothing but the clock.
class TickLoop {
public:
    /// All must outlive the loop.
    struct Parts {
        Clock& clock;
        Transport& transport;
        const Simulation& simulation;
        Server& server;
        Log& log;
        const Plugins* plugins = nullptr;
        const WorldSource* source = nullptr;
    };

    TickLoop(const Settings& settings, Parts parts, bool status_line);

    /// Sleeps until a tick is due and runs it. It may return early, having run none.
    void advance();
    /// See Server::set_paused(). The loop keeps its rate, since the sockets still need reading.
    void set_paused(bool paused);
    [[nodiscard]] bool paused() const { return parts_.server.paused(); }
    /// See Hold. The loop goes on as in a pause.
    [[nodiscard]] bool is_held() const { return metric_values_.server.hold != Hold::none; }
    /// Runs that many ticks at the usual rate, and pauses.
    void step(uint64_t ticks);
    [[nodiscard]] bool is_stepping() const { return steps_left_ != 0; }
    /// While draining, nobody new is admitted.
    void set_draining(bool draining);
    /// Puts in force the settings that are declared as live.
    void reconfigure(const Settings& settings);
    void count_reload(bool applied, uint64_t settings_awaiting_restart);
    [[nodiscard]] const Settings& settings() const { return settings_; }

    /// After the last tick: stops admitting players, and has /healthz and /readyz say that the daemon is
    /// stopping.
    void begin_stop();
    /// See Server::settle(). It runs the ticks that this takes, up to a limit, and records none of them.
    void settle();
    /// Goes on, paused, until the clients have their reliable messages or a second has passed.
    void linger();
    /// Tells the clients that the server is stopping, and logs what has yet to be summarised.
    void finish();

    [[nodiscard]] const MetricValues& metric_values() const { return metric_values_; }
    [[nodiscard]] const TickHistory& history() const { return history_; }
    /// The metrics must not be collected once the simulation is gone.
    [[nodiscard]] const std::shared_ptr<Metrics>& metrics() const { return metrics_; }

private:
    /// Call it before read_counters(), since it compares `now` with the previous tick's counters.
    void record_backend(const BackendStatus& now);
    void read_counters();
    /// After a step, once read_counters() has replaced a count of `before` offline players.
    void watch_offline_players(uint64_t before);
    /// Keeps pushing the transport's queued datagrams out, until none is left or the next tick is due.
    void push_output();
    void record_tick(TickSummary tick, uint64_t stopwatch_start_ns);
    /// While nobody is connected or watching and there is little to do, holds back a few ticks to run them
    /// together.
    void doze();
    void govern(uint64_t work_ns, uint64_t now_ns);
    void log_hold(uint64_t now_ns);
    /// Makes the server follow the settings, the draining and the shedding.
    void apply_policy();

    Parts parts_;
    Settings settings_;
    TickPacer pacer_;
    Governor governor_;
    TierRadii asked_radii_;
    uint64_t steps_left_ = 0;
    uint64_t busy_ns_ = parts_.clock.now_ns();
    uint64_t dozed_until_ns_ = 0;
    Hold logged_hold_ = Hold::none;
    uint64_t next_hold_line_ns_ = 0;
    MetricValues metric_values_;
    TickHistory history_;
    std::shared_ptr<Metrics> metrics_;
    Reporter reporter_;
};

} // namespace lpl
