#pragma once

#include "kit/vectors.hpp"
#include "lpl/plugin/adapter.h"

#include <array>
#include <span>
#include <vector>

namespace lpl::render {

using namespace kit;

/// A triangle of a level. It is seen from both sides, and has one colour.
struct LevelFace {
    std::array<vec3, 3> corners;
    /// Of the side from which the corners run counter-clockwise.
    vec3 normal;
    vec3 albedo;

    /// The distance along the ray to it, or infinity.
    [[nodiscard]] float meet(const Ray& ray) const;
};

/// A tile's triangles. x and z count from the tile's lower corner, and y from 0.
class TileMesh {
public:
    /// Faces that follow each other lie close together, and are culled in runs of this many.
    static constexpr size_t cluster_faces = 64;

    TileMesh(const lpl_picture_level& level, const lpl_picture_tile& tile);

    [[nodiscard]] std::span<const LevelFace> faces() const { return faces_; }
    [[nodiscard]] std::span<const Bounds> clusters() const { return clusters_; }
    [[nodiscard]] std::span<const LevelFace> faces_of(size_t cluster) const {
        const size_t first = cluster * cluster_faces;
        return faces().subspan(first, std::min(cluster_faces, faces_.size() - first));
    }
    [[nodiscard]] const Bounds& bounds() const { return bounds_; }

    /// The distance to the first face between `least` and `max_distance`, or else `max_distance`.
    [[nodiscard]] float cast(const Ray& ray, float least, float max_distance) const;

private:
    void add(const std::array<vec3, 3>& corners, bool is_terrain);

    std::vector<LevelFace> faces_;
    std::vector<Bounds> clusters_;
    Bounds bounds_;
};

} // namespace lpl::render
