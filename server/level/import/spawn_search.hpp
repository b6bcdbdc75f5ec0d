#pragma once

#include "level/level.hpp"

namespace lpl::import {

/// Spawn points are part of a level's hash, so they are made for this avatar whatever the settings say.
inline constexpr Vec3 standard_avatar_half_size{0.3_fx, 0.9_fx, 0.3_fx};
inline constexpr size_t max_found_spawn_points = 256;

/// Places for players' feet, in the largest region that an avatar can walk around near the level's most
/// detailed part. `ground` stands for the level's own, and `boxes` are the static ones that the level will
/// have on it. Empty if there is nowhere to stand.
[[nodiscard]] std::vector<WideVec3> find_spawn_points(const Level& level, std::optional<Fixed32> ground,
                                                      std::span<const Box> boxes);

} // namespace lpl::import
