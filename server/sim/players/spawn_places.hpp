#pragma once

#include "core/maths/random.hpp"
#include "scene/scene.hpp"
#include "sim/settings.hpp"

namespace lpl {

/// The centre for a new avatar: in one of the areas, or else near one of the level's spawn points, or else on
/// the level. It is clear of the level. It takes no account of bodies, so all nodes of a mesh choose alike.
[[nodiscard]] WideVec3 choose_spawn_place(const World& world, std::span<const SpawnArea> areas,
                                          Vec3 half_size, Random random);

/// Replaces `areas`, and checks them.
void read_spawn_areas(ByteReader& in, std::vector<SpawnArea>& areas);

} // namespace lpl
