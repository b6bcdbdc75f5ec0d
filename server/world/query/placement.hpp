#pragma once

// What never moves around a body, and where that leaves room for it.

#include "world/world.hpp"

namespace lpl {

/// Whether a box of a body with these `layers` would overlap the level, the ground or a static box there.
[[nodiscard]] bool is_obstructed(const World& world, WideVec3 centre, Vec3 half_size, uint32_t layers);

/// The place itself if it is not obstructed, or else a free place near it, by preference above. Nothing if
/// there is none within about 30 m. The answer does not depend on the order of storage.
[[nodiscard]] std::optional<WideVec3> find_free_place(const World& world, WideVec3 centre, Vec3 half_size,
                                                      uint32_t layers);

} // namespace lpl
