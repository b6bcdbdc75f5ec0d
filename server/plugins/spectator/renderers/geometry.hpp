#pragma once

#include "spectator/renderers/facet.hpp"

#include <span>

namespace lpl::spectator {

/// A convex shape in the image, counter-clockwise. A triangle's last two corners are the same.
struct Outline {
    /// Corners snap to the same grid as a GPU's.
    static constexpr int fraction_bits = 8;
    /// In pixels from the image's middle. What reaches farther is clipped, so that an edge's value within a
    /// tile fits 32 bits.
    static constexpr int guard_band = 4000;

    int32_t x[4];
    int32_t y[4];
};

/// A value that is linear in the image.
struct Slope {
    float at_corner;
    float across;
    float down;
};

struct Polygon {
    Outline outline;
    Slope nearness;
    /// A face that is seen edge-on has a slope that shoots off within the rounding of its corners.
    float farthest;
    float nearest;
    /// On the stage, of any length.
    vec3 normal;
    Facet facet;
};

/// The nearness of the plane where dot(normal, point) == offset.
[[nodiscard]] Slope nearness_of(const Scenery& scenery, vec3 normal, float offset);

/// Culls, clips and projects some of a stage's instances and tiles, and sorts the results into tiles.
class Geometry {
public:
    struct Bin {
        std::vector<uint32_t> shadows;
        std::vector<uint32_t> polygons;
    };

    /// The stage must last until the next call.
    void begin(const Stage& stage);
    void add(const Batch& batch, std::span<const Instance> instances);
    /// The clusters from `first` up to `last`.
    void add(const PlacedTile& tile, size_t first, size_t last);

    [[nodiscard]] const Bin& bin(size_t tile) const { return bins_[tile]; }
    [[nodiscard]] const Outline& shadow(uint32_t index) const { return shadows_[index]; }
    [[nodiscard]] const Polygon& polygon(uint32_t index) const { return polygons_[index]; }

private:
    enum class Containment : uint8_t { outside, inside, needs_clipping };

    struct Corner {
        int32_t x;
        int32_t y;
        float nearness;
    };

    [[nodiscard]] Containment containment_of(vec3 centre, float radius) const;
    [[nodiscard]] Corner project(vec3 view) const;
    /// Calls `emit` with the four corners of each piece that is left of a convex face on the stage.
    template <class Emit>
    void clip(std::span<const vec3> face, Emit emit) const;
    template <class Place, class Faces, class Emit>
    void outline_faces(const Mesh& mesh, Containment containment, Place place, Faces is_drawn, Emit emit);
    /// False if it covers no pixel's centre.
    bool file(const Outline& outline, std::vector<uint32_t> Bin::* list, size_t index);
    void add_body(const Batch& batch, const Instance& instance, const mat3& duals, Containment containment);
    void add_level_face(const PlacedTile& tile, const LevelFace& face, Containment containment);
    void add_shadow(const Mesh& mesh, const Instance& instance, const mat3& duals, Containment containment);

    const Stage* stage_ = nullptr;
    Lens lens_;
    /// The lens's axes, in doubles for clipping.
    glm::dmat3 axes_{};
    std::vector<Corner> corners_;
    std::vector<Outline> shadows_;
    std::vector<Polygon> polygons_;
    std::vector<Bin> bins_;
};

} // namespace lpl::spectator
