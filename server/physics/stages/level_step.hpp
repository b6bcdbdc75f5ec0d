#pragma once

// What the solver makes of a body's LevelStep. nvcc reads this header, so it stays C++20.

#include "physics/stages/solver_body.hpp"

namespace lpl {

/// Call after start_body(), with the step's flags.
LPL_HOST_DEVICE inline void take_level_step(SolverBody& body, uint32_t flags) {
    // The level has done all that it does to the velocity, so this support moves with the body, and only
    // keeps it from being pressed down.
    if ((flags & motion::on_level) != 0) {
        body.support = {body.axes[axis_y].displacement,
                        flags & (motion::on_level | motion::supported | motion::on_body | motion::carried),
                        EntityId::none,
                        {body.free_velocity[0], body.free_velocity[1], body.free_velocity[2]},
                        0,
                        0,
                        0};
    }
}

LPL_HOST_DEVICE inline bool was_diverted(const SolverBody& body, const LevelStep& step) {
    return ((body.axes[0].displacement ^ step.free.displacement[0]) |
            (body.axes[1].displacement ^ step.free.displacement[1]) |
            (body.axes[2].displacement ^ step.free.displacement[2])) != 0;
}

/// Whether meet_level_again() could do anything.
LPL_HOST_DEVICE inline bool needs_level_again(const SolverBody& body, const LevelStep& step) {
    return was_diverted(body, step) || (step.flags & level_flag::watched) != 0 ||
           (body.traits & trait::reports) != 0;
}

} // namespace lpl
