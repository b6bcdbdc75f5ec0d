#pragma once

#include "render/scene/entity_details.hpp"
#include "render/scene/tile_cache.hpp"

namespace lpl::render {

/// The farthest from a camera's target that a host gives entities.
inline constexpr double max_sight_m = 4096;

/// The camera, with a target and a distance from which the level and the bodies near its target are in the
/// image. Where that is too much to make out a person, it takes in the bodies alone, or one in their midst.
[[nodiscard]] Camera framed(const EntityDetails& details, TileCache& tiles, Camera camera, double aspect);

} // namespace lpl::render
