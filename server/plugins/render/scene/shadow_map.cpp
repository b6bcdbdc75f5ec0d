#include "render/scene/shadow_map.hpp"

#include <cmath>

namespace lpl::render {
namespace {

constexpr size_t map_side = shadow_texels;
constexpr float map_middle = shadow_texels / 2.0F;

/// The first texel whose middle is not before a place, from 0 to `map_side`.
size_t texel_from(float place) {
    return static_cast<size_t>(std::ceil(std::clamp(place, 0.0F, float{shadow_texels})));
}

/// Raises the texels under a convex polygon, whose corners come from to_shadow_map(), to its height.
void cast_polygon(std::span<const vec3> corners, std::span<float> heights) {
    float first = INFINITY;
    float last = -INFINITY;
    for (const vec3 corner : corners) {
        first = std::min(first, corner.z);
        last = std::max(last, corner.z);
    }
    for (size_t row = texel_from(first), end = texel_from(last); row < end; ++row) {
        const auto z = static_cast<float>(row);
        vec3 left(INFINITY);
        vec3 right(-INFINITY);
        for (size_t edge = 0, before = corners.size() - 1; edge < corners.size(); before = edge++) {
            // From the lower end, so that both polygons of an edge get the same point.
            const bool rises = corners[before].z < corners[edge].z;
            const vec3 from = corners[rises ? before : edge];
            const vec3 to = corners[rises ? edge : before];
            if (from.z <= z && z < to.z) {
                const vec3 at = from + (to - from) * ((z - from.z) / (to.z - from.z));
                left = at.x < left.x ? at : left;
                right = at.x > right.x ? at : right;
            }
        }
        const float rise = (right.y - left.y) / (right.x - left.x);
        float* const texels = &heights[row * map_side];
        for (size_t column = texel_from(left.x), stop = texel_from(right.x); column < stop; ++column) {
            texels[column] = std::max(texels[column], left.y + rise * (static_cast<float>(column) - left.x));
        }
    }
}

bool may_cast(const Scenery& scenery, vec3 centre, float radius) {
    const vec3 place = to_shadow_map(scenery, centre);
    const float range = radius / scenery.to_sun.y * scenery.shadow_texels_per_metre + map_middle;
    return std::abs(place.x - map_middle) < range && std::abs(place.z - map_middle) < range;
}

void cast_level(const Stage& stage, std::span<float> heights) {
    for (const PlacedTile& tile : stage.tiles) {
        const std::span<const Bounds> clusters = tile.mesh->clusters();
        for (size_t index = 0; index < clusters.size(); ++index) {
            if (!may_cast(stage.scenery, stage.to_stage(tile, clusters[index].middle()),
                          length(clusters[index].half_size()))) {
                continue;
            }
            for (const LevelFace& face : tile.mesh->faces_of(index)) {
                std::array<vec3, 3> corners{};
                std::ranges::transform(face.corners, corners.begin(), [&](vec3 corner) {
                    return to_shadow_map(stage.scenery, stage.to_stage(tile, corner));
                });
                cast_polygon(corners, heights);
            }
        }
    }
}

void cast_bodies(const Batch& batch, const Scenery& scenery, std::span<float> heights) {
    const Mesh& mesh = *batch.mesh;
    std::vector<vec3> places(mesh.positions.size());
    for (const Instance& instance : batch.instances) {
        if (!may_cast(scenery, instance.centre, instance.radius())) {
            continue;
        }
        std::ranges::transform(mesh.positions, places.begin(), [&](vec3 position) {
            return to_shadow_map(scenery, instance.to_stage(position));
        });
        const vec3 sun = scenery.to_sun * instance.duals();
        for (const Mesh::Face& face : mesh.faces) {
            if (const auto& at = face.positions; dot(face.normal, sun) > 0) {
                cast_polygon(std::array{places[at[0]], places[at[1]], places[at[2]], places[at[3]]}, heights);
            }
        }
    }
}

} // namespace

// In steps, so that zooming seldom has the level drawn again.
double ShadowMapper::side_m(const Camera& camera) {
    constexpr double least_m = 90;
    const double wanted = std::max(2 * camera.distance, least_m);
    const double power = std::exp2(std::ceil(std::log2(wanted)));
    return wanted <= 0.75 * power ? 0.75 * power : power;
}

void ShadowMapper::draw(const Camera& camera, uint64_t level_hash, Stage& stage) {
    constexpr float nothing = -1e6F;
    Scenery& scenery = stage.scenery;
    const double side = side_m(camera);
    // By whole texels, or the edges of shadows would crawl as the camera moves.
    const double step = side / 8;
    const dvec3 slant = dvec3(scenery.to_sun) / double{scenery.to_sun.y};
    const dvec3 middle = round((camera.target - slant * camera.target.y) / step) * step +
                         slant * (std::round(camera.target.y / step) * step);
    const Key key{middle - dvec3(side / 2, 0, side / 2), side, level_hash};
    scenery.shadow_corner = stage.lens.relative(key.corner);
    scenery.shadow_texels_per_metre = static_cast<float>(shadow_texels / side);
    if (key != key_) {
        key_ = key;
        level_heights_.assign(map_side * map_side, nothing);
        cast_level(stage, level_heights_);
    }
    stage.shadow_map = level_heights_;
    for (const Batch& batch : stage.batches) {
        cast_bodies(batch, scenery, stage.shadow_map);
    }
}

} // namespace lpl::render
