#pragma once

#include "render/assets/mesh.hpp"
#include "render/assets/texture.hpp"
#include "render/scene/camera.hpp"
#include "render/scene/tile_mesh.hpp"

namespace lpl::render {

#define SHADER inline
#define SCENERY const Scenery&
#include "render/scenery.glsl"
#undef SHADER
#undef SCENERY

struct Material {
    /// Linear. A texture multiplies it.
    vec3 albedo{0.5F};
    float metallic = 0;
    /// At least 0.1, since the sun is a point.
    float roughness = 0.7F;
    /// How often a texture repeats on a box. With 0 it has the mesh's own coordinates.
    float repeats_per_metre = 0;
};

/// One drawing of a mesh. The Vulkan view reads these as they are.
struct Instance {
    /// At right angles, and as long as the half sizes.
    mat3 axes;
    /// From the eye.
    vec3 centre;
    Material material;
    uint64_t entity;

    [[nodiscard]] vec3 to_stage(vec3 point) const { return centre + axes * point; }
    /// Takes the mesh's normals to the stage's, but for their lengths. Multiplied from the left by a
    /// direction of the stage's, it gives the mesh's.
    [[nodiscard]] mat3 duals() const {
        return {axes[0] / dot(axes[0], axes[0]), axes[1] / dot(axes[1], axes[1]),
                axes[2] / dot(axes[2], axes[2])};
    }
    [[nodiscard]] Ray to_mesh(const Ray& ray) const {
        const mat3 back = duals();
        return {(ray.origin - centre) * back, ray.direction * back};
    }
    [[nodiscard]] float radius() const { return length(axes[0] + axes[1] + axes[2]); }
};

struct Batch {
    std::shared_ptr<const Mesh> mesh;
    /// May be null.
    std::shared_ptr<const Texture> texture;
    std::vector<Instance> instances{};
};

struct PlacedTile {
    std::shared_ptr<const TileMesh> mesh;
    /// Its lower corner, in whole metres from Stage::level_anchor.
    vec3 origin;
};

/// All that a renderer is told of an image.
struct Stage {
    Lens lens;
    Scenery scenery{};
    /// The height in the world of the ground plane, if there is one.
    std::optional<double> ground = 0;
    bool has_shadows = true;
    std::vector<Batch> batches;
    /// The nearest first.
    std::vector<PlacedTile> tiles;
    /// From the eye.
    vec3 level_anchor{};
    /// Row by row, the height of the highest point whose shadow falls on each texel. Where it is empty,
    /// rasterisers let shadows fall only on the ground plane.
    std::vector<float> shadow_map;

    /// The first sum is exact on a tile's border, so its neighbour gets the same point and no crack opens.
    [[nodiscard]] vec3 to_stage(const PlacedTile& tile, vec3 point) const {
        return (point + tile.origin) + level_anchor;
    }
    [[nodiscard]] bool has_planar_shadows() const { return has_shadows && ground && shadow_map.empty(); }
    /// How far a ray goes before it meets the ground plane as that is drawn, or infinity.
    [[nodiscard]] float distance_to_ground(const Ray& ray) const {
        return ground && ray.direction.y < 0 ? (scenery.ground_y - ray.origin.y) / ray.direction.y : INFINITY;
    }
    /// The entity whose box is the first thing under a point of the image, or 0.
    [[nodiscard]] uint64_t pick(vec2 pixel) const;
};

/// A clear afternoon, whose haze hides what is well over `visibility_m` away.
[[nodiscard]] Scenery daylight(const Lens& lens, float visibility_m, std::optional<double> ground = 0);

/// The software rasteriser, the ray tracer, or Vulkan. One thread at a time may use it.
class Renderer {
public:
    virtual ~Renderer() = default;

    /// Gives the image the lens's size, whose sides must be from 1 to Image::max_side.
    [[nodiscard]] virtual Result<> draw(const Stage& stage, Image& image) = 0;
};

} // namespace lpl::render
