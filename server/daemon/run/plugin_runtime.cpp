#include "daemon/run/plugin_runtime.hpp"

#include "daemon/output/console.hpp"
#include "daemon/run/tick_loop.hpp"
#include "plugin_host/adapter/daemon_adapters.hpp"
#include "plugin_host/plugins.hpp"
#include "sim/players/player_lookup.hpp"

namespace lpl {
namespace {

void read_load(const TickLoop& loop, Load& load) {
    const MetricValues& metric_values = loop.metric_values();
    load.figures = {};
    load.figures.sessions = metric_values.server.session.sessions;
    load.figures.entities = metric_values.simulation.entities;
    load.figures.overruns = metric_values.overruns;
    load.figures.paused = metric_values.paused;
    load.system_names.clear();
    for (const SystemMetricValues& system : metric_values.systems) {
        load.system_names.add(system.name);
    }
    std::fill_n(load.system_ms.resize(metric_values.systems.size()), metric_values.systems.size(), 0.0F);
    load.tick_ms.clear();
    TickSummary first;
    TickSummary last;
    loop.history().for_each_latest(Load::max_ticks, [&](const TickSummary& tick, std::span<const Run> runs) {
        first = load.tick_ms.empty() ? tick : first;
        last = tick;
        load.tick_ms.push_back(static_cast<float>(tick.work_ns) / ns_per_ms);
        for (size_t index = 0; index < runs.size(); ++index) {
            load.system_ms[index] += static_cast<float>(runs[index].duration_ns) / ns_per_ms;
        }
    });
    for (float& ms : load.system_ms) {
        ms /= static_cast<float>(std::max<size_t>(load.tick_ms.size(), 1));
    }
    if (const float seconds = static_cast<float>(last.start_ns - first.start_ns) / 1e9F; seconds > 0) {
        load.figures.sent_bytes_per_second = static_cast<float>(last.sent_bytes - first.sent_bytes) / seconds;
        load.figures.received_bytes_per_second =
            static_cast<float>(last.received_bytes - first.received_bytes) / seconds;
    }
}

} // namespace

Result<PluginRuntime> PluginRuntime::start(Plugins& plugins, const Settings& settings, Simulation& simulation,
                                           Server& server) {
    auto adapters = Adapters::start(plugins);
    if (!adapters) {
        return std::unexpected(adapters.error());
    }
    PluginRuntime runtime;
    runtime.adapters_ = std::move(*adapters);

    ServerHooks hooks;
    if (!runtime.adapters_->empty()) {
        runtime.feed_ = std::make_unique<DaemonAdapters>(
            *runtime.adapters_, plugins.declarations(), simulation, settings.server.replication.view_radius_m,
            settings.plugins.max_picture_entities);
        hooks.add_to_frame = [&feed = *runtime.feed_, &server](Frame& frame) {
            feed.add_to_frame(frame, [&](PlayerId player) { return server.look_up(player).allows_join(); });
        };
        hooks.after_tick = [&feed = *runtime.feed_] { feed.publish(); };
    }
    hooks.admit = std::bind_front(&Plugins::admit, &plugins);
    hooks.release = [&plugins, feed = runtime.feed_.get()](const Effect& effect,
                                                           std::span<const uint8_t> bytes) {
        plugins.release(effect, bytes);
        if (feed != nullptr) {
            feed->release(effect, bytes);
        }
    };
    server.set_hooks(std::move(hooks));
    return runtime;
}

void PluginRuntime::show_load_of(const TickLoop& loop) const {
    if (feed_) {
        feed_->set_gauge([&loop](Load& load) { read_load(loop, load); });
    }
}

PluginRuntime::PluginRuntime() = default;

PluginRuntime::PluginRuntime(PluginRuntime&&) noexcept = default;

PluginRuntime::~PluginRuntime() {
    if (adapters_) {
        stop_or_exit(*adapters_);
    }
}

void stop_or_exit(Adapters& adapters) {
    if (const Result<> stopped = adapters.stop(); !stopped) {
        std::_Exit(report(stopped.error()));
    }
}

} // namespace lpl
