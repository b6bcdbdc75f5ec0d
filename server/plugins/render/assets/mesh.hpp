#pragma once

#include "kit/result.hpp"
#include "kit/vectors.hpp"

#include <array>
#include <memory>
#include <vector>

namespace lpl::render {

using namespace kit;

/// A shape that fills the box from -1 to 1.
struct Mesh {
    static constexpr size_t max_faces = 100'000;

    /// A triangle or a parallelogram, counter-clockwise from outside.
    struct Face {
        /// A triangle's last two are the same.
        std::array<uint32_t, 4> positions;
        /// Its plane is where dot(normal, point) == offset.
        vec3 normal;
        float offset;
        /// The others follow it.
        uint32_t first_corner;

        [[nodiscard]] uint32_t corner_count() const { return positions[2] == positions[3] ? 3 : 4; }
    };

    struct Corner {
        vec3 normal;
        vec2 uv;
    };

    std::vector<vec3> positions;
    std::vector<Face> faces;
    std::vector<Corner> corners;
    /// Some corner's normal is not its face's.
    bool is_smooth = false;
};

/// Its faces are in the order of Entry::face.
[[nodiscard]] const std::shared_ptr<const Mesh>& box_mesh();

/// Reads Wavefront OBJ: positions, normals, texture coordinates and faces. It opens no file that the text
/// names.
[[nodiscard]] Result<Mesh> parse_obj(std::string_view text);

} // namespace lpl::render
