#include "physics/cpu/floor_search.hpp"

#include "core/maths/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "physics/cpu/floor_search.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// After foreach_target.h, which includes this file again for each instruction set.
#include "physics/cpu/cell_lanes.hpp"

HWY_BEFORE_NAMESPACE();
namespace lpl::HWY_NAMESPACE {
namespace {

using FloatTag = hn::RebindToFloat<Tag>;
using Floats = hn::Vec<FloatTag>;
constexpr FloatTag floats;

HWY_INLINE Floats constant(float value) {
    return hn::Set(floats, value);
}

HWY_INLINE Floats largest(const Floats (&values)[3]) {
    return hn::Max(values[0], hn::Max(values[1], values[2]));
}

HWY_INLINE Floats smallest(const Floats (&values)[3]) {
    return hn::Min(values[0], hn::Min(values[1], values[2]));
}

// lpl_profile_top(), where `along` is the corners' x or z.
HWY_INLINE Floats profile_top(const Floats (&along)[3], const Floats (&y)[3], Floats top, Floats half) {
    const Floats summit =
        hn::IfThenElse(y[0] == top, along[0], hn::IfThenElse(y[1] == top, along[1], along[2]));
    const Floats border = hn::Min(hn::Max(summit, hn::Neg(half)), half);
    Floats highest = smallest(y);
#pragma GCC unroll 3
    for (size_t edge = 0; edge < 3; ++edge) {
        const size_t next = (edge + 1) % 3;
        const Floats before = border - along[edge];
        const Floats run = along[next] - along[edge];
        const auto upright = run == hn::Zero(floats);
        const auto crosses = hn::AndNot(upright, before * (border - along[next]) <= hn::Zero(floats));
        const Floats height =
            y[edge] + (y[next] - y[edge]) * (before / hn::IfThenElse(upright, constant(1), run));
        highest = hn::IfThenElse(crosses, hn::Max(highest, height), highest);
    }
    return hn::IfThenElse(border == summit, top, highest);
}

// Copies the chosen ones of a leaf's eight values to the front of `to`, and rubbish after them.
HWY_INLINE void pack_leaf_row(const int16_t* values, uint32_t chosen, int16_t* to) {
#if HWY_TARGET == HWY_SCALAR
    for (; chosen != 0; chosen &= chosen - 1) {
        *to++ = values[std::countr_zero(chosen)];
    }
#else
    alignas(64) static constexpr auto sources = [] {
        std::array<std::array<uint8_t, 16>, 256> table{};
        for (size_t bits = 0; bits < table.size(); ++bits) {
            for (uint8_t byte = 0, count = 0; byte < 16; ++byte) {
                if ((bits >> (byte / 2) & 1) != 0) {
                    table[bits][count++] = byte;
                }
            }
        }
        return table;
    }();
    const hn::Full128<uint8_t> bytes;
    hn::StoreU(hn::TableLookupBytes(hn::LoadU(bytes, reinterpret_cast<const uint8_t*>(values)),
                                    hn::Load(bytes, sources[chosen].data())),
               bytes, reinterpret_cast<uint8_t*>(to));
#endif
}

// Bounds on what lpl_raise_tops() gives for each triangle, which it adds to the queries' tops. The inputs are
// whole numbers under 2^23, so they and their differences are exact. Each product or sum adds an error of
// 2^-24 of its size, and the tolerances here are over twice what those come to.
void measure_triangle_rows(FloorSearch::Triangles& block, size_t count, FloorSearch::Tops* tops) {
    const Floats zero = hn::Zero(floats);
    for (size_t row = 0; row < count; row += lanes) {
        const auto shared = [&](size_t column) HWY_ATTR { return load(block.shared.at[column] + row); };
        const auto corner = [&](size_t place) HWY_ATTR {
            const Ints steps =
                hn::PromoteTo(tag, hn::Load(hn::Rebind<int16_t, Tag>(), block.corners.at[place] + row));
            return hn::ConvertTo(floats, hn::ShiftLeft<LPL_LATTICE_SHIFT>(steps) + shared(place % 3));
        };
        const Floats x[3] = {corner(0), corner(3), corner(6)};
        const Floats y[3] = {corner(1), corner(4), corner(7)};
        const Floats z[3] = {corner(2), corner(5), corner(8)};
        const Floats half_x = hn::ConvertTo(floats, shared(FloorSearch::half_x_column));
        const Floats half_z = hn::ConvertTo(floats, shared(FloorSearch::half_z_column));
        const Floats top = largest(y);
        const auto near = hn::And(hn::And(hn::And(smallest(x) < half_x, largest(x) > hn::Neg(half_x)),
                                          hn::And(smallest(z) < half_z, largest(z) > hn::Neg(half_z))),
                                  smallest(y) <= hn::ConvertTo(floats, shared(FloorSearch::ceiling_column)));
        const Floats width = hn::Max(largest(x) - smallest(x), largest(z) - smallest(z));
        const Floats height = top - smallest(y);
        const Floats span = width + constant(2) * hn::Max(half_x, half_z);
        const Floats edge_x[3] = {x[1] - x[0], x[2] - x[1], x[0] - x[2]};
        const Floats edge_z[3] = {z[1] - z[0], z[2] - z[1], z[0] - z[2]};

        auto overlaps = near;
        auto may_overlap = near;
#pragma GCC unroll 3
        for (size_t edge = 0; edge < 3; ++edge) {
            const size_t next = (edge + 1) % 3;
            const Floats middle = edge_x[edge] * z[edge] - edge_z[edge] * x[edge];
            const Floats area = edge_z[edge] * edge_x[next] - edge_x[edge] * edge_z[next];
            const Floats depth = hn::Abs(edge_z[edge]) * half_x + hn::Abs(edge_x[edge]) * half_z +
                                 hn::Min(middle - hn::Min(area, zero), hn::Max(area, zero) - middle);
            const Floats tolerance =
                (hn::Abs(edge_x[edge]) + hn::Abs(edge_z[edge])) * span * constant(0x1p-20F);
            overlaps = hn::And(overlaps, depth >= tolerance);
            may_overlap = hn::And(may_overlap, depth >= hn::Neg(tolerance));
        }

        const Floats normal_x = (y[1] - y[0]) * edge_z[1] - edge_z[0] * (y[2] - y[1]);
        const Floats normal_y = edge_z[0] * edge_x[1] - edge_x[0] * edge_z[1];
        const Floats normal_z = edge_x[0] * (y[2] - y[1]) - (y[1] - y[0]) * edge_x[1];
        const Floats gentleness =
            hn::Abs(normal_y) * constant(float{LPL_DEFAULT_MAX_SLOPE} / float{LPL_FIXED_ONE}) -
            hn::Sqrt(normal_x * normal_x + normal_z * normal_z);
        const Floats doubt = width * hn::Max(width, height) * constant(0x1p-19F) + constant(4);
        const auto walkable = gentleness > doubt;
        const auto steep = gentleness < hn::Neg(doubt);

        const Floats profiles = hn::Min(profile_top(x, y, top, half_x), profile_top(z, y, top, half_z));
        const Floats per_normal_y = constant(1) / hn::IfThenElse(walkable, normal_y, constant(1));
        const Floats fall_x = normal_x * per_normal_y;
        const Floats fall_z = normal_z * per_normal_y;
        const Floats face =
            y[0] + fall_x * x[0] + fall_z * z[0] + hn::Abs(fall_x) * half_x + hn::Abs(fall_z) * half_z;
        const Floats estimate = hn::IfThenElse(walkable, hn::Min(face, profiles), profiles);
        const Floats error =
            hn::IfThenElseZero(walkable, width * height * span * hn::Abs(per_normal_y) * constant(0x1p-18F)) +
            (span + height + hn::Abs(top)) * constant(0x1p-21F);
        const Floats limit = constant(0x1p24F);
        const Ints least = hn::ConvertTo(tag, hn::Ceil(hn::Max(estimate - error, hn::Neg(limit))));
        const Ints most = hn::ConvertTo(tag, hn::Ceil(hn::Min(estimate + error, limit)));

        const auto only = [&](auto chosen, Ints values) HWY_ATTR {
            return hn::IfThenElse(hn::RebindMask(tag, chosen), values, splat(-FloorSearch::unknown_top));
        };
        hn::StoreInterleaved4(only(hn::And(overlaps, walkable), least),
                              only(hn::AndNot(steep, may_overlap), most),
                              only(hn::And(overlaps, hn::Or(walkable, steep)), least),
                              only(hn::AndNot(walkable, may_overlap), most), tag, block.tops + 4 * row);
    }
    const hn::CappedTag<int32_t, 4> four;
    static_assert(sizeof(FloorSearch::Tops) == sizeof(int32_t[4]));
    for (size_t row = 0; row < count; ++row) {
        auto* const known =
            reinterpret_cast<int32_t*>(tops + block.shared.at[FloorSearch::query_column][row]);
        for (size_t lane = 0; lane < 4; lane += hn::MaxLanes(four)) {
            hn::StoreU(hn::Max(hn::LoadU(four, known + lane), hn::Load(four, block.tops + 4 * row + lane)),
                       four, known + lane);
        }
    }
}

} // namespace

// The two functions below find all their masks in one loop, and use them in another. In a single loop, the
// place of each store would depend on a node or leaf that may still be on its way from memory, and the loads
// of the later steps would wait behind that store.

// Takes the probes from the nodes of one height to the children that they meet, and appends those to `below`.
void descend_steps(const FloorSearch::Probe* probes, const FloorSearch::Steps& steps, size_t height,
                   uint32_t* masks, FloorSearch::Steps& below) {
    const size_t count = steps.size();
    const uint32_t* const step_probes = steps.probes.data();
    const uint32_t* const indices = steps.indices.data();
    for (size_t step = 0; step < count; ++step) {
        const FloorSearch::Probe& probe = probes[step_probes[step]];
        const auto* const nodes =
            static_cast<const lpl_tile_node*>(lpl_tile_part(probe.tile, probe.tile->tree_at[height]));
        masks[step] = lpl_node_mask(nodes + indices[step], &probe.for_nodes);
    }

    // For each mask, the numbers of its bits.
    alignas(64) static constexpr auto children = [] {
        std::array<std::array<uint8_t, LPL_TILE_FAN>, 256> table{};
        for (size_t bits = 0; bits < table.size(); ++bits) {
            for (uint8_t child = 0, found = 0; child < LPL_TILE_FAN; ++child) {
                if ((bits >> child & 1) != 0) {
                    table[bits][found++] = child;
                }
            }
        }
        return table;
    }();
    const hn::CappedTag<uint32_t, LPL_TILE_FAN> fan;
    const hn::Rebind<uint8_t, decltype(fan)> bytes;
    size_t end = below.size();
    below.resize(end + count * LPL_TILE_FAN);
    uint32_t* const below_probes = below.probes.data();
    uint32_t* const below_indices = below.indices.data();
    for (size_t step = 0; step < count; ++step) {
        const uint32_t mask = masks[step];
        const auto probe = hn::Set(fan, step_probes[step]);
        const auto first = hn::Set(fan, indices[step] * LPL_TILE_FAN);
        // All eight are written, since the number that count cannot be predicted.
        for (size_t lane = 0; lane < LPL_TILE_FAN; lane += hn::MaxLanes(fan)) {
            hn::StoreU(first + hn::PromoteTo(fan, hn::LoadU(bytes, children[mask].data() + lane)), fan,
                       below_indices + end + lane);
            hn::StoreU(probe, fan, below_probes + end + lane);
        }
        end += static_cast<size_t>(std::popcount(mask));
    }
    below.resize(end);
}

// Measures the triangles that the probes meet in their leaves. `masks` and `hits` need a vector to spare.
void measure_leaves(const FloorSearch::Probe* probes, const FloorSearch::Steps& steps, uint32_t* masks,
                    uint32_t* hits, FloorSearch::Triangles& block, FloorSearch::Tops* tops,
                    TilePrefetcher& prefetcher) {
    const size_t step_count = steps.size();
    const uint32_t* const step_probes = steps.probes.data();
    const uint32_t* const indices = steps.indices.data();
    constexpr size_t steps_ahead = 12;
    for (size_t step = 0; step < step_count; ++step) {
        const size_t later = std::min(step + steps_ahead, step_count - 1);
        const lpl_tile_leaf& coming = probes[step_probes[later]].leaves[indices[later]];
        __builtin_prefetch(coming.corners[0]);
        __builtin_prefetch(coming.corners[1][axis_y]);
        __builtin_prefetch(coming.corners[2][axis_z]);
        __builtin_prefetch(&coming.present);
        const FloorSearch::Probe& probe = probes[step_probes[step]];
        const lpl_tile_leaf& leaf = probe.leaves[indices[step]];
        const lpl_probe box{{probe.for_nodes.min[axis_x],
                             lpl_tile_narrow(int64_t{probe.min_y} - leaf.base_y, LPL_LATTICE_SHIFT),
                             probe.for_nodes.min[axis_z]},
                            {probe.for_nodes.max[axis_x],
                             lpl_tile_narrow(int64_t{probe.max_y} - leaf.base_y, LPL_LATTICE_SHIFT),
                             probe.for_nodes.max[axis_z]}};
        masks[step] = lpl_leaf_mask(&leaf, &box);
    }
    size_t hit_count = 0;
    for (size_t step = 0; step < step_count; step += lanes) {
        hit_count += list_rows(load(masks + step) != hn::Zero(tag), step, step_count, hits + hit_count);
    }

    // At this rate, a batch of searches asks for about as much as it reads.
    constexpr uint32_t lines_for_a_leaf = 2;
    const hn::CappedTag<int32_t, LPL_TILE_FAN> fan;
    size_t count = 0;
    for (const uint32_t step : std::span(hits, hit_count)) {
        const FloorSearch::Probe& probe = probes[step_probes[step]];
        const lpl_tile_leaf& leaf = probe.leaves[indices[step]];
        const uint32_t chosen = masks[step];
        prefetcher.advance(lines_for_a_leaf);
        const int32_t base_y = leaf.base_y + probe.shared[axis_y];
        if ((leaf.wide & chosen) != 0 || std::abs(base_y) > FloorSearch::float_range) [[unlikely]] {
            tops[probe.shared[FloorSearch::query_column]].most_steep = FloorSearch::unknown_top;
            continue;
        }
#pragma GCC unroll 9
        for (size_t place = 0; place < 9; ++place) {
            pack_leaf_row(leaf.corners[place / 3][place % 3], chosen, block.corners.at[place] + count);
        }
#pragma GCC unroll 7
        for (size_t column = 0; column < FloorSearch::shared_columns; ++column) {
            for (size_t lane = 0; lane < LPL_TILE_FAN; lane += hn::MaxLanes(fan)) {
                hn::StoreU(hn::Set(fan, column == axis_y ? base_y : probe.shared[column]), fan,
                           block.shared.at[column] + count + lane);
            }
        }
        count += static_cast<size_t>(std::popcount(chosen));
        if (count >= FloorSearch::block_rows) {
            measure_triangle_rows(block, std::exchange(count, 0), tops);
        }
    }
    measure_triangle_rows(block, count, tops);
}

void measure_cell_rows(const FloorSearch::Block<FloorSearch::cell_columns>& in, size_t count, int32_t* tops) {
    for (size_t row = 0; row < count; row += lanes) {
        const auto at = [&](size_t column) HWY_ATTR { return load(in.at[column] + row); };
        hn::Store(top_of_cells({at(0), at(1), at(2), at(3), at(4), at(5)},
                               {at(FloorSearch::low_u), at(FloorSearch::low_v)},
                               {at(FloorSearch::high_u), at(FloorSearch::high_v)}),
                  tag, tops + row);
    }
}

} // namespace lpl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lpl {

