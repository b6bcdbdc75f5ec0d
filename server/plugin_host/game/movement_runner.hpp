#pragma once

#include "plugin_host/game/call.hpp"

#include <mutex>

namespace lpl {

/// Runs a game's movement function for the simulation's Steering, on any worker.
class MovementRunner {
public:
    /// With `check`, the function runs twice for each body, and must give the same step.
    MovementRunner(const Simulation& simulation, lpl_instance& plugin, lpl_movement_fn* function, bool check);

    [[nodiscard]] lpl_character_step run(lpl_controller& controller, const lpl_player_input& input,
                                         EntityId body, PlayerId player);
    /// Names the first body, by tick and id, that the check failed for. Call it between steps.
    [[nodiscard]] const std::optional<Error>& fault() const { return fault_; }

private:
    void report_difference(EntityId body);

    const Simulation& simulation_;
    lpl_movement_fn* function_;
    Routine routine_;
    bool check_;
    std::mutex mutex_;
    std::pair<Tick, EntityId> first_difference_{};
    std::optional<Error> fault_;
};

} // namespace lpl
