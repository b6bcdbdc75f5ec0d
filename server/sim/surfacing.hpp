#pragma once

// A level's surfaces are thin, so a box under one overlaps nothing, and find_free_place() would leave it
// there.

#include "world/world.hpp"

namespace lpl {

/// What the floor beneath a box means.
enum class Floor : uint8_t {
    cellar,    ///< A box that has one is meant to be there, even under a height field.
    submerged, ///< The terrain has risen over the box, unless there is a ceiling in between.
    unneeded,  ///< As `cellar`, but the box may be meant to fall, so only a height field buries it.
};

/// Brings a box that is buried straight up onto the surface over it. A box counts as buried under a height
/// field, and under any triangle if it would otherwise fall out of the world.
[[nodiscard]] WideVec3 unbury(const World& world, WideVec3 centre, Vec3 half_size, uint32_t layers,
                              Floor floor = Floor::cellar);

/// unbury(), and then find_free_place().
[[nodiscard]] std::optional<WideVec3> find_open_place(const World& world, WideVec3 centre, Vec3 half_size,
                                                      uint32_t layers);

/// The height of the first triangle straight over or under a point, on the way to the height `end`.
[[nodiscard]] std::optional<int64_t> find_surface(const Level& level, WideVec3 from, int64_t end);

} // namespace lpl