HWY_EXPORT(descend_steps);
HWY_EXPORT(measure_leaves);
HWY_EXPORT(measure_cell_rows);

void FloorSearch::add_cells(uint32_t query, const lpl_tile* tile, const lpl_patch& patch,
                            const lpl_tile_box& box) {
    lpl_cell_span span;
    if (!lpl_patch_span(&patch, &box, &span)) {
        return;
    }
    const int32_t u = span.low[0] & -LPL_CELL;
    const int32_t v = span.low[1] & -LPL_CELL;
    if (!lpl_patch_is_gentle(&patch, LPL_DEFAULT_MAX_SLOPE) ||
        std::max(span.high[0] - u, span.high[1] - v) > 2 * LPL_CELL) {
        tops_[query].most_steep = unknown_top;
        return;
    }
    const uint16_t* samples = lpl_patch_samples(tile, &patch) +
                              size_t{patch.columns} * static_cast<size_t>(v >> LPL_CELL_BITS) +
                              (u >> LPL_CELL_BITS);
    LPL_UNROLL(3)
    for (size_t row = 0; row < 3; ++row) {
        std::memcpy(&cells_.at[2 * row][cell_count_], samples, sizeof(int32_t));
        std::memcpy(&cells_.at[2 * row + 1][cell_count_], samples + 1, sizeof(int32_t));
        // A third row that is not needed may not be there.
        samples += row == 0 || span.high[1] - v > LPL_CELL ? patch.columns : 0;
    }
    cells_.at[low_u][cell_count_] = span.low[0] - u;
    cells_.at[high_u][cell_count_] = span.high[0] - u;
    cells_.at[low_v][cell_count_] = span.low[1] - v;
    cells_.at[high_v][cell_count_] = span.high[1] - v;
    patch_uses_[cell_count_] = {&patch, query};
    if (++cell_count_ == block_rows) {
        measure_cells();
    }
}

