#include "render/stage.hpp"

#include <cmath>

namespace lpl::render {

uint64_t Stage::pick(vec2 pixel) const {
    const Ray ray = lens.ray(pixel);
    float nearest = distance_to_ground(ray);
    for (const PlacedTile& tile : tiles) {
        nearest =
            tile.mesh->cast({ray.origin - to_stage(tile, vec3(0)), ray.direction}, Lens::near_m, nearest);
    }
    uint64_t entity = 0;
    for (const Batch& batch : batches) {
        for (const Instance& instance : batch.instances) {
            if (const auto entry = enter_unit_box(instance.to_mesh(ray));
                entry && entry->distance >= Lens::near_m && entry->distance < nearest) {
                nearest = entry->distance;
                entity = instance.entity;
            }
        }
    }
    return entity;
}

Scenery daylight(const Lens& lens, float visibility_m, std::optional<double> ground) {
    constexpr double grid_period_m = 1024;
    Scenery scenery{};
    const Ray corner = lens.ray({0, 0});
    scenery.origin = corner.origin;
    scenery.direction = corner.direction;
    (lens.has_perspective ? scenery.direction_across : scenery.origin_across) = lens.right / lens.focal;
    (lens.has_perspective ? scenery.direction_down : scenery.origin_down) = lens.down / lens.focal;
    scenery.perspective = lens.has_perspective ? 1 : 0;
    const double to_ground = ground.value_or(world_bottom_m) - lens.eye.y;
    scenery.ground_y = static_cast<float>(lens.has_perspective ? to_ground * 1.0003 : to_ground - 0.01);
    scenery.has_ground = ground ? 1 : 0;
    scenery.grid_x = static_cast<float>(std::remainder(lens.eye.x, grid_period_m));
    scenery.grid_z = static_cast<float>(std::remainder(lens.eye.z, grid_period_m));
    scenery.haze_per_metre = lens.has_perspective ? 1 / visibility_m : 0;

    scenery.to_sun = normalize(vec3(0.62F, 0.66F, -0.42F));
    scenery.sunlight = {3.9F, 3.4F, 2.7F};
    scenery.sky_light = {0.42F, 0.52F, 0.70F};
    scenery.ground_light = {0.28F, 0.27F, 0.19F};
    scenery.horizon = {0.66F, 0.84F, 1.15F};
    scenery.zenith = {0.13F, 0.30F, 0.75F};
    scenery.ground_albedo = {0.125F, 0.175F, 0.085F};
    scenery.ground_roughness = 1;
    return scenery;
}

} // namespace lpl::render
