#pragma once

// Between the world's columns and the values that the kernels work on.

#include "physics/obstacle.hpp"
#include "world/world.hpp"

namespace lpl {

inline BodyState read_body(EntityView entity) {
    BodyState body;
    body.position = entity.position();
    body.traits = entity[column::traits];
#pragma GCC unroll 3
    for (size_t axis = 0; axis < 3; ++axis) {
        body.half_size[axis] = entity[column::half_size[axis]];
        body.velocity[axis] = entity[column::velocity[axis]];
        body.force[axis] = entity.value(column::force[axis]);
        body.steering[axis] = (body.traits & trait::character) != 0 ? entity.value(column::stride[axis]) : 0;
    }
    if ((body.traits & trait::driven) != 0) {
        body.steering[axis_x] = entity[column::drive_x];
        body.steering[axis_z] = entity[column::drive_z];
    }
    body.mass = entity[column::mass];
    body.motion = entity[column::motion];
    body.layers = entity[column::layers];
    body.id = entity[column::id];
    return body;
}

/// Calls visit(obstacle, slot) for each fixture and sleeper that is within the reach and on a layer that the
/// body meets. It may name one twice.
template <class Visit>
void for_each_obstacle(const World& world, const Box& reach, uint32_t layers, Visit&& visit) {
    world.resting().for_each_near(reach, [&](uint32_t slot) {
        const EntityView entity = world.at(slot);
        Obstacle obstacle{};
        obstacle.traits = entity[column::traits];
        const bool in_the_way =
            (obstacle.traits & trait::fixture) != 0 || (entity[column::motion] & motion::asleep) != 0;
        if (!in_the_way || !layers_meet(layers, entity[column::layers])) {
            return;
        }
        const WideVec3 position = entity.position();
#pragma GCC unroll 3
        for (int axis = 0; axis < 3; ++axis) {
            obstacle.centre[axis] = static_cast<uint32_t>(position[axis]);
            obstacle.half_size[axis] = entity[column::half_size[static_cast<size_t>(axis)]];
            if ((obstacle.traits & trait::kinematic) != 0) {
                obstacle.velocity[axis] = entity[column::velocity[static_cast<size_t>(axis)]];
                obstacle.shift[axis] = lpl_per_tick(obstacle.velocity[axis], world.tick_length());
            }
        }
        if (entity.box().swept({obstacle.shift[0], obstacle.shift[1], obstacle.shift[2]}).meets(reach)) {
            obstacle.id = entity[column::id];
            visit(obstacle, slot);
        }
    });
}

} // namespace lpl