void FloorSearch::measure_cells() {
    HWY_DYNAMIC_DISPATCH(measure_cell_rows)(cells_, cell_count_, cell_tops_.at[0]);
    for (size_t row = 0; row < cell_count_; ++row) {
        const auto [patch, query] = patch_uses_[row];
        const auto top = static_cast<int32_t>(
            lpl_min(lpl_patch_top_height(patch, cell_tops_.at[0][row]) - queries_[query].y, unknown_top));
        tops_[query].least_walkable = std::max(tops_[query].least_walkable, top);
        tops_[query].most_walkable = std::max(tops_[query].most_walkable, top);
    }
    cell_count_ = 0;
}

[[gnu::always_inline]] inline void FloorSearch::enter_tile(uint32_t query, const lpl_tile* tile,
                                                           const lpl_tile_box& box) {
    if (tile == nullptr || box.min[axis_y] > tile->max_y || box.max[axis_y] < tile->min_y) {
        return;
    }
    for (const lpl_patch& patch : std::span(lpl_tile_patches(tile), tile->patch_count)) {
        add_cells(query, tile, patch, box);
    }
    if (tile->triangle_count != 0) {
        steps_[tile->depth].probes.push_back(static_cast<uint32_t>(probes_.size()));
        steps_[tile->depth].indices.push_back(0);
        Probe& probe = *probes_.extend(1);
        probe.tile = tile;
        probe.leaves = lpl_tile_leaves(tile);
        probe.shared[axis_x] = static_cast<int32_t>((LPL_TILE_SIDE - box.min[axis_x] - box.max[axis_x]) / 2);
        probe.shared[axis_y] = -queries_[query].y;
        probe.shared[axis_z] = static_cast<int32_t>((LPL_TILE_SIDE - box.min[axis_z] - box.max[axis_z]) / 2);
        probe.shared[half_x_column] = static_cast<int32_t>(box.max[axis_x] - box.min[axis_x]) / 2;
        probe.shared[half_z_column] = static_cast<int32_t>(box.max[axis_z] - box.min[axis_z]) / 2;
        probe.shared[ceiling_column] = static_cast<int32_t>(box.max[axis_y] - box.min[axis_y]) / 2;
        probe.shared[query_column] = static_cast<int32_t>(query);
        probe.min_y = static_cast<int32_t>(box.min[axis_y]);
        probe.max_y = static_cast<int32_t>(box.max[axis_y]);
        lpl_probe_nodes(&probe.for_nodes, tile, &box);
    }
}

