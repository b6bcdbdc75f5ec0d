#include "level/cast.hpp"

#include "proto/geometry/level_search.h"

#include <algorithm>

namespace lpl {
namespace {

// A way is searched in legs, whose bounds hold much that the way does not meet. So legs are short where
// triangles are many, and long where there are none.
constexpr int64_t first_leg = metres(4);
constexpr int64_t shortest_leg = LPL_FIXED_ONE / 8;
constexpr int64_t longest_leg = metres(64);
constexpr uint32_t crowded_leg_triangles = 64;

lpl_tile_box within_level(const Box& box, const Level& level) {
    const Box cut{level.bounds().nearest_to(box.min), level.bounds().nearest_to(box.max)};
    return {{cut.min.x, cut.min.y, cut.min.z}, {cut.max.x, cut.max.y, cut.max.z}};
}

// Returns how many triangles it looked at, and gives up at `most`.
uint32_t cast_leg(const Level& level, const lpl_sweep& way, const Box& region, uint32_t most,
                  std::optional<lpl_impact>& first) {
    if (!region.meets(level.bounds())) {
        return 0;
    }
    const lpl_tile_box box = within_level(region, level);
    lpl_level_search search;
    lpl_search_begin(&search, &level.table(), &box);
    lpl_sweep sweep = way;
    uint32_t count = 0;
    for (lpl_solid solid; count < most && lpl_search_next(&search, &solid); ++count) {
        lpl_in_tile(&search.tiles, way.from, sweep.from);
        lpl_impact impact;
        const lpl_meeting meeting = lpl_sweep_solid(&sweep, &solid, &impact);
        if (meeting == LPL_STARTS_INSIDE) {
            first = lpl_impact{{0, 1}, {}};
            return 0;
        }
        if (meeting == LPL_HITS && (!first || lpl_impact_precedes(&impact, &*first))) {
            first = impact;
        }
    }
    return count;
}

} // namespace

std::optional<lpl_impact> cast_level(const Level& level, WideVec3 from, Vec3 half_size, Vec3 by) {
    std::optional<lpl_impact> first;
    const WideVec3 way = widen(by);
    if (level.empty() || !Box::around(from, half_size).swept(way).meets(level.bounds())) {
        return first;
    }
    const lpl_sweep sweep = to_sweep(from, half_size, by);
    const int64_t length = std::max({std::abs(way.x), std::abs(way.y), std::abs(way.z), int64_t{1}});
    const auto at = [&](int64_t done) {
        return from + WideVec3{way.x * done / length, way.y * done / length, way.z * done / length};
    };
    // Legs shorter than the box would mostly search the same place again.
    const int64_t shortest = std::max<int64_t>(shortest_leg, std::max(half_size.x, half_size.z).raw);
    int64_t leg = std::max(first_leg, shortest);
    // A hit past the legs so far does not end the search: the next may hold an earlier one.
    for (int64_t done = 0; done < length && !(first && lpl_share_compare(first->when, {done, length}) < 0);) {
        const int64_t end = std::min(done + leg, length);
        // The margin makes up for rounding.
        const Box region = Box::around(at(done), half_size).swept(at(end) - at(done)).grown(2);
        const uint32_t most = leg > shortest ? crowded_leg_triangles : UINT32_MAX;
        const uint32_t count = cast_leg(level, sweep, region, most, first);
        if (first && lpl_taxicab(first->normal) == 0) {
            break;
        }
        if (count == most) {
            leg = std::max(leg / 4, shortest);
        } else {
            done = end;
            leg = count < crowded_leg_triangles / 8 && leg < longest_leg ? 2 * leg : leg;
        }
    }
    return first;
}

bool overlaps_level(const Level& level, WideVec3 centre, Vec3 half_size) {
    return cast_level(level, centre, half_size, {}).has_value();
}

void for_each_overlapped_triangle(const Level& level, WideVec3 centre, Vec3 half_size,
                                  FunctionRef<void(const lpl_sweep&, const lpl_solid&)> visit) {
    const Box region = Box::around(centre, half_size);
    if (level.empty() || !region.meets(level.bounds())) {
        return;
    }
    const lpl_tile_box box = within_level(region, level);
    lpl_level_search search;
    lpl_search_begin(&search, &level.table(), &box);
    const lpl_sweep in_world = to_sweep(centre, half_size, {});
    lpl_sweep in_tile = in_world;
    for (lpl_solid triangle; lpl_search_next(&search, &triangle);) {
        lpl_in_tile(&search.tiles, in_world.from, in_tile.from);
        if (lpl_overlaps_solid(&in_tile, &triangle)) {
            visit(in_tile, triangle);
        }
    }
}

} // namespace lpl
