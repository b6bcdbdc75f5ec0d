#pragma once

#include "physics/step_params.hpp"
#include "world/world.hpp"

namespace lpl {

/// Takes a chunk's active rows through the level, after free_step().
///
/// Most are driven bodies that walk on and meet no wall. All that meet_level() does for those is to find the
/// height of the floor, so here that is done for all of them together, and they never see the solver.
class LevelWalk {
public:
    void run(const World& world, Chunk& chunk, const StepParams& params);

    [[nodiscard]] size_t memory_bytes() const { return total_memory_bytes(others_, walkers_); }

private:
    static constexpr int grid_bits = 5;

    void mark_rotated(const World& world, const Chunk& chunk);

    /// A bit for each cell of a grid over the chunk in which a small body may have a rotated fixture near it.
    std::array<uint32_t, 1U << grid_bits> near_rotated_{};
    Scratch<uint32_t> others_;
    Scratch<uint32_t> walkers_;
};

} // namespace lpl
