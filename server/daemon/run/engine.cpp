#include "daemon/run/engine.hpp"

#include "core/check.hpp"
#include "core/parsing/text_file.hpp"
#include "daemon/run/preflight/preflight.hpp"
#include "plugin_host/game/game.hpp"
#include "plugin_host/library.hpp"
#include "plugin_host/plugins.hpp"
#include "sim/simulation.hpp"

#include <set>

namespace lpl {
namespace {

constexpr size_t max_plugin_bytes = size_t{1} << 30;

uint64_t build_of(const lpl_instance& plugin) {
    const std::string code = read_file(file_of(plugin.entry), max_plugin_bytes).value_or("");
    return checksum({reinterpret_cast<const uint8_t*>(code.data()), code.size()});
}

// The indices of the plugins that take part in the step, and of the plugins that those need.
std::set<uint32_t> game_plugins(const Plugins& plugins) {
    std::set<uint32_t> indices;
    for (size_t index = plugins.all().size(); index-- > 0;) {
        if (const lpl_instance& plugin = *plugins.all()[index];
            plugins.declarations().takes_part(plugin) || indices.contains(plugin.index)) {
            indices.insert(plugin.index);
            for (const lpl_instance* needed : plugin.needs) {
                indices.insert(needed->index);
            }
        }
    }
    return indices;
}

Result<PluginSettings> plugins_for(const PluginSettings& host, const Rules& rules,
                                   std::vector<GivenOption> recorded, bool with_adapters) {
    const auto is_recorded = [&](std::string_view key) {
        return std::ranges::any_of(rules.plugins,
                                   [&](const Rules::Plugin& plugin) { return is_under(key, plugin.name); });
    };
    PluginSettings settings = host;
    settings.apart = true;
    settings.load.clear();
    for (const Rules::Plugin& plugin : rules.plugins) {
        if (!name_fault(plugin.name).empty()) {
            return fail("its rules name a plugin '{}', which no plugin can be called", plugin.name);
        }
        settings.load.push_back(plugin.name);
    }
    for (const std::string& name_or_path : host.load) {
        const Result<lpl_plugin> entry = open_plugin(name_or_path);
        if (!entry) {
            return std::unexpected(entry.error());
        }
        if (const auto named = std::ranges::find(rules.plugins, entry->name, &Rules::Plugin::name);
            named != rules.plugins.end()) {
            settings.load[static_cast<size_t>(named - rules.plugins.begin())] = name_or_path;
        } else if (with_adapters) {
            settings.load.push_back(name_or_path);
        }
    }
    std::erase_if(settings.options,
                  [&](const GivenOption& option) { return !with_adapters || is_recorded(option.key); });
    for (GivenOption& option : recorded) {
        if (is_recorded(option.key)) {
            option.origin = "the recorded settings";
            settings.options.push_back(std::move(option));
        }
    }
    return settings;
}

// Describes the first line that is in only one of the two lists. Empty if there is none.
std::string first_unshared(const std::vector<std::string>& recorded,
                           const std::vector<std::string>& present) {
    for (const auto* side : {&recorded, &present}) {
        for (const std::string& line : *side) {
            if (std::ranges::count(recorded, line) != std::ranges::count(present, line)) {
                return fmt::format("only the {} ones have the {}", side == &recorded ? "recorded" : "loaded",
                                   line);
            }
        }
    }
    return "";
}

} // namespace

Engine::~Engine() = default;

Result<std::shared_ptr<Engine>> Engine::create(const LoadedSettings& loaded, Scene scene, WorkerPool& pool) {
    LPL_ASSERT(loaded.plugins != nullptr);
    auto engine = std::make_shared<Engine>();
    engine->plugins = loaded.plugins;
    return then(Simulation::create(loaded.settings.simulation, std::move(scene), pool),
                [&](std::unique_ptr<Simulation> simulation) {
                    engine->simulation = std::move(simulation);
                    return then(Game::install(*engine->plugins, *engine->simulation,
                                              loaded.settings.plugins.check_determinism),
                                [&](std::unique_ptr<Game> game) {
                                    engine->game = std::move(game);
                                    return engine;
                                });
                });
}

Result<Scene> take_scene(LoadedSettings& loaded) {
    return loaded.scene ? std::move(*std::exchange(loaded.scene, std::nullopt))
                        : make_scene(loaded.settings.simulation.scene);
}

Rules rules_of(const LoadedSettings& loaded) {
    LPL_ASSERT(loaded.plugins != nullptr);
    const SimulationSettings& simulation = loaded.settings.simulation;
    Rules rules{simulation_version, simulation.world.tick_rate_hz, LPL_VERSION};
    for (const EffectiveSetting& setting : loaded.effective) {
        if (setting.row->is_fixed_rule()) {
            rules.settings.push_back(fmt::format("{}={}", setting.row->key, to_toml(setting.value)));
        }
    }
    // The live settings come second, which is the order that saved worlds have.
    for (const Setting& row : setting_table()) {
        if (row.starting_value != nullptr) {
            rules.settings.push_back(fmt::format("{}={}", row.key, row.starting_value(loaded.settings)));
        }
    }
    for (const uint32_t index : game_plugins(*loaded.plugins)) {
        const lpl_instance& plugin = *loaded.plugins->all()[index];
        const std::vector<std::string> state = loaded.plugins->declarations().state_of(plugin);
        rules.plugins.push_back({plugin.name, build_of(plugin), !state.empty()});
        rules.schema.insert(rules.schema.end(), state.begin(), state.end());
        for (const Options::Effective& option : plugin.options.effective()) {
            rules.settings.push_back(
                fmt::format("plugins.{}.{}={}", plugin.name, option.key, value_to_toml(option)));
        }
    }
    rules.keys = simulation.game.keys;
    return rules;
}

Result<LoadedSettings> under_rules(const LoadedSettings& host, const Rules& rules, bool with_adapters) {
    if (rules.simulation_version != simulation_version) {
        return fail("lplserverd {} wrote it with simulation version {}, and this one has {}", rules.release,
                    rules.simulation_version, simulation_version);
    }
    SettingsResult recorded = read_settings({std::nullopt, rules.settings});
    if (!recorded) {
        return fail("its recorded settings are not this version's: {}", recorded.error().front().message);
    }
    Result<PluginSettings> plugins = plugins_for(
        host.settings.plugins, rules, std::move(recorded->settings.plugins.options), with_adapters);
    if (!plugins) {
        return std::unexpected(plugins.error());
    }
    LoadedSettings mixed{host.settings, host.effective, std::nullopt};
    for (size_t index = 0; index < mixed.effective.size(); ++index) {
        LPL_ASSERT(mixed.effective[index].row == recorded->effective[index].row);
        if (mixed.effective[index].row->is_fixed_rule()) {
            mixed.effective[index] = recorded->effective[index];
        }
    }
    Settings& settings = mixed.settings;
    const SimulationSettings& own = host.settings.simulation;
    settings.plugins = std::move(*plugins);
    settings.server.tick_rate = recorded->settings.server.tick_rate;
    settings.simulation = recorded->settings.simulation;
    settings.simulation.world.chunk_metres = own.world.chunk_metres;
    settings.simulation.backend = own.backend;
    settings.simulation.gpu = own.gpu;

    SettingsResult loaded = load_plugins(std::move(mixed));
    if (!loaded) {
        return fail("it needs its game: {}; name it with --config, or --set plugins.load=PATH",
                    loaded.error().front().message);
    }
    const Rules present = rules_of(*loaded);
    const auto names = [](const Rules& of) {
        std::vector<std::string> all(of.plugins.size());
        std::ranges::transform(of.plugins, all.begin(),
                               [](const Rules::Plugin& plugin) { return "game " + plugin.name; });
        return all;
    };
    for (const std::string& difference :
         {first_unshared(names(rules), names(present)), first_unshared(rules.schema, present.schema)}) {
        if (!difference.empty()) {
            return fail("the plugins are not those that wrote it: {}", difference);
        }
    }
    loaded->plugins->declarations().apply_to(loaded->settings.simulation, rules.keys);
    return std::move(*loaded);
}

SimulationMaker recorded_simulations(const LoadedSettings& host, WorkerPool& pool) {
    return [&host, &pool](const Rules& rules) {
        return then(under_rules(host, rules, false), [&](const LoadedSettings& loaded) {
            return then(Engine::create(loaded, {}, pool), simulation_of);
        });
    };
}

} // namespace lpl
