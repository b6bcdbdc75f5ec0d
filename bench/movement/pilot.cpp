#include "movement/pilot.hpp"

#include "lpl/prediction.h"

namespace lpl::bench {

void Pilot::tick() {
    const EntityId steered{movement().entity};
    const WideVec3 before = body().position();
    client.input = input;
    rig.run(1);
    const EntityView after = rig[steered];
    // Nothing in the town removes a body, and the connection is never so poor that it ends.
    LPL_CHECK(after && body());
    const WideVec3 way = after.position() - before;
    seen.top_speed =
        std::max(seen.top_speed, std::hypot(to_double(way.x), to_double(way.z)) * testing::tick_rate);
    seen.lowest = std::min(seen.lowest, feet());
    seen.highest = std::max(seen.highest, feet());
}

void Pilot::wait(double seconds) {
    for (long left = std::lround(seconds * testing::tick_rate); left > 0 && failure_.empty(); --left) {
        tick();
    }
}

void Pilot::until(std::string_view goal, FunctionRef<bool()> done) {
    for (uint32_t ticks = 0; failure_.empty() && !done(); ++ticks) {
        require(ticks < 60 * testing::tick_rate, goal);
        tick();
    }
}

void Pilot::go_to(double x, double z) {
    until(fmt::format("it gets to {}, {}", x, z), [&] {
        const lpl_entity self = drawn();
        const double east = x - self.position[0];
        const double north = z - self.position[2];
        const double away = std::hypot(east, north);
        const double braking_m = is(LPL_MOVEMENT_FLYING) ? 4 : 0.5;
        head(east, north, away < 0.15 ? 0 : std::min(away / braking_m, 1.0));
        return away < 0.15;
    });
}

void Pilot::head(double x, double z, double throttle) {
    const double yaw = std::atan2(x, z);
    input.yaw = static_cast<float>(yaw);
    input.move_x = static_cast<float>(throttle * std::sin(yaw));
    input.move_z = static_cast<float>(throttle * std::cos(yaw));
}

void Pilot::press(uint32_t buttons) {
    input.buttons = buttons;
    wait(1.0 / testing::tick_rate);
    input.buttons = 0;
}

void Pilot::require(bool holds, std::string_view claim) {
    if (!holds && failure_.empty()) {
        failure_ = fmt::format("expected that {}, but in tick {} it is at {:.2f}, {:.2f}, {:.2f}", claim,
                               rig.simulation->tick(), at(axis_x), feet(), at(axis_z));
    }
}

lpl_entity Pilot::drawn() const {
    lpl_entity entity = lpl_entity_default();
    (void)lpl_client_find_entity(client.handle, movement().entity, &entity);
    return entity;
}

lpl_movement_info Pilot::movement() const {
    lpl_movement_info info = lpl_movement_info_default();
    (void)lpl_client_movement(client.handle, &info);
    return info;
}

EntityView Pilot::named(std::string_view name) const {
    const EntityView entity = rig[rig.simulation->world().relations().named(name)];
    LPL_CHECK(entity);
    return entity;
}

} // namespace lpl::bench
