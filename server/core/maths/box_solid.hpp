#pragma once

// nvcc reads this header, so it stays C++20.

#include "core/maths/quat.hpp"
#include "proto/geometry/solid.h"

namespace lpl {

/// A box around the origin.
LPL_HOST_DEVICE inline lpl_solid box_solid(Vec3 half_size, PackedQuat rotation) {
    const int32_t half[3] = {half_size.x.raw, half_size.y.raw, half_size.z.raw};
    const int16_t parts[4] = {rotation.x, rotation.y, rotation.z, rotation.w};
    lpl_solid solid{};
    lpl_make_box(&solid, half, parts);
    return solid;
}

} // namespace lpl