void FloorSearch::measure_triangles(TilePrefetcher& prefetcher) {
    for (size_t height = LPL_TILE_MAX_DEPTH; height != 0; --height) {
        if (Steps& steps = steps_[height]; steps.size() != 0) {
            HWY_DYNAMIC_DISPATCH(descend_steps)
            (probes_.data(), steps, height, masks_.resize(steps.size()), steps_[height - 1]);
            steps.resize(0);
        }
    }
    constexpr size_t most_lanes = 16;
    const size_t room = steps_[0].size() + most_lanes;
    HWY_DYNAMIC_DISPATCH(measure_leaves)
    (probes_.data(), steps_[0], masks_.resize(room), hits_.resize(room), triangles_, tops_.data(),
     prefetcher);
    steps_[0].resize(0);
}

[[gnu::always_inline]] inline int32_t FloorSearch::conclude(const Level& level, uint32_t index) const {
    const Query& query = queries_[index];
    const Tops& tops = tops_[index];
    const auto height_on = [&](int32_t top) {
        return lpl_standing_height(int64_t{top} + query.y, query.half_size[axis_y]) - query.y;
    };
    const int64_t height = height_on(tops.least_walkable);
    const auto ground = static_cast<int32_t>(int64_t{level.floor()} + query.half_size[axis_y] - query.y);
    if (height == height_on(std::max(tops.most_walkable, tops.most_steep))) [[likely]] {
        return std::abs(height) <= query.range && height > ground ? static_cast<int32_t>(height)
                                                                  : int32_t{LPL_NO_FLOOR};
    }
    // Something is surely too high, or surely steep and over the floor.
    const int64_t highest = height_on(tops.least_of_any);
    if (highest > query.range ||
        (tops.most_steep != unknown_top && highest > height_on(tops.most_walkable))) {
        return LPL_NO_FLOOR;
    }
    const lpl_mover mover{{query.x, query.y, query.z},
                          {query.half_size[0], query.half_size[1], query.half_size[2]},
                          ground,
                          &level.table(),
                          nullptr,
                          0};
    const int32_t here[3] = {};
    return lpl_floor_height(&mover, here, query.range, LPL_DEFAULT_MAX_SLOPE);
}

