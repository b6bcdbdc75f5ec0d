// `render` holds a world still, and runs a view's plugin on it with the setting `out`.

#include "daemon/cli/commands.hpp"

#include "daemon/cli/progress_line.hpp"
#include "daemon/output/console.hpp"
#include "daemon/run/engine.hpp"
#include "daemon/run/preflight/preflight.hpp"
#include "daemon/run/sources/history.hpp"
#include "jobs/worker_pool.hpp"
#include "plugin_host/adapter/daemon_adapters.hpp"
#include "plugin_host/library.hpp"
#include "plugin_host/plugins.hpp"

namespace lpl {
namespace {

constexpr uint32_t least_picture_entities = 262'144;

std::string_view plugin_for(const RenderCommand& command) {
    return command.renderer == "vulkan" ? "vulkan" : "spectator";
}

SettingsResult settings_for(const RenderCommand& command) {
    const std::string plugin(plugin_for(command));
    SettingsSource source = command.settings;
    const auto set = [&](std::string_view key, std::string_view value) {
        source.overrides.push_back(fmt::format("plugins.{}.{}={}", plugin, key, value));
    };
    source.overrides.emplace_back("storage.dir=\"\"");
    if (command.path || command.scene) {
        source.overrides.push_back("world.scene=" + to_toml(command.scene.value_or("empty")));
    }
    if (command.bodies) {
        source.overrides.push_back(fmt::format("world.bodies={}", *command.bodies));
    }
    set("out", to_toml(*command.out));
    set("out_seconds", "0");
    if (plugin == "spectator") {
        set("ray_traced", command.renderer == "raytraced" ? "true" : "false");
    }
    for (const auto& [key, value] : command.view) {
        set(key, value);
    }
    return then(read_settings(source), [&](LoadedSettings loaded) -> SettingsResult {
        std::vector<std::string>& load = loaded.settings.plugins.load;
        if (std::ranges::none_of(load, [&](const std::string& name_or_path) {
                const Result<lpl_plugin> entry = open_plugin(name_or_path);
                return entry && entry->name == plugin;
            })) {
            if (!std::ranges::binary_search(installed_plugins(), plugin)) {
                return std::unexpected(
                    std::vector{from_program({fmt::format("rendering needs the plugin '{}' (install "
                                                          "lplserverd-adapters, or build with its libraries)",
                                                          plugin)})});
            }
            load.push_back(plugin);
        }
        return then(load_plugins(std::move(loaded)), load_scene);
    });
}

using MadeEngine = Result<std::shared_ptr<Engine>>;

MadeEngine step_scene(LoadedSettings& loaded, Tick tick, WorkerPool& pool, const Progress& progress) {
    MadeEngine engine =
        then(take_scene(loaded), [&](Scene scene) { return Engine::create(loaded, std::move(scene), pool); });
    for (const Frame frame; engine && (*engine)->simulation->tick() < tick;) {
        (*engine)->simulation->step(frame);
        if (const Result<> going = progress((*engine)->simulation->tick(), tick); !going) {
            return std::unexpected(going.error());
        }
    }
    return engine;
}

MadeEngine replay_to(const History& history, const LoadedSettings& host, WorkerPool& pool,
                     const Progress& progress) {
    std::shared_ptr<Engine> engine;
    Replayer replayer(*history.store, history.extent, [&](const Rules& rules) {
        return then(then(under_rules(host, rules, true),
                         [&](const LoadedSettings& loaded) { return Engine::create(loaded, {}, pool); }),
                    [&](std::shared_ptr<Engine> made) { return simulation_of(engine = std::move(made)); });
    });
    return then(replayer.seek(history.last, progress), [&] { return engine; });
}

Result<> show(const Engine& engine, const Settings& settings, std::string_view plugin) {
    const StopSignals signals;
    // Only warnings are printed here. An error also makes the adapter quit, and is reported below.
    engine.plugins->set_log([](lpl_log_level level, std::string_view name, std::string_view text) {
        if (level == LPL_LOG_WARNING) {
            print_error(fmt::format("lplserverd: {}: {}", name, text));
        }
    });
    return then(Adapters::start(*engine.plugins, plugin), [&](const std::unique_ptr<Adapters>& adapters) {
        DaemonAdapters feed(*adapters, engine.plugins->declarations(), *engine.simulation,
                            settings.server.replication.view_radius_m,
                            std::max(settings.plugins.max_picture_entities, least_picture_entities));
        while (!adapters->finished()) {
            if (const auto signal = signals.take()) {
                // A ray tracer may be a long way from its end, and there is nothing to tidy up.
                std::_Exit(report(Error{fmt::format("stopped by {}", *signal)}));
            }
            feed.publish();
            std::this_thread::sleep_for(std::chrono::milliseconds(2));
        }
        return adapters->verdict().value_or(Result<>());
    });
}

} // namespace

int run(const RenderCommand& command) {
    SettingsResult loaded = settings_for(command);
    if (!loaded) {
        return report(loaded.error());
    }
    const Result<> shown = [&] {
        ProgressLine line("simulating");
        WorkerPool pool(loaded->settings.threads);
        const MadeEngine engine =
            command.path ? then(open_history(*command.path, {.from = command.tick, .to = command.tick}),
                                [&](const History& history) {
                                    return replay_to(history, *loaded, pool, line.progress());
                                })
                         : step_scene(*loaded, command.tick.value_or(1), pool, line.progress());
        return then(engine, [&](const std::shared_ptr<Engine>& made) {
            return show(*made, loaded->settings, plugin_for(command));
        });
    }();
    return exit_status(shown);
}

} // namespace lpl
