#pragma once

#include "core/maths/quat.hpp"
#include "proto/messages/packed_rotation.h"

namespace lpl {

/// A stored rotation as clients and adapters have it.
inline uint32_t to_wire(PackedQuat stored) {
    const Quat rotation = unpack(stored);
    const int32_t q16[4] = {rotation.v.x.raw, rotation.v.y.raw, rotation.v.z.raw, rotation.w.raw};
    return lpl_rotation_pack(q16);
}

} // namespace lpl
