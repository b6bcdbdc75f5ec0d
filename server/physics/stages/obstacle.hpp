#pragma once

// What an awake body does about a fixture or a sleeper. nvcc reads this header, so it stays C++20.

#include "physics/stages/relative_motion.hpp"
#include "physics/stages/solver_body.hpp"

namespace lpl {

/// Something that the solver cannot move in this tick. An obstacle never enters the iterations: it becomes a
/// wall of each body that comes near.
struct Obstacle {
    uint32_t centre[3];
    int32_t half_size[3];
    int32_t velocity[3];
    int32_t displacement[3];
    uint32_t traits;
    EntityId id;

    [[nodiscard]] LPL_HOST_DEVICE bool sleeps() const { return (traits & trait::fixture) == 0; }
};

/// The body for which obstacles are sought.
struct ObstacleQuery {
    Box swept_bounds;
    uint32_t layers;
    EntityId id;
};

/// Sets where the obstacle is and how it moves, and returns all that it covers in this tick. Its traits
/// must be set. `velocity()` is called only for a kinematic one.
template <class ReadVelocity>
[[gnu::always_inline]] LPL_HOST_DEVICE inline Box place_obstacle(Obstacle& obstacle, WideVec3 position,
                                                                 Vec3 half_size, ReadVelocity velocity,
                                                                 uint32_t tick_length) {
    const Box box = Box::around(position, half_size);
    LPL_UNROLL(3)
    for (int axis = 0; axis < 3; ++axis) {
        obstacle.centre[axis] = static_cast<uint32_t>(position[axis]);
        obstacle.half_size[axis] = half_size[axis].raw;
        obstacle.velocity[axis] = obstacle.displacement[axis] = 0;
    }
    if ((obstacle.traits & trait::kinematic) == 0) {
        return box;
    }
    const Vec3 speeds = velocity();
    for (int axis = 0; axis < 3; ++axis) {
        obstacle.velocity[axis] = speeds[axis].raw;
        obstacle.displacement[axis] = lpl_per_tick(speeds[axis].raw, tick_length);
    }
    return box.swept({obstacle.displacement[0], obstacle.displacement[1], obstacle.displacement[2]});
}

LPL_HOST_DEVICE inline RelativeMotion relative_motion(const SolverBody& body, const Obstacle& obstacle) {
    RelativeMotion relative;
    LPL_UNROLL(3)
    for (int axis = 0; axis < 3; ++axis) {
        relative.offset[axis] = static_cast<int32_t>(obstacle.centre[axis] - body.centre[axis]);
        relative.displacement[axis] = obstacle.displacement[axis] - body.axes[axis].displacement;
        relative.span[axis] = body.half_size[axis] + obstacle.half_size[axis];
    }
    relative.above_on_ties = obstacle.id > body.id;
    return relative;
}

/// Whether B starts the tick lying on A.
LPL_HOST_DEVICE inline bool rests_on(const RelativeMotion& relative) {
    return relative.b_is_above(axis_y) && abs32(relative.gap(axis_y)) <= skin && relative.gap(axis_x) < 0 &&
           relative.gap(axis_z) < 0;
}

struct ObstacleVerdict {
    /// The obstacle is a sleeper, and has been hit.
    bool wake;
    /// The obstacle is a sleeper that rests on the body, and must wake if the body moves.
    bool rests_on_body;
    /// The body's path misses a corner of it, so it is no wall. If the path changes, look again.
    bool grazed;
};

/// Adds a solid obstacle to the body's walls and supports. Call before meet_walls().
///
/// A sleeper that is hit stops the body's displacement but not its velocity. Both are awake in the next tick,
/// and the impact happens then, with all of its momentum. So a tick never has to search around what it wakes.
LPL_HOST_DEVICE inline ObstacleVerdict meet_obstacle(SolverBody& body, const Obstacle& obstacle,
                                                     const StepParams& params) {
    RelativeMotion relative = relative_motion(body, obstacle);
    // The controller has already carried a character and taken it around fixtures, by a path that need not be
    // straight. They only hem it in where the tick ends, so that nothing here departs from what its client
    // predicts.
    const bool steered_clear = (body.traits & trait::character) != 0 && !obstacle.sleeps();
    if (steered_clear) {
        for (int axis = 0; axis < 3; ++axis) {
            relative.offset[axis] += relative.displacement[axis];
            relative.displacement[axis] = 0;
        }
    }
    const int axis = contact_axis(relative);
    if (axis == no_axis) {
        return {false, false, true};
    }
    const int side = relative.b_is_above(axis) ? above : below;
    const int32_t outward = side == above ? 1 : -1;
    const bool is_floor = axis == axis_y && side == below;
    const int32_t gap = relative.gap(axis);
    // It is also the controller that takes a character out of a fixture.
    const int32_t room = steered_clear ? max32(gap, 0) + outward * body.axes[axis].displacement
                                       : gap + outward * obstacle.displacement[axis];

    ObstacleVerdict verdict{};
    bool firm = true;
    if (obstacle.sleeps()) {
        // Lying on a sleeper, or being set down gently, does not wake it.
        const int32_t gentle = is_floor ? params.sleep_speed + body.gravity_step : 0;
        const bool hit = relative.closing(axis) >= gap && outward * body.axes[axis].velocity > gentle;
        verdict.wake = hit || gap < -skin;
        verdict.rests_on_body = rests_on(relative);
        firm = is_floor && !verdict.wake;
    }
    add_wall(body.axes[axis].walls[side],
             {room, firm && !steered_clear ? outward * obstacle.velocity[axis] : yielding});

    const bool moves = (obstacle.velocity[0] | obstacle.velocity[1] | obstacle.velocity[2]) != 0;
    if (is_floor && steered_clear) {
        offer_support(body.support, {-room,
                                     motion::supported | (moves ? motion::carried : 0),
                                     obstacle.id,
                                     {0, body.free_velocity[axis_y], 0},
                                     0,
                                     0,
                                     trait::friction(obstacle.traits)});
    } else if (is_floor) {
        const uint32_t kind = (firm ? motion::supported : 0) |
                              ((obstacle.traits & trait::fixed) == 0 ? motion::on_body : 0) |
                              (moves ? motion::carried : 0);
        offer_support(body.support, {-room,
                                     kind,
                                     obstacle.id,
                                     {obstacle.velocity[0], obstacle.velocity[1], obstacle.velocity[2]},
                                     obstacle.displacement[axis_x],
                                     obstacle.displacement[axis_z],
                                     trait::friction(obstacle.traits)});
    } else if (moves && room < 0) {
        body.motion |= motion::carried;
    }
    return verdict;
}

/// meet_obstacle() for a static box that lies under all of the body's swept bounds, where the body is no
/// character.
[[gnu::always_inline]] LPL_HOST_DEVICE inline void meet_floor(SolverBody& body, const Obstacle& floor) {
    const int32_t room = static_cast<int32_t>(body.centre[axis_y] - floor.centre[axis_y]) -
                         body.half_size[axis_y] - floor.half_size[axis_y];
    add_wall(body.axes[axis_y].walls[below], {room, 0});
    offer_support(body.support,
                  {-room, motion::supported, floor.id, {0, 0, 0}, 0, 0, trait::friction(floor.traits)});
}

/// The part of its final displacement, in 2^-16, that the body can make before it would enter a static box
/// or a sleeper.
LPL_HOST_DEVICE inline int32_t free_part(const SolverBody& body, const Obstacle& obstacle) {
    const int32_t time = time_of_overlap(relative_motion(body, obstacle));
    // A box that the body starts in, or flush with, is a wall already.
    return time == 0 ? LPL_FIXED_ONE : time;
}

} // namespace lpl
