#pragma once

#include "world/chunks/chunk.hpp"

namespace lpl {

/// Where a body will be during the next step, for the purposes of the resting index.
inline Box listed_box(EntityView entity, uint32_t tick_length) {
    if ((entity[column::traits] & trait::kinematic) == 0) {
        return entity.bounds();
    }
    const Vec3 velocity = entity.velocity();
    return entity.bounds().swept({lpl_per_tick(velocity.x.raw, tick_length),
                                  lpl_per_tick(velocity.y.raw, tick_length),
                                  lpl_per_tick(velocity.z.raw, tick_length)});
}

} // namespace lpl