std::span<const int32_t> FloorSearch::run(const Level& level, TilePrefetcher& prefetcher) {
    const auto count = static_cast<uint32_t>(queries_.size());
    tops_.assign(count, {-unknown_top, -unknown_top, -unknown_top, -unknown_top});
    probes_.clear();
    // Most queries are in the same tile as the one before.
    int64_t tile_x = INT64_MIN;
    int64_t tile_z = INT64_MIN;
    const lpl_tile* known_tile = nullptr;
    for (uint32_t index = 0; index < count; ++index) {
        const Query& query = queries_[index];
        const int64_t centre[3] = {query.x & (LPL_TILE_SIDE - 1), query.y, query.z & (LPL_TILE_SIDE - 1)};
        lpl_tile_box box = lpl_floor_box(centre, query.half_size, query.range);
        if ((box.min[axis_x] | box.max[axis_x] | box.min[axis_z] | box.max[axis_z]) >> LPL_TILE_SHIFT == 0)
            [[likely]] {
            if (query.x >> LPL_TILE_SHIFT != tile_x || query.z >> LPL_TILE_SHIFT != tile_z) {
                tile_x = query.x >> LPL_TILE_SHIFT;
                tile_z = query.z >> LPL_TILE_SHIFT;
                known_tile = level.find_tile(static_cast<int32_t>(tile_x), static_cast<int32_t>(tile_z));
            }
            enter_tile(index, known_tile, box);
        } else if (std::max(query.half_size[axis_x], query.half_size[axis_z]) > float_range / 8) {
            tops_[index].most_steep = unknown_top;
        } else {
            const int64_t place[3] = {query.x, query.y, query.z};
            box = lpl_floor_box(place, query.half_size, query.range);
            lpl_tile_search search;
            lpl_tiles_begin(&search, &level.table(), &box);
            while (const lpl_tile* tile = lpl_tiles_next(&search)) {
                enter_tile(index, tile, search.box);
            }
        }
    }
    measure_cells();
    measure_triangles(prefetcher);
    int32_t* const heights = heights_.resize(count);
    for (uint32_t index = 0; index < count; ++index) {
        heights[index] = conclude(level, index);
    }
    return heights_;
}

size_t FloorSearch::memory_bytes() const {
    size_t bytes = total_memory_bytes(queries_, tops_, heights_, probes_, masks_, hits_);
    for (const Steps& steps : steps_) {
        bytes += steps.memory_bytes();
    }
    return bytes;
}

} // namespace lpl
#endif
