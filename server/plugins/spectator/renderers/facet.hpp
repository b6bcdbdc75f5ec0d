#pragma once

#include "spectator/renderers/tile.hpp"

namespace lpl::spectator {

/// One face of one instance, or else one of the level.
struct Facet {
    const Batch* batch;
    const Instance* instance;
    const Mesh::Face* face;
    const LevelFace* level_face = nullptr;

    /// Whether the facet has a texture or smooth normals. Otherwise all of it is one Surface.
    [[nodiscard]] bool varies() const {
        return level_face == nullptr && (batch->texture || batch->mesh->is_smooth);
    }
    /// `normal` is the face's on the stage, toward the eye. An instance's may be of any length.
    [[nodiscard]] Surface flat(vec3 normal) const {
        if (level_face != nullptr) {
            return {normal, level_face->albedo, 0, level_roughness, 1};
        }
        const Material& material = instance->material;
        return {normalize(normal), material.albedo, material.metallic, material.roughness, 0};
    }
};

/// How a facet's normal and texture change across it. They follow from a point on the stage, and so it does
/// not matter how that point was found, or how the facet was clipped.
class FacetDetail {
public:
    explicit FacetDetail(const Facet& facet);

    /// At a depth on a pixel's ray.
    [[nodiscard]] Surface at(const Ray& ray, float depth, const Scenery& scenery) const;

private:
    [[nodiscard]] vec2 weights_of(vec3 way) const {
        return {dot(way, gradients_[0]), dot(way, gradients_[1])};
    }
    [[nodiscard]] vec2 uv_step(vec2 weights) const { return uvs_[1] * weights.x + uvs_[2] * weights.y; }

    Surface flat_;
    const Texture* texture_;
    bool is_smooth_;
    vec3 first_corner_;
    /// Of the second and the third corner's weights.
    vec3 gradients_[2];
    /// The first corner's, and how the next two differ from it.
    vec3 normals_[3];
    vec2 uvs_[3];
};

} // namespace lpl::spectator
