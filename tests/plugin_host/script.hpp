#pragma once

#include "plugin_host/abi.hpp"
#include "plugin_host/game/game.hpp"
#include "plugin_host/plugins.hpp"
#include "support/stage.hpp"

namespace lpl::test {

inline const lpl_host* const host = &host_table();

/// A plugin that a test writes in lambdas. It goes through the same table as any other.
struct Script {
    explicit Script(const char* own_name = "game", const char* own_needs = nullptr);
    Script(const Script&) = delete;
    ~Script();

    [[nodiscard]] lpl_plugin entry() const;

    // For `setup`.
    lpl_component_id component(const char* called, lpl_visibility visibility = LPL_SERVER_ONLY) const;
    lpl_field_id field(lpl_component_id of, const char* called, lpl_type type = LPL_TYPE_I32,
                       int64_t initial = 0, lpl_visibility visibility = LPL_SERVER_ONLY,
                       uint32_t dropped_bits = 0) const;
    /// Fills in the size and the function. There can be four.
    void system(lpl_system_def def, std::function<void(const lpl_batch*)> run = [](const lpl_batch*) {});
    lpl_timer_id timer(const char* called, std::function<void(lpl_actor, int64_t)> handler);

    const char* name;
    const char* needs;
    lpl_instance* self = nullptr;
    std::function<void()> setup;
    int teardowns = 0;

    // Those that are set before the setup returns become handlers.
    std::function<uint32_t(const lpl_grant*)> admit;
    std::function<void(lpl_actor, const lpl_player*)> leave;
    std::function<void(lpl_actor)> start, tick;
    std::function<void(lpl_actor, const lpl_player*, const lpl_grant*)> join, connect;
    std::function<void(lpl_actor, const lpl_player*, uint32_t)> input, disconnect;
    std::function<void(lpl_actor, const lpl_player*, const lpl_message*)> message;
    std::function<void(lpl_actor, const lpl_touch*)> contact, trigger;
    std::function<void(lpl_actor, uint64_t)> fall;
    std::function<void(lpl_actor, uint64_t, uint64_t)> crush;
    std::function<void(lpl_actor, const lpl_player*, const lpl_ride*)> lost_ride;
    std::function<void(lpl_adapter*)> adapter;

    std::vector<std::function<void(const lpl_batch*)>> systems;
    std::vector<std::function<void(lpl_actor, int64_t)>> timers;
};

/// What refuses the start, a line each. Empty if nothing does.
[[nodiscard]] std::string refusal(const Plugins::Loaded& loaded);
[[nodiscard]] Plugins::Loaded set_up(std::initializer_list<const Script*> given,
                                     const PluginSettings& settings = {});

[[nodiscard]] SimulationSettings small_world();
[[nodiscard]] SimulationSettings with_plugins(SimulationSettings settings, const Plugins& plugins);

/// A stage with plugins on it.
struct Play {
    explicit Play(Plugins::Loaded loaded, Scene scene = {},
                  const SimulationSettings& settings = small_world(), unsigned workers = 1,
                  bool check = false);

    /// Collects the effects too.
    void run(int ticks);
    /// Nothing if the entity is gone or lacks the component.
    [[nodiscard]] std::optional<int64_t> value(uint64_t id, std::string_view name) const;
    /// In the order of their ids.
    [[nodiscard]] std::vector<uint64_t> all_with(std::string_view name);

    std::unique_ptr<Plugins> plugins;
    Stage stage;
    std::unique_ptr<Game> game;
    std::vector<std::pair<Effect, std::string>> effects;
    std::string log;
};

[[nodiscard]] int64_t get(lpl_actor me, uint64_t entity, lpl_field_id field);
/// A 1 m cube on the ground there.
uint64_t spawn(lpl_actor me, double x, double z, uint32_t flags = 0);

} // namespace lpl::test
