#include "level/import/surface.hpp"

#include "level/cast.hpp"
#include "level/import/transform.hpp"
#include "proto/geometry/level_search.h"

#include <algorithm>

namespace lpl::import {
namespace {

std::optional<int64_t> clearance(const Level& level, WideVec3 centre, Vec3 half_size, int64_t way) {
    const auto impact = cast_level(level, centre, half_size, {{}, {lpl_saturate(way)}, {}});
    if (!impact) {
        return std::nullopt;
    }
    const auto distance =
        static_cast<int64_t>(__int128{std::abs(lpl_saturate(way))} * impact->when.part / impact->when.whole);
    const bool is_flat = impact->normal[axis_x] == 0 && impact->normal[axis_z] == 0;
    return is_flat ? distance : std::max<int64_t>(distance - landing_gap, 0);
}

} // namespace

std::optional<int64_t> clearance_below(const Level& level, WideVec3 centre, Vec3 half_size, int64_t most) {
    const int64_t to_bottom = centre.y - half_size.y.raw - level.bounds().min.y + 1;
    return clearance(level, centre, half_size, -std::clamp<int64_t>(to_bottom, 0, most));
}

std::optional<int64_t> clearance_above(const Level& level, WideVec3 centre, Vec3 half_size) {
    const int64_t to_top = level.bounds().max.y - centre.y - half_size.y.raw + 1;
    return clearance(level, centre, half_size, std::max<int64_t>(to_top, 0));
}

int64_t rise_to_clear(const Level& level, WideVec3 centre, Vec3 half_size) {
    int64_t rise = 0;
    // Short steps find a low room, and growing ones get to the top of a tower.
    for (int64_t step = LPL_FIXED_ONE / 16; overlaps_level(level, centre + WideVec3{0, rise, 0}, half_size);
         step += step / 4) {
        rise += step;
    }
    return rise == 0
               ? 0
               : rise - clearance_below(level, centre + WideVec3{0, rise, 0}, half_size, rise).value_or(0);
}

bool has_terrain_at(const Level& level, WideVec3 place) {
    const lpl_tile* tile = level.find_tile(static_cast<int32_t>(place.x >> LPL_TILE_SHIFT),
                                           static_cast<int32_t>(place.z >> LPL_TILE_SHIFT));
    return tile != nullptr &&
           std::ranges::any_of(
               std::span(lpl_tile_patches(tile), tile->patch_count), [&](const lpl_patch& patch) {
                   const WideVec3 way =
                       place - origin_of(*tile) - WideVec3{patch.origin[axis_x], 0, patch.origin[axis_z]};
                   return way.x >= 0 && way.x <= int64_t{patch.spacing_x} * (patch.columns - 1) &&
                          way.z >= 0 && way.z <= int64_t{patch.spacing_z} * (patch.rows - 1);
               });
}

uint32_t count_triangles(const Level& level, const Box& box, uint32_t most) {
    if (level.empty() || !level.bounds().meets(box)) {
        return 0;
    }
    const WideVec3 min = level.bounds().nearest_to(box.min);
    const WideVec3 max = level.bounds().nearest_to(box.max);
    const lpl_tile_box cut{{min.x, min.y, min.z}, {max.x, max.y, max.z}};
    lpl_level_search search;
    lpl_search_begin(&search, &level.table(), &cut);
    uint32_t count = 0;
    for (lpl_solid solid; count < most && lpl_search_next(&search, &solid);) {
        ++count;
    }
    return count;
}

void find_crossings(const Level& level, WideVec3 place, std::vector<Crossing>& crossings) {
    const Box& bounds = level.bounds();
    place.y = bounds.min.y;
    if (level.empty() || !bounds.meets({place, place})) {
        return;
    }
    const lpl_tile_box line{{place.x, bounds.min.y, place.z}, {place.x, bounds.max.y, place.z}};
    lpl_level_search search;
    lpl_search_begin(&search, &level.table(), &line);
    for (lpl_solid solid; lpl_search_next(&search, &solid);) {
        const WideVec3 from = place - origin_of(*search.tile);
        const auto corner = [&](size_t index) {
            const auto& [x, y, z] = solid.shape.corners[index];
            return Point{static_cast<double>(x - from.x), static_cast<double>(y),
                         static_cast<double>(z - from.z)};
        };
        const Point a = corner(0);
        const Point b = corner(1);
        const Point c = corner(2);
        // Barycentric weights, seen from above.
        const Point weights{cross(b, c).y, cross(c, a).y, cross(a, b).y};
        const auto [least, most] = std::minmax({weights.x, weights.y, weights.z});
        const double total = weights.x + weights.y + weights.z;
        if (total != 0 && (least >= 0 || most <= 0)) {
            const Point normal = cross(b - a, c - a);
            crossings.push_back({static_cast<int64_t>(dot(weights, {a.y, b.y, c.y}) / total),
                                 (normal.x * normal.x + normal.z * normal.z) / (total * total), total > 0});
        }
    }
}

} // namespace lpl::import
