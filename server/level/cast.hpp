#pragma once

// Rays, sweeps and overlaps against a level's triangles. The ground plane is no part of them.

#include "core/function_ref.hpp"
#include "level/level.hpp"
#include "proto/geometry/solid.h"

namespace lpl {

/// The first triangle on the way from `from` to `from + by`, of a box, or with no size of a ray. The normal
/// is zero if the box starts in one. `from` must be within twice the world's bounds.
[[nodiscard]] std::optional<lpl_impact> cast_level(const Level& level, WideVec3 from, Vec3 half_size,
                                                   Vec3 by);

/// Touching is not overlapping.
[[nodiscard]] bool overlaps_level(const Level& level, WideVec3 centre, Vec3 half_size);
/// Gives each triangle that the box overlaps, and the box in that triangle's coordinates. They come in no
/// defined order, and some more than once.
void for_each_overlapped_triangle(const Level& level, WideVec3 centre, Vec3 half_size,
                                  FunctionRef<void(const lpl_sweep&, const lpl_solid&)> visit);

[[nodiscard]] inline lpl_sweep to_sweep(WideVec3 from, Vec3 half_size, Vec3 by) {
    return {.from = {from.x, from.y, from.z},
            .by = {by.x.raw, by.y.raw, by.z.raw},
            .half_size = {half_size.x.raw, half_size.y.raw, half_size.z.raw},
            .tolerance = 0};
}

} // namespace lpl
