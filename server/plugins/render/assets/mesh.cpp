#include "render/assets/mesh.hpp"

namespace lpl::render {
namespace {

Mesh make_box() {
    Mesh box;
    for (uint32_t corner = 0; corner < 8; ++corner) {
        box.positions.push_back(vec3(corner & 1, corner >> 1 & 1, corner >> 2) * 2.0F - 1.0F);
    }
    for (int face = 0; face < 6; ++face) {
        vec3 normal(0);
        normal[face / 2] = face % 2 == 0 ? -1 : 1;
        // A texture stands upright on the sides.
        const vec3 up = face / 2 == 1 ? vec3(0, 0, -1) : vec3(0, 1, 0);
        const vec3 right = cross(up, normal);
        Mesh::Face& made =
            box.faces.emplace_back(Mesh::Face{{}, normal, 1, static_cast<uint32_t>(box.corners.size())});
        const vec2 uvs[] = {{0, 1}, {1, 1}, {1, 0}, {0, 0}};
        for (size_t corner = 0; corner < 4; ++corner) {
            const vec3 place = normal + right * (2 * uvs[corner].x - 1) + up * (1 - 2 * uvs[corner].y);
            made.positions[corner] = (place.x > 0 ? 1 : 0) + (place.y > 0 ? 2 : 0) + (place.z > 0 ? 4 : 0);
            box.corners.push_back({normal, uvs[corner]});
        }
    }
    return box;
}

} // namespace

const std::shared_ptr<const Mesh>& box_mesh() {
    static const auto box = std::make_shared<const Mesh>(make_box());
    return box;
}

} // namespace lpl::render
