#pragma once

#include "world/world.hpp"

namespace lpl {

/// One short move of a driven body in the background, among all that the solver would not move for it: the
/// level, the fixtures and the sleepers. Each worker has a BackgroundWalk of its own, so that the lists'
/// memory is reused.
class BackgroundWalk {
public:
    struct Outcome {
        WideVec3 position;
        /// The body's `motion`. It has `wants_solver` if the body has met what only the solver can deal with.
        uint32_t motion;
    };

    /// `from` takes the place of the body's position and motion. The move is along x and z.
    [[nodiscard]] Outcome run(const World& world, EntityView body, bool has_gravity, const Outcome& from,
                              int32_t by_x, int32_t by_z);

    [[nodiscard]] size_t memory_bytes() const { return total_memory_bytes(solids_, traits_, triggers_); }

private:
    /// Lists the solids and triggers around the place, relative to that place. False if the body is inside an
    /// upright solid, or carries a sleeper.
    [[nodiscard]] bool gather(const World& world, EntityView body, WideVec3 place, const Box& region);

    Scratch<lpl_solid> solids_;
    /// The traits of each of `solids_`.
    Scratch<uint32_t> traits_;
    Scratch<lpl_solid> triggers_;
};

} // namespace lpl
