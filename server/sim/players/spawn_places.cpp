#include "sim/players/spawn_places.hpp"

#include "level/cast.hpp"
#include "sim/surfacing.hpp"
#include "world/query/placement.hpp"

namespace lpl {
namespace {

// How far from a spawn point an avatar may appear, on x and on z.
constexpr int32_t spawn_spread = metres(2);
// How far under a spawn point the floor beside it may be.
constexpr int64_t deepest_spawn_step = metres(1);
constexpr int tries_near_point = 4;
constexpr int tries_on_level = 64;
// A body in no layer meets no box.
constexpr uint32_t level_only = 0;

// The functions below give the place of the avatar's feet.

WideVec3 feet_in(const SpawnArea& area, Random& random) {
    return area.centre + WideVec3{random.between(-area.half_width.raw, area.half_width.raw), 0,
                                  random.between(-area.half_depth.raw, area.half_depth.raw)};
}

// A place near the spawn point, but never behind a wall or past an edge.
WideVec3 feet_near(const Level& level, WideVec3 point, Vec3 half_size, Random& random) {
    const WideVec3 waist = point + WideVec3{0, half_size.y.raw, 0};
    const int64_t lowest = point.y - deepest_spawn_step;
    for (int attempt = 0; attempt < tries_near_point; ++attempt) {
        const Vec3 way{
            {random.between(-spawn_spread, spawn_spread)}, {}, {random.between(-spawn_spread, spawn_spread)}};
        if (cast_level(level, waist, {half_size.x, {1}, half_size.z}, way)) {
            continue;
        }
        const WideVec3 beside = waist + widen(way);
        if (const int64_t floor = find_surface(level, beside, lowest).value_or(level.floor());
            floor >= lowest) {
            return {beside.x, floor, beside.z};
        }
    }
    return point;
}

// A place on top of the level. The first try is over the origin, where the avatar would be on a ground plane.
WideVec3 feet_on_top(const Level& level, Random& random) {
    WideVec3 place;
    for (int attempt = 0; attempt < tries_on_level; ++attempt) {
        place.y = level.bounds().max.y + 1;
        if (const std::optional<int64_t> top = find_surface(level, place, level.bounds().min.y - 1)) {
            return {place.x, *top, place.z};
        }
        const lpl_tile& tile = *level.tiles()[random.below(static_cast<uint32_t>(level.tiles().size()))];
        place = origin_of(tile) + WideVec3{random.below(LPL_TILE_SIDE), 0, random.below(LPL_TILE_SIDE)};
    }
    return {};
}

WideVec3 choose_feet(const Level& level, std::span<const SpawnArea> areas, Vec3 half_size, Random& random) {
    const auto any_of = [&](const auto& all) { return all[random.below(static_cast<uint32_t>(all.size()))]; };
    if (!areas.empty()) {
        return feet_in(any_of(areas), random);
    }
    if (const std::vector<WideVec3>& points = level.layout().spawn_points; !points.empty()) {
        return feet_near(level, any_of(points), half_size, random);
    }
    return level.empty() || level.layout().ground ? WideVec3{} : feet_on_top(level, random);
}

} // namespace

WideVec3 choose_spawn_place(const World& world, std::span<const SpawnArea> areas, Vec3 half_size,
                            Random random) {
    constexpr Box inside{{-limits::edge, limits::bottom, -limits::edge},
                         {limits::edge - 1, limits::top, limits::edge - 1}};
    const WideVec3 centre = inside.nearest_to(choose_feet(world.level(), areas, half_size, random) +
                                              WideVec3{0, half_size.y.raw, 0});
    return find_free_place(world, centre, half_size, level_only).value_or(centre);
}

void read_spawn_areas(ByteReader& in, std::vector<SpawnArea>& areas) {
    in.list(areas);
    in.require(std::ranges::all_of(areas, [](const SpawnArea& area) {
        return Box{}.grown(limits::edge).meets({area.centre, area.centre}) && area.half_width >= 0_fx &&
               area.half_depth >= 0_fx;
    }));
}

} // namespace lpl
