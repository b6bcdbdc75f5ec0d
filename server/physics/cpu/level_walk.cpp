#include "physics/cpu/level_walk.hpp"

#include "physics/body_io.hpp"
#include "physics/level_io.hpp"
#include "proto/walk.h"
#include "world/listed_box.hpp"

namespace lpl {
namespace {

// A body counts as small if surroundings_of() it ends within this of its centre.
constexpr int32_t small_surroundings = metres(2);

} // namespace

void LevelWalk::mark_rotated(const World& world, const Chunk& chunk) {
    near_rotated_ = {};
    const int shift = world.chunk_shift() - grid_bits;
    const int64_t last = (int64_t{1} << world.chunk_shift()) - 1;
    const Box square{chunk.origin() + WideVec3{0, INT32_MIN, 0},
                     chunk.origin() + WideVec3{last, INT32_MAX, last}};
    world.rotated().for_each_near(square.grown(small_surroundings), [&](uint32_t slot) {
        const Box box = listed_box(world.at(slot), world.tick_length()).grown(small_surroundings);
        if (box.meets(square)) {
            const WideVec3 low = square.nearest_to(box.min) - chunk.origin();
            const WideVec3 high = square.nearest_to(box.max) - chunk.origin();
            for (int64_t z = low.z >> shift; z <= high.z >> shift; ++z) {
                near_rotated_[static_cast<size_t>(z)] |=
                    (UINT32_MAX >> (31 - (high.x >> shift))) & (UINT32_MAX << (low.x >> shift));
            }
        }
    });
}

void LevelWalk::run(const World& world, Chunk& chunk, const StepParams& params) {
    const uint32_t count = chunk.end(Partition::active);
    const bool any_rotated = !world.rotated().empty();
    if (any_rotated) {
        mark_rotated(world, chunk);
    }
    const int32_t* const from[3] = {chunk[column::position[0]], chunk[column::position[1]],
                                    chunk[column::position[2]]};
    int32_t* const to[3] = {chunk.next(column::position[0]), chunk.next(column::position[1]),
                            chunk.next(column::position[2])};
    const int32_t* const half[3] = {chunk[column::half_size[0]], chunk[column::half_size[1]],
                                    chunk[column::half_size[2]]};
    const int32_t* const velocity_y = chunk[column::velocity[1]];
    int32_t* const next_velocity_y = chunk.next(column::velocity[1]);
    const uint32_t* const traits = chunk[column::traits];
    const uint32_t* const state = chunk[column::motion];
    uint32_t* const next_state = chunk.next(column::motion);
    const int shift = world.chunk_shift() - grid_bits;
    const lpl_gait gait{LPL_DEFAULT_STEP_HEIGHT, LPL_DEFAULT_MAX_SLOPE};
    for (uint32_t row = 0; row < count; ++row) {
        const int32_t at[3] = {to[0][row] - from[0][row], 0, to[2][row] - from[2][row]};
        const int32_t extent = max32(half[0][row], half[2][row]) + abs32(at[0]) +
                               abs32(to[1][row] - from[1][row]) + abs32(at[2]) + LPL_FIXED_ONE;
        const bool clear =
            !any_rotated ||
            (extent <= small_surroundings &&
             (near_rotated_[static_cast<size_t>(from[2][row] >> shift)] >> (from[0][row] >> shift) & 1) == 0);
        if (clear && world.level().empty()) {
            continue;
        }
        const lpl_mover mover{
            {chunk.origin().x + from[0][row], from[1][row], chunk.origin().z + from[2][row]},
            {half[0][row], half[1][row], half[2][row]},
            params.ground + half[1][row] - from[1][row],
            &world.level().table(),
            nullptr,
            0};
        if (clear && (traits[row] & trait::driven) != 0 && (state[row] & motion::on_level) != 0 &&
            velocity_y[row] <= 0 && (next_state[row] & needs_solver) == 0 &&
            lpl_is_short(mover.half_size, at[0], at[2])) {
            const int32_t height =
                lpl_floor_height(&mover, at, lpl_floor_range(half[1][row], &gait), gait.max_slope);
            if (height != LPL_NO_FLOOR && from[1][row] + height < limits::top) {
                to[1][row] = from[1][row] + height;
                next_velocity_y[row] = 0;
                next_state[row] = motion::on_level | motion::supported;
                continue;
            }
        }
        move_through_level(world, {&chunk, row}, params);
    }
}

} // namespace lpl
