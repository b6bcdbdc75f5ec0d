#pragma once

#include "daemon/config/settings_reader.hpp"
#include "store/replay/replayer.hpp"

namespace lpl {

class Game;

/// A simulation with its game in it.
struct Engine {
    /// The settings' plugins must have been loaded.
    [[nodiscard]] static Result<std::shared_ptr<Engine>> create(const LoadedSettings& loaded, Scene scene,
                                                                WorkerPool& pool);
    ~Engine();

    std::shared_ptr<Plugins> plugins;
    std::unique_ptr<Simulation> simulation;
    std::unique_ptr<Game> game;
};

/// The pointer that it gives keeps the whole engine alive, the game and the plugins included.
[[nodiscard]] inline std::shared_ptr<Simulation> simulation_of(const std::shared_ptr<Engine>& engine) {
    return {engine, engine->simulation.get()};
}

/// The scene that was read from a file, which only the first call gets, or else the built-in one.
[[nodiscard]] Result<Scene> take_scene(LoadedSettings& loaded);

/// What a store must record of these settings, whose plugins must have been loaded.
[[nodiscard]] Rules rules_of(const LoadedSettings& loaded);

/// The host's settings, with recorded rules in place of its own and their plugins loaded anew. Those are
/// found by name, or among the host's `plugins.load`: a recording can name no file. The host's other plugins
/// are loaded only `with_adapters`.
[[nodiscard]] Result<LoadedSettings> under_rules(const LoadedSettings& host, const Rules& rules,
                                                 bool with_adapters);

/// Makes simulations under recorded rules, for replays. `host` and `pool` must outlive the result.
[[nodiscard]] SimulationMaker recorded_simulations(const LoadedSettings& host, WorkerPool& pool);

} // namespace lpl
