#include "plugin_host/game/movement_runner.hpp"

#include "sdk/src/prediction/game_movement.h"

namespace lpl {

MovementRunner::MovementRunner(const Simulation& simulation, lpl_instance& plugin, lpl_movement_fn* function,
                               bool check)
    : simulation_(simulation), function_(function), routine_(plugin.name + ".movement", plugin, 0),
      check_(check) {}

lpl_character_step MovementRunner::run(lpl_controller& controller, const lpl_player_input& input,
                                       EntityId body, PlayerId player) {
    const lpl_movement_job job{function_, routine_.plugin.user, simulation_.tick(),
                               static_cast<uint64_t>(body), simulation_.world().settings().tick_rate_hz};
    const PluginCall running(routine_.site, {.tick = job.tick, .entity = body, .player = player});
    const char* mistake = nullptr;
    std::optional<lpl_controller> trial;
    if (check_) {
        trial = controller;
    }
    const lpl_character_step step = lpl_run_movement(&job, &controller, &input, &mistake);
    if (mistake != nullptr) {
        routine_.note_mistake("a call", mistake, {}, true);
    }
    if (trial) {
        static_assert(std::has_unique_object_representations_v<lpl_character_step>);
        // The first run may have gathered other fixtures into the same arrays.
        lpl_vicinity_regather(&trial->around);
        const lpl_character_step again = lpl_run_movement(&job, &*trial, &input, &mistake);
        if (std::memcmp(&step, &again, sizeof step) != 0) {
            report_difference(body);
        }
    }
    return step;
}

void MovementRunner::report_difference(EntityId body) {
    const std::lock_guard lock(mutex_);
    if (const std::pair where(simulation_.tick(), body); !fault_ || where < first_difference_) {
        first_difference_ = where;
        fault_ = Error{
            fmt::format("plugin '{}': '{}' is not deterministic: in tick {}, two runs from the same state "
                        "moved entity {} differently",
                        routine_.plugin.name, routine_.name, where.first, static_cast<uint64_t>(body))};
    }
}

} // namespace lpl
