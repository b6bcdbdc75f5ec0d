#pragma once

#include "core/scratch.hpp"
#include "level/level.hpp"
#include "proto/floor.h"

namespace lpl {

/// lpl_floor_height() for many boxes at once, with the same results.
///
/// One search mostly waits for memory, and then branches in ways that cannot be predicted. Here all the
/// searches go down their trees together, and the triangles that they find are measured eight at a time. That
/// is done in floating point with a bound on its error, which only decides what the integers would: where the
/// bounds leave any doubt, the box is searched again singly.
class FloorSearch {
public:
    /// As the arguments of lpl_floor_height(), in the world's coordinates. The slope is the default.
    struct Query {
        int64_t x;
        int64_t z;
        int32_t y;
        int32_t half_size[3];
        int32_t range;
    };

    void clear() { queries_.clear(); }
    void add(const Query& query) { queries_.push_back(query); }
    /// Gives for each query the change of y that stands the box on the level, or LPL_NO_FLOOR.
    [[nodiscard]] std::span<const int32_t> run(const Level& level);

    [[nodiscard]] size_t memory_bytes() const;

    /// What is known of the highest points under and over a query's footprint, counted from its y.
    struct Tops {
        int32_t least_walkable;
        int32_t most_walkable;
        int32_t least_of_any;
        int32_t most_steep;
    };

    /// Each is a column of this many rows, which the SIMD passes go through at once.
    static constexpr size_t block_rows = 256;
    template <size_t columns>
    struct alignas(64) Block {
        int32_t at[columns][block_rows];
    };
    enum TriangleColumn { first_corner = 0, half_x = 9, half_z, ceiling, triangle_columns };
    /// A cell column holds a sample in its lower half, and the next along x in its upper.
    enum CellColumn { first_pair = 0, low_u = 6, high_u, low_v, high_v, cell_columns };

private:
    /// One query in one tile.
    struct Probe {
        const lpl_tile* tile;
        uint32_t query;
        /// The tile's centre, from the box's.
        int32_t centre_x;
        int32_t centre_z;
        int32_t min_y;
        int32_t max_y;
        lpl_probe for_nodes;
    };

    /// A node, a leaf or a triangle that a probe is to look at.
    struct Step {
        uint32_t probe;
        uint32_t index;
    };

    struct PatchUse {
        const lpl_patch* patch;
        uint32_t query;
    };

    void enter_tile(uint32_t query, const lpl_tile* tile, const lpl_tile_box& box);
    void add_cells(uint32_t query, const lpl_tile* tile, const lpl_patch& patch, const lpl_tile_box& box);
    void measure_cells();
    void descend();
    void measure_triangles();

    [[nodiscard]] int32_t conclude(const Level& level, uint32_t index) const;

    Scratch<Query> queries_;
    Scratch<Tops> tops_;
    Scratch<int32_t> heights_;
    Scratch<Probe> probes_;
    /// By the height in the tree, from the leaves up.
    std::array<Scratch<Step>, LPL_TILE_MAX_DEPTH + 1> steps_;
    Scratch<Step> found_;

    size_t cell_count_ = 0;
    std::array<PatchUse, block_rows> patch_uses_{};
    Block<cell_columns> cells_{};
    Block<triangle_columns> triangles_{};
    Block<4> measured_{};
};

} // namespace lpl
