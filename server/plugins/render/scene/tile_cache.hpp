#pragma once

#include "render/stage.hpp"

#include <unordered_map>

namespace lpl::render {

/// The tiles within a radius of a place, on x and z.
[[nodiscard]] std::vector<lpl_picture_tile> tiles_near(const lpl_picture_level& level, dvec3 centre,
                                                       double radius);

/// Makes a mesh of each tile that is asked for, and keeps it by the tile's hash. So it needs no word of a
/// change of level, and the tiles that stay the same cost nothing then.
class TileCache {
public:
    static constexpr size_t usual_max_faces = 2'000'000;

    /// A stage gets the nearest tiles until they have this many faces, and the cache holds about twice that.
    explicit TileCache(size_t max_faces = usual_max_faces) : max_faces_(max_faces) {}

    [[nodiscard]] std::shared_ptr<const TileMesh> mesh(const lpl_picture_level& level,
                                                       const lpl_picture_tile& tile);
    /// Replaces the stage's tiles: those in its lens's view up to `range_m` from the eye, and for their
    /// shadows all within `near_m` of `target`.
    void place(const lpl_picture_level& level, double range_m, dvec3 target, double near_m, Stage& stage);
    /// How far a ray goes before it meets the level, up to `max_distance_m`. `direction` is of length 1.
    [[nodiscard]] double cast(const lpl_picture_level& level, dvec3 from, dvec3 direction,
                              double max_distance_m);

private:
    size_t max_faces_;
    std::unordered_map<uint64_t, std::shared_ptr<const TileMesh>> meshes_;
    size_t held_faces_ = 0;
};

} // namespace lpl::render
