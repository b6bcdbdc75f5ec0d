#include "sim/surfacing.hpp"

#include "level/cast.hpp"
#include "proto/geometry/level_search.h"
#include "world/query/placement.hpp"

namespace lpl {
namespace {

// More than a height is off by when it is rounded.
constexpr int64_t surface_margin = (0.01_fx).raw;

Vec3 vertical(int64_t by) {
    return {{}, {static_cast<int32_t>(by)}, {}};
}

// The patch's height at a place in the tile's own coordinates. Nothing outside the patch.
std::optional<int64_t> patch_height_at(const lpl_tile& tile, const lpl_patch& patch, WideVec3 place) {
    const lpl_tile_box column{{place.x, LPL_LEVEL_BOTTOM, place.z}, {place.x, LPL_LEVEL_TOP, place.z}};
    lpl_cells cells;
    if (!lpl_patch_cells(&patch, &column, &cells)) {
        return std::nullopt;
    }
    const auto corner = [&](uint32_t x, uint32_t z) -> int64_t {
        const size_t index = size_t{cells.first[1] + z} * patch.columns + cells.first[0] + x;
        return lpl_patch_height(&patch, lpl_patch_samples(&tile, &patch)[index]);
    };
    const int64_t x = place.x - patch.origin[axis_x] - int64_t{cells.first[0]} * patch.spacing_x;
    const int64_t z = place.z - patch.origin[axis_z] - int64_t{cells.first[1]} * patch.spacing_z;
    // The two triangles share the diagonal from the lowest x and z to the highest.
    const bool along_x_first = x * patch.spacing_z >= z * patch.spacing_x;
    const int64_t rise_x = along_x_first ? corner(1, 0) - corner(0, 0) : corner(1, 1) - corner(0, 1);
    const int64_t rise_z = along_x_first ? corner(1, 1) - corner(1, 0) : corner(0, 1) - corner(0, 0);
    return corner(0, 0) + rise_x * x / patch.spacing_x + rise_z * z / patch.spacing_z;
}

// The lowest of the height fields there.
std::optional<int64_t> terrain_height_at(const Level& level, WideVec3 place) {
    const lpl_tile* tile = level.find_tile(static_cast<int32_t>(place.x >> LPL_TILE_SHIFT),
                                           static_cast<int32_t>(place.z >> LPL_TILE_SHIFT));
    std::optional<int64_t> lowest;
    if (tile == nullptr) {
        return lowest;
    }
    for (const lpl_patch& patch : std::span(lpl_tile_patches(tile), tile->patch_count)) {
        if (const std::optional<int64_t> height = patch_height_at(*tile, patch, place - origin_of(*tile))) {
            lowest = std::min(*height, lowest.value_or(*height));
        }
    }
    return lowest;
}

// Whether the level or a static box would stop the box's fall. The ground plane does not count.
bool is_over_floor(const World& world, WideVec3 centre, Vec3 half_size, uint32_t layers) {
    const Vec3 sole{half_size.x, {1}, half_size.z};
    const int64_t drop = std::min<int64_t>(world.level().bounds().min.y - surface_margin - centre.y, 0);
    bool found = cast_level(world.level(), centre, sole, vertical(drop)).has_value();
    const Box shaft = Box::around(centre, sole).swept({0, limits::bottom - centre.y, 0});
    world.resting().for_each_near(shaft, [&](uint32_t slot) {
        const EntityView other = world.at(slot);
        found |= (other[column::traits] & (trait::fixed | trait::trigger)) == trait::fixed &&
                 layers_meet(layers, other[column::layers]) && other.bounds().meets(shaft);
    });
    return found;
}

std::optional<int64_t> find_burying_surface(const World& world, WideVec3 centre, Vec3 half_size,
                                            uint32_t layers, Floor floor) {
    const Level& level = world.level();
    if (const std::optional<int64_t> terrain = terrain_height_at(level, centre);
        terrain && *terrain > centre.y) {
        const bool is_submerged = floor == Floor::submerged &&
                                  !find_surface(level, centre, std::max(centre.y, *terrain - surface_margin));
        return is_submerged || !is_over_floor(world, centre, half_size, layers) ? terrain : std::nullopt;
    }
    if (floor == Floor::unneeded || level.empty() || level.layout().ground ||
        is_over_floor(world, centre, half_size, layers)) {
        return std::nullopt;
    }
    return find_surface(level, centre, std::max(centre.y, level.bounds().max.y + surface_margin));
}

} // namespace

std::optional<int64_t> find_surface(const Level& level, WideVec3 from, int64_t end) {
    const std::optional<lpl_impact> hit = cast_level(level, from, {}, vertical(end - from.y));
    if (!hit) {
        return std::nullopt;
    }
    const int64_t distance = lpl_share_of(hit->when, std::abs(end - from.y));
    return from.y + (end < from.y ? -distance : distance);
}

WideVec3 unbury(const World& world, WideVec3 centre, Vec3 half_size, uint32_t layers, Floor floor) {
    if (const std::optional<int64_t> surface =
            find_burying_surface(world, centre, half_size, layers, floor)) {
        centre.y = std::min<int64_t>(*surface + half_size.y.raw + surface_margin, limits::top);
    }
    return centre;
}

std::optional<WideVec3> find_open_place(const World& world, WideVec3 centre, Vec3 half_size,
                                        uint32_t layers) {
    return find_free_place(world, unbury(world, centre, half_size, layers), half_size, layers);
}

} // namespace lpl
