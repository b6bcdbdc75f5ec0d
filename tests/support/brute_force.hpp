#pragma once

#include "core/maths/random.hpp"
#include "level/cast.hpp"

#include <catch2/catch.hpp>

namespace lpl::test {

template <class Visit>
void for_each_triangle(const Level& level, Visit visit) {
    for (const lpl_tile* tile : level.tiles()) {
        lpl_solid solid{};
        for (uint32_t index = 0; index < tile->triangle_count; ++index) {
            lpl_tile_triangle(tile, index, &solid.shape);
            lpl_bound_triangle(&solid);
            visit(solid, origin_of(*tile));
        }
        for (const lpl_patch& patch : std::span(lpl_tile_patches(tile), tile->patch_count)) {
            for (uint32_t half = 0; half < 2 * (patch.columns - 1) * (patch.rows - 1); ++half) {
                lpl_patch_triangle(tile, &patch, half / 2 % (patch.columns - 1),
                                   half / 2 / (patch.columns - 1), half % 2, &solid.shape);
                lpl_bound_triangle(&solid);
                visit(solid, origin_of(*tile));
            }
        }
    }
}

inline double share_of(const std::optional<lpl_impact>& impact) {
    return impact ? static_cast<double>(impact->when.part) / static_cast<double>(impact->when.whole) : 2;
}

inline Vec3 random_vector(Random& random, int32_t low, int32_t high) {
    return {{random.between(low, high)}, {random.between(low, high)}, {random.between(low, high)}};
}

/// Casts rays and boxes from within `starts`, and requires what trying every triangle gives. Returns how many
/// hit.
inline int compare_casts(const Level& level, const Box& starts, int trials) {
    Random random(6);
    int hits = 0;
    for (int trial = 0; trial < trials; ++trial) {
        WideVec3 from = starts.min;
        Vec3 by;
        for (int axis = 0; axis < 3; ++axis) {
            const auto size = static_cast<int32_t>(starts.max[axis] - starts.min[axis]);
            from[axis] += random.between(0, size);
            by[axis] = {trial % 12 == 4 * axis ? 0 : random.between(-size, size)};
        }
        const Vec3 half = trial % 2 == 0 ? Vec3{} : random_vector(random, 1000, metres(1));
        std::optional<lpl_impact> first;
        bool inside = false;
        for_each_triangle(level, [&](const lpl_solid& solid, WideVec3 origin) {
            const lpl_sweep sweep = to_sweep(from - origin, half, by);
            lpl_impact impact;
            const lpl_meeting meeting = lpl_sweep_solid(&sweep, &solid, &impact);
            inside |= meeting == LPL_STARTS_INSIDE;
            first = meeting == LPL_HITS && (!first || lpl_impact_precedes(&impact, &*first)) ? impact : first;
        });
        first = inside ? lpl_impact{{0, 1}, {}} : first;
        const std::optional<lpl_impact> found = cast_level(level, from, half, by);
        CAPTURE(trial);
        REQUIRE(share_of(found) == share_of(first));
        REQUIRE((!found || std::ranges::equal(found->normal, first->normal)));
        hits += found ? 1 : 0;
    }
    return hits;
}

} // namespace lpl::test
