#pragma once

#include "core/containers/scratch.hpp"
#include "level/level.hpp"
#include "physics/cpu/tile_prefetcher.hpp"
#include "proto/geometry/floor.h"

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
    /// Field by field: a copy of the whole would wait for the stores that made it.
    void add(int64_t x, int32_t y, int64_t z, int32_t half_x, int32_t half_y, int32_t half_z, int32_t range) {
        Query& query = *queries_.extend(1);
        query.x = x;
        query.z = z;
        query.y = y;
        query.half_size[axis_x] = half_x;
        query.half_size[axis_y] = half_y;
        query.half_size[axis_z] = half_z;
        query.range = range;
    }
    /// Gives for each query the change of y that stands the box on the level, or LPL_NO_FLOOR. Advances
    /// the prefetcher meanwhile.
    [[nodiscard]] std::span<const int32_t> run(const Level& level, TilePrefetcher& prefetcher);

    [[nodiscard]] size_t memory_bytes() const;

    /// What is known of the highest points under and over a query's footprint, counted from its y.
    struct Tops {
        int32_t least_walkable;
        int32_t most_walkable;
        int32_t least_of_any;
        int32_t most_steep;
    };

    /// In Tops::most_steep, this value has the box searched again singly.
    static constexpr int32_t unknown_top = 1 << 30;
    /// Past this, a coordinate is too large for the floats.
    static constexpr int32_t float_range = 1 << 22;

    /// The SIMD passes go through this many rows at once. A column has room for a leaf more, and is no power
    /// of two long, so that the columns do not compete for the same cache sets.
    static constexpr size_t block_rows = 256;
    template <size_t columns, class Value = int32_t>
    struct alignas(64) Block {
        Value at[columns][block_rows + 32];
    };
    /// See top_of_cells().
    enum CellColumn { first_pair = 0, low_u = 6, low_v, high_u, high_v, cell_columns };

    /// What the triangles of one leaf share, for one query. Lengths count from the box's centre.
    enum SharedColumn {
        first_origin = 0,
        half_x_column = 3,
        half_z_column,
        ceiling_column,
        query_column,
        shared_columns
    };

    struct Triangles {
        /// As in a leaf.
        Block<9, int16_t> corners;
        Block<shared_columns> shared;
        /// For each row, the four values of a Tops.
        alignas(64) int32_t tops[4 * (block_rows + 32)];
    };

    /// One query in one tile.
    struct Probe {
        const lpl_tile* tile;
        const lpl_tile_leaf* leaves;
        /// The origin is that of a leaf whose `base_y` is 0.
        int32_t shared[shared_columns];
        int32_t min_y;
        int32_t max_y;
        lpl_probe for_nodes;
    };

    /// The nodes of one height, or the leaves, that probes are to look at. Each step is a row.
    struct Steps {
        Scratch<uint32_t> probes;
        /// Of the node or leaf, among those of its height.
        Scratch<uint32_t> indices;

        [[nodiscard]] size_t size() const { return probes.size(); }
        void resize(size_t count) {
            probes.resize(count);
            indices.resize(count);
        }
        [[nodiscard]] size_t memory_bytes() const { return total_memory_bytes(probes, indices); }
    };

private:
    struct PatchUse {
        const lpl_patch* patch;
        uint32_t query;
    };

    void enter_tile(uint32_t query, const lpl_tile* tile, const lpl_tile_box& box);
    void add_cells(uint32_t query, const lpl_tile* tile, const lpl_patch& patch, const lpl_tile_box& box);
    void measure_cells();
    void measure_triangles(TilePrefetcher& prefetcher);

    [[nodiscard]] int32_t conclude(const Level& level, uint32_t index) const;

    Scratch<Query> queries_;
    Scratch<Tops> tops_;
    Scratch<int32_t> heights_;
    Scratch<Probe> probes_;
    /// By the height in the tree, from the leaves up.
    std::array<Steps, LPL_TILE_MAX_DEPTH + 1> steps_;
    /// For each step of one height, a bit for each child or triangle that its probe meets.
    Scratch<uint32_t> masks_;
    /// The steps that meet a triangle.
    Scratch<uint32_t> hits_;

    size_t cell_count_ = 0;
    std::array<PatchUse, block_rows> patch_uses_{};
    Block<cell_columns> cells_{};
    Block<1> cell_tops_{};
    Triangles triangles_{};
};

} // namespace lpl
