#include "render/framing.hpp"

#include <cmath>

namespace lpl::render {
namespace {

// From farther away a person is too small to make out.
constexpr double farthest_fit_m = 140;
constexpr double nearest_fit_m = 8;
constexpr double farthest_level_fit_m = 1000;

struct Extent {
    dvec3 low{HUGE_VAL};
    dvec3 high{-HUGE_VAL};

    void add(dvec3 other_low, dvec3 other_high) {
        low = min(low, other_low);
        high = max(high, other_high);
    }
    [[nodiscard]] bool empty() const { return low.x > high.x; }
};

/// Around the tiles that have the level's detail, and so not around a wide, bare plate that it stands on.
Extent detail_of(const lpl_picture_level& level, TileCache& cache, dvec3 target) {
    constexpr uint64_t least_share = 50;
    std::vector<lpl_picture_tile> tiles =
        tiles_near(level, clamp(target, to_dvec3(level.low), to_dvec3(level.high)), max_sight_m);
    uint64_t most = 0;
    for (const lpl_picture_tile& tile : tiles) {
        most = std::max(most, tile.triangle_count);
    }
    std::erase_if(tiles,
                  [&](const lpl_picture_tile& tile) { return tile.triangle_count * least_share < most; });
    // Among many tiles, it does not matter how little of its square one fills.
    constexpr size_t few_tiles = 64;
    Extent extent;
    for (const lpl_picture_tile& tile : tiles) {
        if (tiles.size() > few_tiles) {
            extent.add(to_dvec3(tile.low), to_dvec3(tile.high));
        } else if (const auto mesh = cache.mesh(level, tile); !mesh->faces().empty()) {
            const dvec3 origin(tile.low[0], 0, tile.low[2]);
            extent.add(origin + dvec3(mesh->bounds().low), origin + dvec3(mesh->bounds().high));
        }
    }
    return extent;
}

Camera fitted_to(Extent extent, Camera camera, double aspect) {
    extent.low.y = std::max(extent.low.y, camera.floor);
    extent.high.y = std::max(extent.high.y, camera.floor);
    camera.fit(extent.low, extent.high, aspect);
    // With perspective the nearest corner decides, and is mostly empty.
    camera.distance = std::max(camera.distance * (camera.top_down ? 1.05 : 0.85), nearest_fit_m);
    return camera;
}

} // namespace

Camera framed(const EntityDetails& details, TileCache& tiles, Camera camera, double aspect) {
    Extent bodies;
    std::vector<dvec3> places;
    std::optional<dvec3> far_avatar;
    for (size_t index = 0; index < details.count(); ++index) {
        const lpl_entity& entity = details.entity(index);
        const dvec3 place = position_of(entity);
        if (const dvec3 half = to_vec3(entity.half_size); length(half) > farthest_fit_m) {
            continue;
        } else if (distance(place, camera.target) > max_sight_m) {
            far_avatar = place;
        } else {
            bodies.add(place - half, place + half);
            places.push_back(place);
        }
    }
    const lpl_picture_level* level = details.picture().level;
    if (Extent all = level != nullptr ? detail_of(*level, tiles, camera.target) : Extent(); !all.empty()) {
        all.add(bodies.low, bodies.high);
        Camera whole = fitted_to(all, camera, aspect);
        if (whole.distance <= farthest_fit_m || (places.empty() && !far_avatar)) {
            whole.distance = std::min(whole.distance, farthest_level_fit_m);
            return whole;
        }
    }
    if (places.empty()) {
        camera.target = far_avatar.value_or(camera.target);
        return camera;
    }
    camera = fitted_to(bodies, camera, aspect);
    if (camera.distance > farthest_fit_m) {
        camera.target =
            std::ranges::min(places, {}, [&](dvec3 place) { return distance(place, camera.target); });
        camera.distance = farthest_fit_m;
    }
    return camera;
}

} // namespace lpl::render
