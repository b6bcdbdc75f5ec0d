#pragma once

// How a body moves when nothing but the ground is in its way. nvcc reads this header, so it stays C++20.

#include "core/ids.hpp"
#include "physics/stages/step_params.hpp"
#include "world/chunks/traits.hpp"

namespace lpl {

LPL_HOST_DEVICE constexpr int32_t min32(int32_t a, int32_t b) {
    return a < b ? a : b;
}

LPL_HOST_DEVICE constexpr int32_t max32(int32_t a, int32_t b) {
    return a > b ? a : b;
}

LPL_HOST_DEVICE constexpr int32_t clamp32(int32_t value, int32_t low, int32_t high) {
    return min32(max32(value, low), high);
}

LPL_HOST_DEVICE constexpr int32_t abs32(int32_t value) {
    return value < 0 ? -value : value;
}

/// A body at the start of a tick, as raw Q16.16.
struct BodyState {
    WideVec3 position;
    int32_t half_size[3];
    int32_t velocity[3];
    /// A character's displacement, as its controller chose it, or else the drive on x and z.
    int32_t steering[3];
    int32_t force[3];
    /// As column::damping and column::extra_gravity.
    int32_t damping;
    int32_t extra_gravity;
    int32_t mass;
    uint32_t traits;
    uint32_t motion;
    uint32_t layers;
    EntityId id;
};

struct FreeMotion {
    int32_t velocity[3];
    /// How far it moves in this tick.
    int32_t displacement[3];
};

/// Flags of a LevelStep, besides those of `motion`.
namespace level_flag {
/// The level or a rotated fixture has changed the body's motion.
inline constexpr uint32_t deflected = 1U << 29;
/// A rotated fixture near the body is a trigger, or reports its contacts.
inline constexpr uint32_t watched = 1U << 30;
/// With any of these, the motion is not integrate()'s.
inline constexpr uint32_t any = deflected | watched | motion::on_level;
} // namespace level_flag

/// The free motion that the level and the rotated fixtures leave a body. See level_stages.hpp.
struct LevelStep {
    FreeMotion free;
    uint32_t flags;
};

/// The displacement on y at which the body stands on the ground plane.
LPL_HOST_DEVICE inline int32_t to_ground(const BodyState& body, const StepParams& params) {
    return params.ground + body.half_size[axis_y] - static_cast<int32_t>(body.position.y);
}

/// Rounds the loss up, so that every velocity reaches zero, and alike in both directions.
LPL_HOST_DEVICE inline int32_t damp(int32_t velocity, uint32_t loss) {
    const auto lost =
        static_cast<int32_t>((uint64_t{static_cast<uint32_t>(abs32(velocity))} * loss + UINT32_MAX) >> 32);
    return velocity < 0 ? velocity + lost : velocity - lost;
}

/// What a tick adds to the body's downward speed, unless it is weightless.
LPL_HOST_DEVICE inline int32_t gravity_step_of(const BodyState& body, const StepParams& params) {
    return body.extra_gravity == 0
               ? params.gravity_step
               : params.gravity_step + lpl_fixed_mul(params.gravity_step, body.extra_gravity);
}

/// Semi-implicit Euler. The ground ends the displacement; what it does to the velocity is the solver's
/// business.
[[gnu::always_inline]] LPL_HOST_DEVICE inline FreeMotion integrate(const BodyState& body,
                                                                   const StepParams& params) {
    FreeMotion free;
    const bool pushed = (body.force[0] | body.force[1] | body.force[2]) != 0;
    const uint32_t loss =
        body.damping == 0 ? params.damping_loss : damping_loss(body.damping, params.tick_rate_hz);
    const bool character = (body.traits & trait::character) != 0;
    LPL_UNROLL(3)
    for (int axis = 0; axis < 3; ++axis) {
        int32_t velocity = body.velocity[axis];
        if (pushed) [[unlikely]] {
            velocity = clamp32(velocity + lpl_per_tick(body.force[axis], params.tick_length),
                               -limits::max_speed, limits::max_speed);
        }
        if (character) [[unlikely]] {
            free.velocity[axis] = velocity;
            free.displacement[axis] = body.steering[axis];
            continue;
        }
        if (axis == axis_y) {
            velocity -= (body.traits & trait::weightless) == 0 ? gravity_step_of(body, params) : 0;
            velocity = max32(damp(velocity, loss), -limits::max_speed);
        } else if ((body.traits & trait::driven) != 0) {
            velocity = body.steering[axis];
        } else if (velocity != 0) {
            velocity = damp(velocity, loss);
        }
        free.velocity[axis] = velocity;
        free.displacement[axis] = velocity == 0 ? 0 : lpl_per_tick(velocity, params.tick_length);
    }
    free.displacement[axis_y] = max32(free.displacement[axis_y], to_ground(body, params));
    return free;
}

/// Whether one tick's weight makes a body that was not falling fast enough to bounce, as long ticks and
/// strong gravity do. The body must not bounce on y then, or it would never come to rest.
LPL_HOST_DEVICE inline bool is_pressed_down(const BodyState& body, int32_t free_velocity_y) {
    return body.velocity[axis_y] - free_velocity_y > bounce_speed && free_velocity_y < 0 &&
           (body.velocity[axis_y] >= 0 || (body.motion & motion::supported) != 0);
}

LPL_HOST_DEVICE inline int32_t margin_of(const int32_t half_size[3], uint32_t motion_state,
                                         const StepParams& params) {
    const int32_t thinnest = min32(half_size[0], min32(half_size[1], half_size[2]));
    return (motion_state & motion::carried) != 0 ? params.carried_margin
                                                 : min32(normal_margin, thinnest >> 1);
}

/// The body's swept bounds: all that it can touch in this tick. The solver never lets it out of this box.
LPL_HOST_DEVICE inline Box swept_bounds_of(const BodyState& body, const FreeMotion& free,
                                           const StepParams& params) {
    const Vec3 half{{body.half_size[0]}, {body.half_size[1]}, {body.half_size[2]}};
    return Box::around(body.position, half)
        .swept({free.displacement[0], free.displacement[1], free.displacement[2]})
        .grown(margin_of(body.half_size, body.motion, params));
}

} // namespace lpl
