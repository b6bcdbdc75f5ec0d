#include "spectator/renderers/facet.hpp"

namespace lpl::spectator {

FacetDetail::FacetDetail(const Facet& facet)
    : texture_(facet.batch->texture.get()), is_smooth_(facet.batch->mesh->is_smooth) {
    const Mesh& mesh = *facet.batch->mesh;
    const Instance& instance = *facet.instance;
    const Mesh::Face& face = *facet.face;
    const mat3 duals = instance.duals();
    flat_ = facet.flat(duals * face.normal);

    const vec3 first = mesh.positions[face.positions[0]];
    first_corner_ = instance.to_stage(first);
    const vec3 sides[] = {instance.axes * (mesh.positions[face.positions[1]] - first),
                          instance.axes * (mesh.positions[face.positions[2]] - first)};
    const float twice_area = dot(cross(sides[0], sides[1]), flat_.normal);
    gradients_[0] = cross(sides[1], flat_.normal) / twice_area;
    gradients_[1] = cross(flat_.normal, sides[0]) / twice_area;

    vec2 repeats(1);
    if (instance.material.repeats_per_metre != 0) {
        // Along a box's lower edge, and then up.
        repeats = vec2(length(sides[0]), length(sides[1] - sides[0])) * instance.material.repeats_per_metre;
    }
    for (uint32_t index = 0; index < 3; ++index) {
        const Mesh::Corner& corner = mesh.corners[face.first_corner + index];
        normals_[index] = normalize(duals * corner.normal) - (index != 0 ? normals_[0] : vec3(0));
        uvs_[index] = corner.uv * repeats - (index != 0 ? uvs_[0] : vec2(0));
    }
}

Surface FacetDetail::at(const Ray& ray, float depth, const Scenery& scenery) const {
    Surface surface = flat_;
    const vec2 weights = weights_of(ray.at(depth) - first_corner_);
    if (is_smooth_) {
        const vec3 normal = normals_[0] + normals_[1] * weights.x + normals_[2] * weights.y;
        surface.normal = dot(normal, normal) > 0 ? normalize(normal) : surface.normal;
    }
    if (texture_ != nullptr) {
        const vec3 slide = ray.direction / dot(ray.direction, flat_.normal);
        const auto step = [&](vec3 aside) {
            return uv_step(weights_of(aside - slide * dot(aside, flat_.normal)));
        };
        surface.albedo *= texture_->sample(uvs_[0] + uv_step(weights),
                                           step(scenery.origin_across + scenery.direction_across * depth),
                                           step(scenery.origin_down + scenery.direction_down * depth));
    }
    return surface;
}

} // namespace lpl::spectator
