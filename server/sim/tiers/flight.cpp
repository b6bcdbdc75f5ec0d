#include "sim/tiers/flight.hpp"

#include "world/body.hpp"
#include "world/query/placement.hpp"

#include <cstdlib>

namespace lpl {
namespace {

constexpr int32_t still_speed = (0.01_fx).raw;

// How far over its floor a scene may put a body that is to count as standing.
constexpr int32_t standing_gap = 2 * skin;
constexpr int32_t walking_gap = (0.05_fx).raw;

int32_t fastest_axis(Vec3 velocity) {
    return std::max({std::abs(velocity.x.raw), std::abs(velocity.y.raw), std::abs(velocity.z.raw)});
}

bool has_floor(const World& world, EntityView body, int32_t gap) {
    return is_obstructed(world, body.position() - WideVec3{0, gap, 0},
                         body.half_size() - Vec3{{skin}, {}, {skin}}, body[column::layers]);
}

} // namespace

bool Flight::has_gravity(EntityView body) const {
    return physics_.gravity != 0_fx && (body[column::traits] & trait::weightless) == 0;
}

bool Flight::has_damping(EntityView body) const {
    const Fixed32 own = damping_of(body);
    return (own != 0_fx ? own : physics_.damping) != 1_fx;
}

bool Flight::needs_solver(EntityView body, Tier cell, Tick tick) const {
    const uint32_t traits = body[column::traits];
    const uint32_t state = body[column::motion];
    if ((traits & trait::character) != 0 || (state & motion::asleep) != 0) {
        return false;
    }
    bool is_endless = !has_gravity(body) && !has_damping(body) && body.velocity() != Vec3{};
    if ((traits & trait::driven) != 0) {
        const int32_t climb = body[column::velocity[axis_y]];
        if ((state & (motion::wants_solver | motion::on_body | motion::carried)) != 0) {
            return true;
        }
        if (has_gravity(body)) {
            return (state & motion::supported) == 0 || climb > 0;
        }
        // Only from the active tier, since no review follows when a system steers a body of another.
        const bool is_missile =
            (traits & (trait::background | trait::hibernated)) == 0 &&
            std::max(std::abs(body[column::drive_x]), std::abs(body[column::drive_z])) >= missile_speed;
        if (!is_missile && climb == 0) {
            return false;
        }
        is_endless |= is_missile;
    }
    // A body that the scene set drifting was never shot, and so gets no time to fly on.
    const Tick spawned = World::spawn_tick(body[column::id]);
    return !is_endless || cell != Tier::hibernated ||
           (spawned != 0 && tick - spawned < Tick{endless_seconds} * tick_rate_hz_);
}

bool Flight::should_park(EntityView body) const {
    const uint32_t traits = body[column::traits];
    const uint32_t state = body[column::motion];
    const bool never_sleeps =
        (traits & trait::sleepless) != 0 || physics_.sleep_ticks == 0 || physics_.sleep_speed == 0_fx;
    // A body that has just been woken is not yet active, and has still to feel what woke it.
    return never_sleeps && (traits & (trait::steered | trait::background | trait::hibernated)) == 0 &&
           (state & motion::asleep) == 0 && ((state & motion::supported) != 0 || !has_gravity(body)) &&
           fastest_axis(body.velocity()) < still_speed;
}

void Flight::find_footing(const World& world, EntityRow body) const {
    if ((body[column::traits] & trait::driven) != 0) {
        if (has_gravity(body) && has_floor(world, body, walking_gap)) {
            body[column::motion] = motion::supported;
        }
    } else if ((body[column::traits] & trait::character) == 0 && body.velocity() == Vec3{} &&
               (!has_gravity(body) || has_floor(world, body, standing_gap))) {
        park(body);
    }
}

void park(EntityRow body) {
    body[column::motion] = motion::asleep | motion::wants_solver;
    body.chunk->set_vector(column::velocity, body.row, {});
}

} // namespace lpl
