#pragma once

#include "scene/scene.hpp"

namespace lpl::bench {

/// The demo town, whole: with its villagers, crates and platforms.
[[nodiscard]] Result<Scene> read_town();

/// The centre of a box that stands on the highest part of the level there.
[[nodiscard]] Result<WideVec3> stand_on(const Level& level, double x, double z, Vec3 half_size);

} // namespace lpl::bench
