#pragma once

#include "daemon/admin/bans.hpp"
#include "daemon/ctl/admin.hpp"
#include "daemon/run/plugin_runtime.hpp"
#include "daemon/run/reloader.hpp"
#include "daemon/run/tick_loop.hpp"
#include "daemon/telemetry/plugin_log.hpp"
#include "sim/simulation.hpp"

#include <list>

namespace lpl::test {

/// All that serve() puts together, but for its signals and sockets, and in virtual time. To destroy it is to
/// kill it.
class SimulatedDaemon final : private Clock {
public:
    /// `loaded` is what preflight() made of `source`. The references must outlive the daemon.
    SimulatedDaemon(SettingsSource source, LoadedSettings loaded, SimulatedClock& clock, Transport& transport,
                    Log& log);

    /// `watcher` becomes one of the simulation's systems. After an error the daemon is of no use.
    [[nodiscard]] Result<> start(System watcher);
    /// Sleeps until a tick is due, and runs it.
    void turn();
    /// As `lplserverd ctl`. Nothing where the answer has to wait for a tick.
    AdminAnswer ctl(std::vector<std::string> words);
    [[nodiscard]] Result<Report> reload();
    /// As on SIGTERM. It calls `meanwhile` whenever it has slept.
    [[nodiscard]] Result<> stop(std::function<void()> meanwhile);

    /// For so long from now, the store answers for no player who is out of memory.
    void stall_fetches(uint64_t duration_ns) { fetches_resume_ns_ = clock_.now_ns() + duration_ns; }
    [[nodiscard]] uint64_t stalled_fetches() const { return stalled_fetches_; }

    [[nodiscard]] const LoadedSettings& loaded() const { return loaded_; }
    [[nodiscard]] WorldSource& world() const { return *world_; }
    [[nodiscard]] Simulation& simulation() const { return *world_->engine().simulation; }
    [[nodiscard]] const MetricValues& metric_values() const { return loop_->metric_values(); }

private:
    [[nodiscard]] uint64_t now_ns() const override { return clock_.now_ns(); }
    [[nodiscard]] uint64_t unix_seconds() const override { return clock_.unix_seconds(); }
    void sleep_until(uint64_t deadline_ns) override;
    [[nodiscard]] Result<> start_server();
    void intercept_fetches();

    SettingsSource source_;
    LoadedSettings loaded_;
    SimulatedClock& clock_;
    Transport& transport_;
    Log& log_;
    std::function<void()> meanwhile_;
    uint64_t fetches_resume_ns_ = 0;
    uint64_t stalled_fetches_ = 0;

    PluginLog plugin_log_;
    WorkerPool workers_;
    std::unique_ptr<WorldSource> world_;
    std::unique_ptr<Server> server_;
    std::optional<PluginRuntime> plugins_;
    std::optional<TickLoop> loop_;
    Bans bans_;
    std::optional<Reloader> reloader_;
    std::optional<Admin> admin_;
    std::list<AdminRequest> waiting_;
};

} // namespace lpl::test
