#include "daemon/serve.hpp"

#include "daemon/admin.hpp"
#include "daemon/metrics_endpoint.hpp"
#include "daemon/pause_signals.hpp"
#include "daemon/plugin_runtime.hpp"
#include "daemon/stop_signals.hpp"
#include "daemon/tick_loop.hpp"
#include "jobs/worker_pool.hpp"
#include "plugin_host/plugins.hpp"
#include "store/folder.hpp"

#include <filesystem>
#include <sys/stat.h>

namespace lpl {
namespace {

void log_transport(Log& log, const Settings& settings, const OpenedTransport& opened) {
    for (const PassedOver& passed : opened.passed_over) {
        const std::string line =
            fmt::format("passed over the transport {}: {}", to_string(passed.kind), passed.hindrance.reason);
        if (passed.hindrance.not_set_up) {
            log.info("{}", line);
        } else {
            log.warning("{}", line);
        }
    }
    if (!opened.details.empty()) {
        log.info("{}: {}", opened.transport->name(), opened.details);
    }
    if (!settings.transport.xdp.interface.empty() &&
        opened.transport->name() != to_string(TransportKind::xdp) &&
        std::ranges::find(opened.passed_over, TransportKind::xdp, &PassedOver::kind) ==
            opened.passed_over.end()) {
        log.warning("net.xdp_interface has no effect (put xdp before {} in net.transports)",
                    opened.transport->name());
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

// A line now and then, and an end when the daemon is told to stop.
Progress progress_of_start(Log& log, const Clock& clock, const StopSignals& signals) {
    constexpr uint64_t interval_ns = 2 * ns_per_second;
    return [&, next_ns = clock.now_ns() + interval_ns](uint64_t done, uint64_t total) mutable -> Result<> {
        if (const auto signal = signals.take()) {
            return fail("stopped by {} while replaying; nothing is lost", *signal);
        }
        if (clock.now_ns() >= next_ns) {
            next_ns = clock.now_ns() + interval_ns;
            log.info("replaying: {} of {} ticks", done, total);
        }
        return {};
    };
}

// Null if none is asked for. The only missing folder that preflight() lets pass is a new world's.
Result<std::unique_ptr<AdminSocket>> open_admin_socket(const Settings& settings) {
    if (settings.admin_socket.empty()) {
        return nullptr;
    }
    std::error_code ignored;
    if (!std::filesystem::exists(std::filesystem::path(settings.admin_socket).parent_path(), ignored)) {
        if (const auto made = WorldFolder::claim(settings.storage.folder); !made) {
            return std::unexpected(made.error());
        }
    }
    return AdminSocket::open(settings.admin_socket);
}

struct Controls {
    const StopSignals& stops;
    const PauseSignals& pauses;
    /// May be null.
    AdminSocket* socket;
};

Result<> run_until_stopped(TickLoop& loop, Server& server, WorldSource& source, Controls controls,
                           const WorldSource::Host& host, uint64_t max_ticks) {
    const Readings& readings = loop.readings();
    const Admin admin(loop, source);
    const auto answer_requests = [&] {
        if (controls.socket != nullptr) {
            controls.socket->serve(host.clock.now_ns(),
                                   [&](AdminRequest& request) { return admin.answer(request); });
        }
    };
    while (readings.ticks < max_ticks && !source.ended()) {
        if (const auto signal = controls.stops.take()) {
            host.log.info("stopping on {}", *signal);
            break;
        }
        if (const std::optional<bool> paused = controls.pauses.take()) {
            loop.set_paused(*paused);
        }
        answer_requests();
        loop.advance();
    }
    source.settle(server);
    loop.finish();
    const Result<> finished = source.finish();
    // A recording that has failed to load leaves no state to speak of.
    if (source.ended().value_or(Result<>())) {
        answer_requests();
    }
    host.log.info("stopped after {} ticks; {} overran and {} were skipped", readings.ticks, readings.overruns,
                  readings.skipped_ticks);
    return then(finished, [&] { return source.ended().value_or(Result<>()); });
}

} // namespace

Result<> serve(const LoadedSettings& loaded, const ServeOptions& options,
               FunctionRef<OpenedSource(const WorldSource::Host&)> open) {
    const Settings& settings = loaded.settings;
    const StopSignals signals;
    const PauseSignals pauses;
    // A limit on the size of files is then a write that fails, like a full disk.
    (void)std::signal(SIGXFSZ, SIG_IGN);
    auto log = Log::open(settings.log);
    if (!log) {
        return std::unexpected(log.error());
    }
    const PluginLog plugin_log(*loaded.plugins, *log);
    // Before the world, so that a busy address is reported at once, and leaves a store as it was.
    const auto opened = open_transport(settings.transports, settings.listen, settings.transport);
    if (!opened) {
        return std::unexpected(opened.error());
    }
    Transport& transport = *opened->transport;
    const auto socket = open_admin_socket(settings);
    if (!socket) {
        return std::unexpected(socket.error());
    }
    std::optional<MetricsEndpoint> early_endpoint;
    if (settings.metrics_listen) {
        auto listening = MetricsEndpoint::open(*settings.metrics_listen);
        if (!listening) {
            return std::unexpected(listening.error());
        }
        early_endpoint.emplace(std::move(*listening));
    }

    WorkerPool workers(settings.threads);
    LinuxClock clock;
    const WorldSource::Host host{workers, clock, *log, progress_of_start(*log, clock, signals)};
    const OpenedSource source = open(host);
    if (!source) {
        return std::unexpected(source.error());
    }
    Simulation& simulation = *(*source)->engine().simulation;
    const auto server = Server::create(settings.server, clock, transport, simulation);
    if (!server) {
        return std::unexpected(server.error());
    }
    (*source)->attach(**server);
    const auto plugins = PluginRuntime::start(*loaded.plugins, settings, simulation, **server);
    if (!plugins) {
        return std::unexpected(plugins.error());
    }
    TickLoop loop(settings,
                  {clock, transport, simulation, **server, *log, loaded.plugins.get(), (*source)->recorder()},
                  options.status_line);

    // Declared here so that it stops before the loop goes.
    std::optional<MetricsEndpoint> endpoint = std::move(early_endpoint);
    if (endpoint) {
        endpoint->serve(loop.metrics());
    }

    log->info("lplserverd {}: {} with {} entities, at {} Hz on {} threads ({})", LPL_VERSION,
              (*source)->describe(),
              loop.readings().simulation.entities + loop.readings().simulation.paged_entities,
              settings.server.tick_rate, workers.worker_count(),
              settings.simulation.backend == BackendKind::scalar ? "scalar" : simd_target_name());
    log_gpu(*log, settings.simulation, simulation.backend());
    for (const EffectiveSetting& setting : loaded.effective) {
        log->debug("{} = {} ({})", setting.row->key, to_toml(setting.value), setting.where());
    }
    log_plugins(*log, settings, *loaded.plugins);
    log_transport(*log, settings, *opened);
    log_key(*log, settings);
    if (endpoint) {
        log->info("metrics at http://{}/metrics", to_string(endpoint->address()));
    }
    log->info("listening on {} with {}", to_string(transport.local_address()), transport.name());

    return run_until_stopped(loop, **server, **source, {signals, pauses, socket->get()}, host,
                             options.max_ticks);
}

} // namespace lpl
