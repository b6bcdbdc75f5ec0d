#pragma once

#include "plugins/views/landscape.hpp"
#include "render/scene/scene_graph.hpp"

namespace lpl::test {

using namespace render;

/// Things to draw, and a camera.
struct Exhibit {
    void add(dvec3 position, vec3 half_size, const Material& material = {}, float yaw = 0);
    [[nodiscard]] Stage stage() const;

    SceneGraph graph;
    /// Of what is added next.
    uint32_t look = graph.look(box_mesh(), nullptr);
    uint64_t last_entity = 0;
    /// Null for a bare ground plane at y = 0.
    std::shared_ptr<const lpl_picture_level> level;
    Camera camera;
    /// Neither is a whole number of tiles, or of vectors.
    uint32_t width = 483;
    uint32_t height = 275;
    bool shadows = true;
    float chunk_metres = 0;
};

/// Boxes of all sizes and materials, turned and running into each other, around a place.
[[nodiscard]] Exhibit jumble(uint32_t seed, dvec3 centre = dvec3(0));
/// One of `exhibit_names`.
[[nodiscard]] Exhibit exhibit(std::string_view name);
inline constexpr std::array exhibit_names{
    "jumble",         "top-down",       "far away",        "textures",       "models",
    "near plane",     "floor",          "horizon",         "empty",          "level",
    "level far away", "level top-down", "level on ground", "under the level"};

/// A ball with normals and texture coordinates, as the text of an OBJ file.
[[nodiscard]] std::string ball_obj();
/// Coloured squares over a gradient. Its sides are no powers of two.
[[nodiscard]] Image patterned_image();

[[nodiscard]] Image drawn(Renderer& renderer, const Exhibit& exhibit);
[[nodiscard]] Image read_png(const std::string& path);
/// The share of the pixels in which some channel differs by more than the tolerance.
[[nodiscard]] double share_differing(const Image& a, const Image& b, int tolerance = 3);
/// The share of the pixels that are mostly of a colour.
[[nodiscard]] double share_coloured(const Image& image, Pixel colour);

} // namespace lpl::test
