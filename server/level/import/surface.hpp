#pragma once

// Setting boxes down on a level. The ground plane is no part of this.

#include "level/level.hpp"

namespace lpl::import {

/// A box that is set down on a slope is left this far above it, so that rounding cannot leave it inside.
inline constexpr int64_t landing_gap = LPL_FIXED_ONE / 256;

/// How far the box can go down before it meets the level, if it does within `most`.
[[nodiscard]] std::optional<int64_t> clearance_below(const Level& level, WideVec3 centre, Vec3 half_size,
                                                     int64_t most = INT32_MAX);
/// The same upward.
[[nodiscard]] std::optional<int64_t> clearance_above(const Level& level, WideVec3 centre, Vec3 half_size);

/// How far the box must go up to be out of the level's triangles. It is 0 if the box is in none.
[[nodiscard]] int64_t rise_to_clear(const Level& level, WideVec3 centre, Vec3 half_size);

/// Whether a height field covers this place, at any height.
[[nodiscard]] bool has_terrain_at(const Level& level, WideVec3 place);

/// How many triangles have bounds that meet the box. It stops counting at `most`.
[[nodiscard]] uint32_t count_triangles(const Level& level, const Box& box, uint32_t most);

/// Where a vertical line goes through a triangle.
struct Crossing {
    int64_t height;
    /// The square of its rise over its run.
    double slope_squared;
    /// Whether its front is its upper side.
    bool faces_up;
};

/// Appends the crossings of the vertical line through `place`, in no order.
void find_crossings(const Level& level, WideVec3 place, std::vector<Crossing>& crossings);

} // namespace lpl::import
