#include "world/query/placement.hpp"

#include "level/cast.hpp"
#include "proto/geometry/mover.h"
#include "world/body.hpp"

#include <algorithm>

namespace lpl {
namespace {

constexpr int64_t furthest_search = metres(32);
constexpr Fixed32 furthest_drop = 2_fx;

template <class Visit>
void for_each_static_box(const World& world, const Box& region, uint32_t layers, Visit visit) {
    world.resting().for_each_near(region, [&](uint32_t slot) {
        const EntityView other = world.at(slot);
        if ((other[column::traits] & (trait::fixed | trait::trigger)) == trait::fixed &&
            layers_meet(layers, other[column::layers]) && other.bounds().meets(region)) {
            visit(other);
        }
    });
}

// The first of the static things that the box meets on its way. Its normal is zero if it starts in one.
std::optional<lpl_impact> cast_static(const World& world, WideVec3 centre, Vec3 half_size, Vec3 by,
                                      uint32_t layers) {
    std::optional<lpl_impact> first = cast_level(world.level(), centre, half_size, by);
    bool inside = first && lpl_taxicab(first->normal) == 0;
    const Box region = Box::around(centre, half_size).swept(widen(by));
    for_each_static_box(world, region, layers, [&](EntityView other) {
        const lpl_solid solid = other.solid();
        const lpl_sweep sweep = to_sweep(centre - other.position(), half_size, by);
        lpl_impact impact;
        const lpl_meeting meeting = lpl_sweep_solid(&sweep, &solid, &impact);
        inside |= meeting == LPL_STARTS_INSIDE;
        if (meeting == LPL_HITS && (!first || lpl_impact_precedes(&impact, &*first))) {
            first = impact;
        }
    });
    return inside ? lpl_impact{{0, 1}, {}} : first;
}

// Lowers a free place by at most `most`, to just over what is under it.
WideVec3 lowered(const World& world, WideVec3 centre, Vec3 half_size, uint32_t layers, int64_t most) {
    const int64_t drop = std::min(most, centre.y - half_size.y.raw - world.level().floor());
    const std::optional<lpl_impact> floor =
        cast_static(world, centre, half_size, {{}, {static_cast<int32_t>(-drop)}, {}}, layers);
    centre.y -= floor ? std::max<int64_t>(lpl_share_of(floor->when, drop) - LPL_CLEARANCE, 0) : drop;
    return centre;
}

} // namespace

bool is_obstructed(const World& world, WideVec3 centre, Vec3 half_size, uint32_t layers) {
    return centre.y - half_size.y.raw < world.level().floor() ||
           cast_static(world, centre, half_size, {}, layers).has_value();
}

std::optional<WideVec3> find_free_place(const World& world, WideVec3 centre, Vec3 half_size,
                                        uint32_t layers) {
    centre.y = std::max(centre.y, int64_t{world.level().floor()} + half_size.y.raw);
    if (!is_obstructed(world, centre, half_size, layers)) {
        return centre;
    }
    // In eighths of the distance: up, to the sides, and up and to the sides. Never down, which on a floor of
    // thin triangles is out of the world.
    constexpr WideVec3 directions[] = {{0, 8, 0},  {8, 0, 0},   {-8, 0, 0}, {0, 0, 8},  {0, 0, -8},
                                       {6, 0, 6},  {-6, 0, -6}, {6, 0, -6}, {-6, 0, 6}, {6, 5, 0},
                                       {-6, 5, 0}, {0, 5, 6},   {0, 5, -6}, {5, 4, 5},  {-5, 4, -5},
                                       {5, 4, -5}, {-5, 4, 5}};
    const int64_t furthest =
        furthest_search + 2 * int64_t{std::max({half_size.x, half_size.y, half_size.z}).raw};
    for (int64_t eighth = LPL_FIXED_ONE / 128; eighth * 8 <= furthest; eighth += eighth / 2) {
        for (const WideVec3 direction : directions) {
            const WideVec3 place = centre + direction * eighth;
            if (position_fault(place).empty() && !is_obstructed(world, place, half_size, layers)) {
                return lowered(world, place, half_size, layers,
                               std::min<int64_t>(place.y - centre.y, furthest_drop.raw));
            }
        }
    }
    return std::nullopt;
}

} // namespace lpl
