#include "render/scene/tile_mesh.hpp"

#include "render/assets/image.hpp"

#include <cmath>

namespace lpl::render {
namespace {

struct ColourStop {
    float at;
    Pixel colour;
};

// By height in metres. A level has no materials, and a tile's colours may depend on nothing outside it.
constexpr ColourStop terrain_ramp[] = {{-12, rgb(0x3c5c33)}, {0, rgb(0x557a35)},   {9, rgb(0x74893d)},
                                       {40, rgb(0x4d6b38)},  {200, rgb(0x7d7752)}, {900, rgb(0x85807a)},
                                       {2000, rgb(0xd8dce2)}};
// By slope in degrees: floors, ramps, roofs, what is too steep to walk on, and walls.
constexpr ColourStop mesh_ramp[] = {{4, rgb(0x8f8a80)},  {14, rgb(0x9a835f)}, {28, rgb(0x9a7550)},
                                    {34, rgb(0x9a5640)}, {52, rgb(0x914c39)}, {60, rgb(0x456348)},
                                    {76, rgb(0x456348)}, {83, rgb(0xc2b59b)}};
constexpr Pixel bare_rock = rgb(0x7a7166);

vec3 colour_at(std::span<const ColourStop> ramp, float value) {
    size_t upper = 1;
    while (upper + 1 < ramp.size() && ramp[upper].at < value) {
        ++upper;
    }
    const ColourStop& from = ramp[upper - 1];
    const ColourStop& to = ramp[upper];
    return glm::mix(to_linear(from.colour), to_linear(to.colour),
                    std::clamp((value - from.at) / (to.at - from.at), 0.0F, 1.0F));
}

/// The same from both sides, so that two faces in one plane do not flicker.
vec3 level_albedo(vec3 normal, float height, bool is_terrain) {
    const float slope = std::acos(std::min(std::abs(normal.y), 1.0F)) * 57.29578F;
    if (is_terrain) {
        return glm::mix(colour_at(terrain_ramp, height), to_linear(bare_rock),
                        glm::smoothstep(28.0F, 46.0F, slope));
    }
    // Indoors no sunlight tells two walls apart.
    return colour_at(mesh_ramp, slope) * (1.0F - normal.z * normal.z * vec3(0.16F, 0.24F, 0.3F));
}

} // namespace

// Two faces get opposite values for the edge that they share, so no ray slips between them.
float LevelFace::meet(const Ray& ray) const {
    const vec3 from[] = {corners[0] - ray.origin, corners[1] - ray.origin, corners[2] - ray.origin};
    bool is_left = false;
    bool is_right = false;
    for (size_t edge = 0; edge < 3; ++edge) {
        const double side = dot(dvec3(ray.direction), cross(dvec3(from[edge]), dvec3(from[(edge + 1) % 3])));
        is_left |= side > 0;
        is_right |= side < 0;
    }
    return is_left != is_right ? dot(normal, from[0]) / dot(normal, ray.direction) : INFINITY;
}

TileMesh::TileMesh(const lpl_picture_level& level, const lpl_picture_tile& tile) {
    faces_.reserve(tile.triangle_count);
    level.visit_tile(
        &level, &tile,
        [](void* user, const float corners[3][3], bool is_terrain) {
            static_cast<TileMesh*>(user)->add({to_vec3(corners[0]), to_vec3(corners[1]), to_vec3(corners[2])},
                                              is_terrain);
        },
        this);
    faces_.shrink_to_fit();
}

void TileMesh::add(const std::array<vec3, 3>& corners, bool is_terrain) {
    const dvec3 area = cross(dvec3(corners[1]) - dvec3(corners[0]), dvec3(corners[2]) - dvec3(corners[0]));
    if (area == dvec3(0)) {
        return;
    }
    if (faces_.size() % cluster_faces == 0) {
        clusters_.emplace_back();
    }
    const vec3 normal = normalize(area);
    faces_.push_back({corners, normal,
                      level_albedo(normal, (corners[0].y + corners[1].y + corners[2].y) / 3, is_terrain)});
    for (const vec3 corner : corners) {
        clusters_.back().add({corner, corner});
    }
    bounds_.add(clusters_.back());
}

float TileMesh::cast(const Ray& ray, float least, float max_distance) const {
    const auto may_meet = [&](const Bounds& box) {
        // A flat box would have no inside.
        const vec3 half = box.half_size() + 0.01F;
        const auto entry = enter_unit_box({(ray.origin - box.middle()) / half, ray.direction / half});
        return entry && entry->distance < max_distance;
    };
    if (faces_.empty() || !may_meet(bounds_)) {
        return max_distance;
    }
    for (size_t cluster = 0; cluster < clusters_.size(); ++cluster) {
        if (may_meet(clusters_[cluster])) {
            for (const LevelFace& face : faces_of(cluster)) {
                const float distance = face.meet(ray);
                max_distance = distance >= least && distance < max_distance ? distance : max_distance;
            }
        }
    }
    return max_distance;
}

} // namespace lpl::render
