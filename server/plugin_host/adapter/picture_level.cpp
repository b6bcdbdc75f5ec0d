#include "plugin_host/adapter/picture_level.hpp"

#include <algorithm>
#include <cmath>

namespace lpl {
namespace {

constexpr double tile_side_m = double{LPL_TILE_SIDE} / double{LPL_FIXED_ONE};

lpl_picture_tile describe_tile(const lpl_tile& tile) {
    uint64_t triangles = tile.triangle_count;
    for (const lpl_patch& patch : std::span(lpl_tile_patches(&tile), tile.patch_count)) {
        triangles += uint64_t{2} * (patch.columns - 1) * (patch.rows - 1);
    }
    return {tile.hash,
            {tile.x * tile_side_m, to_double(Fixed32{tile.min_y}), tile.z * tile_side_m},
            {(tile.x + 1) * tile_side_m, to_double(Fixed32{tile.max_y}), (tile.z + 1) * tile_side_m},
            triangles};
}

std::optional<double> ground_metres(const Level& level) {
    const std::optional<Fixed32> ground = level.layout().ground;
    return ground ? std::optional(to_double(*ground)) : std::nullopt;
}

} // namespace

PictureLevel::PictureLevel(const std::shared_ptr<const Level>& level)
    : PictureLevel(ground_metres(*level), level->hash(), level->tiles(), level->bounds(), level) {}

PictureLevel::PictureLevel(std::optional<double> ground_m, uint64_t tiles_hash, Tiles tiles,
                           const Box& bounds, std::shared_ptr<const void> owner)
    : lpl_picture_level{}, tiles_(tiles), owner_(std::move(owner)) {
    size = sizeof(lpl_picture_level);
    has_ground = ground_m.has_value();
    ground = ground_m.value_or(0);
    hash = tiles_hash;
    tile_count = tiles.size();
    for (int axis = 0; axis < 3; ++axis) {
        low[axis] = to_double(bounds.min[axis]);
        high[axis] = to_double(bounds.max[axis]);
    }
    find_tiles = [](const lpl_picture_level* level, const double centre[3], double radius,
                    lpl_picture_tile* found, size_t capacity) {
        return static_cast<const PictureLevel*>(level)->find(centre[0], centre[2], radius, {found, capacity});
    };
    visit_tile = [](const lpl_picture_level* level, const lpl_picture_tile* tile,
                    lpl_picture_triangle_fn* visit, void* user) {
        const auto& self = *static_cast<const PictureLevel*>(level);
        const auto at = self.first_from(tile->low[0], tile->low[2]);
        const bool is_held = at != self.tiles_.end() && (*at)->hash == tile->hash;
        if (is_held) {
            lpl_tile_draw(*at, visit, user);
        }
        return is_held;
    };
}

PictureLevel::Tiles::iterator PictureLevel::first_from(double x, double z) const {
    return std::ranges::partition_point(tiles_, [&](const lpl_tile* tile) {
        return tile->z * tile_side_m < z || (tile->z * tile_side_m == z && tile->x * tile_side_m < x);
    });
}

size_t PictureLevel::find(double x, double z, double radius, std::span<lpl_picture_tile> found) const {
    if (!std::isfinite(x) || !std::isfinite(z) || !(radius >= 0)) {
        return 0;
    }
    const double west = x - radius - tile_side_m;
    size_t count = 0;
    for (auto at = first_from(west, z - radius - tile_side_m); at != tiles_.end();) {
        const double low_x = (*at)->x * tile_side_m;
        const double low_z = (*at)->z * tile_side_m;
        if (low_z > z + radius) {
            break;
        }
        if (low_x < west || low_x > x + radius) {
            at = first_from(west, low_x < west ? low_z : low_z + tile_side_m);
            continue;
        }
        const double off_x = x - std::clamp(x, low_x, low_x + tile_side_m);
        const double off_z = z - std::clamp(z, low_z, low_z + tile_side_m);
        if (off_x * off_x + off_z * off_z <= radius * radius) {
            if (count < found.size()) {
                found[count] = describe_tile(**at);
            }
            ++count;
        }
        ++at;
    }
    return count;
}

} // namespace lpl
