#include "daemon/serve.hpp"

#include "daemon/metrics_endpoint.hpp"
#include "daemon/pause_signals.hpp"
#include "daemon/plugin_runtime.hpp"
#include "daemon/stop_signals.hpp"
#include "daemon/tick_loop.hpp"
#include "jobs/worker_pool.hpp"
#include "plugin_host/plugins.hpp"

#include <sys/stat.h>

namespace lpl {
namespace {

void log_transport(Log& log, const OpenedTransport& opened) {
    for (const PassedOver& passed : opened.passed_over) {
        log.warning("passed over the transport {}: {}", to_string(passed.kind), passed.reason);
    }
    for (const std::string& warning : opened.warnings) {
        log.warning("{}", warning);
    }
}

void log_gpu(Log& log, const SimulationSettings& settings, const BackendStatus& status) {
    if (!status.why_no_device.empty()) {
        log.info("physics runs on the CPU, with no GPU to turn to: {}", status.why_no_device);
    } else if (settings.backend == BackendKind::automatic) {
        log.info("physics runs on {} from {} awake bodies", status.device, settings.gpu.min_bodies);
    } else if (!status.device.empty()) {
        log.info("physics runs on {}, as {}", status.device, to_string(status.running));
    }
}

void log_key(Log& log, const Settings& settings) {
    struct stat status{};
    if (settings.server.session.key == development_key()) {
        log.warning("using the development key, for which anyone can mint tokens (see auth.key_file)");
    } else if (stat(settings.key_file.c_str(), &status) == 0 && (status.st_mode & S_IROTH) != 0) {
        log.warning("every user of this host can read the key in '{}' (chmod 600 it)", settings.key_file);
    }
}

void log_plugins(Log& log, const Settings& settings, const Plugins& plugins) {
    for (const auto& plugin : plugins.all()) {
        log.info("loaded the plugin {}", plugin->name);
    }
    if (settings.plugins.check_determinism) {
        log.warning("plugins.check_determinism runs the plugins twice in each tick");
    }
}

void run_until_stopped(TickLoop& loop, const StopSignals& signals, const PauseSignals& pauses,
                       const PluginRuntime& plugins, Log& log, uint64_t max_ticks) {
    const Readings& readings = loop.readings();
    while (readings.ticks < max_ticks && !plugins.fault()) {
        if (const auto signal = signals.take()) {
            log.info("stopping on {}", *signal);
            break;
        }
        if (const std::optional<bool> paused = pauses.take()) {
            loop.set_paused(*paused);
        }
        loop.advance();
    }
    loop.finish();
    log.info("stopped after {} ticks; {} overran and {} were skipped", readings.ticks, readings.overruns,
             readings.skipped_ticks);
}

} // namespace

Result<> serve(LoadedSettings loaded, uint64_t max_ticks, bool status_line) {
    const Settings& settings = loaded.settings;
    const StopSignals signals;
    const PauseSignals pauses;
    auto log = Log::open(settings.log);
    if (!log) {
        return std::unexpected(log.error());
    }
    const PluginLog plugin_log(*loaded.plugins, *log);
    // Before the world, so that a busy port is reported at once.
    const auto opened = open_transport(settings.transports, settings.listen, settings.transport);
    if (!opened) {
        return std::unexpected(opened.error());
    }
    Transport& transport = *opened->transport;

    WorkerPool workers(settings.threads);
    const auto simulation = loaded.scene
                                ? Simulation::create(settings.simulation, std::move(*loaded.scene), workers)
                                : Simulation::create(settings.simulation, workers);
    if (!simulation) {
        return std::unexpected(simulation.error());
    }
    LinuxClock clock;
    const auto server = Server::create(settings.server, clock, transport, **simulation);
    if (!server) {
        return std::unexpected(server.error());
    }
    const auto plugins = PluginRuntime::start(*loaded.plugins, settings, **simulation, **server);
    if (!plugins) {
        return std::unexpected(plugins.error());
    }
    TickLoop loop(settings, {clock, transport, **simulation, **server, *log, loaded.plugins.get()},
                  status_line);

    std::optional<MetricsEndpoint> endpoint;
    if (settings.metrics_listen) {
        auto listening = MetricsEndpoint::open(*settings.metrics_listen, loop.metrics());
        if (!listening) {
            return std::unexpected(listening.error());
        }
        endpoint.emplace(std::move(*listening));
    }

    log->info("lplserverd {}: scene {} with {} entities, at {} Hz on {} threads ({})", LPL_VERSION,
              settings.simulation.scene.name, loop.readings().simulation.entities, settings.server.tick_rate,
              workers.worker_count(),
              settings.simulation.backend == BackendKind::scalar ? "scalar" : simd_target_name());
    log_gpu(*log, settings.simulation, (*simulation)->backend());
    for (const EffectiveSetting& setting : loaded.effective) {
        log->debug("{} = {} ({})", setting.row->key, to_toml(setting.value), setting.where());
    }
    log_plugins(*log, settings, *loaded.plugins);
    log_transport(*log, *opened);
    log_key(*log, settings);
    if (endpoint) {
        log->info("metrics at http://{}/metrics", to_string(endpoint->address()));
    }
    log->info("listening on {} with {}", to_string(transport.local_address()), transport.name());

    run_until_stopped(loop, signals, pauses, *plugins, *log, max_ticks);
    return plugins->fault() ? std::unexpected(*plugins->fault()) : Result<>();
}

} // namespace lpl
