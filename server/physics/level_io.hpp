#pragma once

// The stages of level_stages.hpp, on the world's columns.

#include "physics/stages/level_step.hpp"
#include "physics/stages/touch.hpp"
#include "world/world.hpp"

namespace lpl {

/// Whether the world has a level or a rotated fixture. If not, both stages below would leave every body as it
/// is.
[[nodiscard]] inline bool has_slanted_solids(const World& world) {
    return !world.level().empty() || !world.rotated().empty();
}

/// Takes an active row's free motion through the level. If that changes it, or the body stands on the level,
/// the next buffers get the LevelStep, with `needs_solver`. Otherwise they are left alone, and it returns
/// false.
bool move_through_level(const World& world, EntityRow entity, const StepParams& params);

/// Call once nothing else will move the body.
void settle_on_level(const World& world, EntityRow entity, SolverBody& body, const LevelStep& step,
                     const StepParams& params, TouchSet& touches);

} // namespace lpl
