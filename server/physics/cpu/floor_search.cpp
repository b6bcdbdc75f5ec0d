#include "physics/cpu/floor_search.hpp"

#include "core/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "physics/cpu/floor_search.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// After foreach_target.h, which includes this file again for each instruction set.
#include "physics/cpu/lanes.hpp"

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

} // namespace

// Bounds on what lpl_raise_tops() gives for each triangle, in the order of FloorSearch::Tops. The inputs are
// whole numbers under 2^23, so they and their differences are exact. Each product or sum adds an error of
// 2^-24 of its size, and the tolerances here are over twice what those come to.
void measure_triangle_rows(const FloorSearch::Block<FloorSearch::triangle_columns>& in, size_t count,
                           FloorSearch::Block<4>& out) {
    const Floats zero = hn::Zero(floats);
    for (size_t row = 0; row < count; row += lanes) {
        const auto load = [&](size_t column)
                              HWY_ATTR { return hn::ConvertTo(floats, hn::Load(tag, in.at[column] + row)); };
        const Floats x[3] = {load(0), load(3), load(6)};
        const Floats y[3] = {load(1), load(4), load(7)};
        const Floats z[3] = {load(2), load(5), load(8)};
        const Floats half_x = load(FloorSearch::half_x);
        const Floats half_z = load(FloorSearch::half_z);
        const Floats top = largest(y);
        const auto near = hn::And(hn::And(hn::And(smallest(x) < half_x, largest(x) > hn::Neg(half_x)),
                                          hn::And(smallest(z) < half_z, largest(z) > hn::Neg(half_z))),
                                  smallest(y) <= load(FloorSearch::ceiling));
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

        const auto store = [&](size_t column, auto chosen, Ints values) HWY_ATTR {
            hn::Store(hn::IfThenElse(hn::RebindMask(tag, chosen), values, hn::Set(tag, -(1 << 30))), tag,
                      out.at[column] + row);
        };
        store(0, hn::And(overlaps, walkable), least);
        store(1, hn::AndNot(steep, may_overlap), most);
        store(2, hn::And(overlaps, hn::Or(walkable, steep)), least);
        store(3, hn::AndNot(walkable, may_overlap), most);
    }
}

// The greatest lpl_cell_top() of up to two by two cells. Products may wrap, but their sums do not.
void measure_cell_rows(const FloorSearch::Block<FloorSearch::cell_columns>& in, size_t count, int32_t* tops) {
    const Ints zero = hn::Zero(tag);
    const Ints cell = hn::Set(tag, LPL_CELL);
    const Ints sample_bits = hn::Set(tag, 0xffff);
    for (size_t row = 0; row < count; row += lanes) {
        Ints top = zero;
#pragma GCC unroll 4
        for (size_t index = 0; index < 4; ++index) {
            const Ints first_u = index % 2 == 0 ? zero : cell;
            const Ints first_v = index / 2 == 0 ? zero : cell;
            const Ints u0 = hn::Max(hn::Load(tag, in.at[FloorSearch::low_u] + row) - first_u, zero);
            const Ints u1 = hn::Min(hn::Load(tag, in.at[FloorSearch::high_u] + row) - first_u, cell);
            const Ints v0 = hn::Max(hn::Load(tag, in.at[FloorSearch::low_v] + row) - first_v, zero);
            const Ints v1 = hn::Min(hn::Load(tag, in.at[FloorSearch::high_v] + row) - first_v, cell);
            const Ints near = hn::Load(tag, in.at[index] + row);
            const Ints far = hn::Load(tag, in.at[index + 2] + row);
            const Ints base = near & sample_bits;
            const Ints du = (hn::ShiftRight<16>(near) & sample_bits) - base;
            const Ints dv = (far & sample_bits) - base;
            const Ints twist = (hn::ShiftRight<16>(far) & sample_bits) - (far & sample_bits) - du;
            const auto at = [&](Ints u, Ints v) HWY_ATTR { return u * du + v * dv + hn::Min(u, v) * twist; };
            const Ints enters = hn::Max(u0, v0);
            const Ints leaves = hn::Min(u1, v1);
            const Ints highest =
                hn::Max(hn::Max(hn::Max(at(u0, v0), at(u1, v0)), hn::Max(at(u0, v1), at(u1, v1))),
                        hn::Max(at(hn::Min(enters, u1), hn::Min(enters, v1)),
                                at(hn::Max(leaves, u0), hn::Max(leaves, v0))));
            top =
                hn::Max(top, hn::IfThenElseZero(leaves > zero, highest + hn::ShiftLeft<LPL_CELL_BITS>(base)));
        }
        hn::Store(top, tag, tops + row);
    }
}

} // namespace lpl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lpl {

HWY_EXPORT(measure_triangle_rows);
HWY_EXPORT(measure_cell_rows);

namespace {

constexpr int32_t unknown_top = 1 << 30;
// Past this, a coordinate is too large for the floats.
constexpr int32_t float_range = 1 << 22;

// Appends `first + n` for each bit n of the mask. The first few are written whether or not they count, since
// their number cannot be predicted.
template <class Step>
Step* append_children(Step* out, uint32_t probe, uint32_t first, uint32_t mask) {
    LPL_UNROLL(3)
    for (int child = 0; child < 3; ++child) {
        *out = {probe, first + static_cast<uint32_t>(std::countr_zero(mask | 0x80U))};
        out += mask != 0 ? 1 : 0;
        mask &= mask - 1;
    }
    for (; mask != 0; mask &= mask - 1) {
        *out++ = {probe, first + static_cast<uint32_t>(std::countr_zero(mask))};
    }
    return out;
}

} // namespace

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
    HWY_DYNAMIC_DISPATCH(measure_cell_rows)(cells_, cell_count_, measured_.at[0]);
    for (size_t row = 0; row < cell_count_; ++row) {
        const auto [patch, query] = patch_uses_[row];
        const auto top = static_cast<int32_t>(
            lpl_min(lpl_patch_top_height(patch, measured_.at[0][row]) - queries_[query].y, unknown_top));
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
        steps_[tile->depth].push_back({static_cast<uint32_t>(probes_.size()), 0});
        Probe& probe = *probes_.extend(1);
        probe.tile = tile;
        probe.query = query;
        probe.centre_x = static_cast<int32_t>((LPL_TILE_SIDE - box.min[axis_x] - box.max[axis_x]) / 2);
        probe.centre_z = static_cast<int32_t>((LPL_TILE_SIDE - box.min[axis_z] - box.max[axis_z]) / 2);
        probe.min_y = static_cast<int32_t>(box.min[axis_y]);
        probe.max_y = static_cast<int32_t>(box.max[axis_y]);
        lpl_probe_nodes(&probe.for_nodes, tile, &box);
    }
}

void FloorSearch::descend() {
    const Probe* const probes = probes_.data();
    for (size_t height = LPL_TILE_MAX_DEPTH; height != 0; --height) {
        Scratch<Step>& below = steps_[height - 1];
        const size_t known = below.size();
        Step* out = below.extend(steps_[height].size() * LPL_TILE_FAN + 1);
        for (const auto [probe, index] : steps_[height]) {
            const lpl_tile* const tile = probes[probe].tile;
            const auto* const nodes =
                static_cast<const lpl_tile_node*>(lpl_tile_part(tile, tile->tree_at[height]));
            out = append_children(out, probe, index * LPL_TILE_FAN,
                                  lpl_node_mask(nodes + index, &probes[probe].for_nodes));
        }
        below.resize(static_cast<size_t>(out - below.data()));
        steps_[height].clear();
        const size_t bytes = height == 1 ? sizeof(lpl_tile_leaf) : sizeof(lpl_tile_node);
        for (const auto [probe, index] : std::span<const Step>(below).subspan(known)) {
            const lpl_tile* const tile = probes[probe].tile;
            const char* const start =
                static_cast<const char*>(lpl_tile_part(tile, tile->tree_at[height - 1])) + index * bytes;
            __builtin_prefetch(start);
            __builtin_prefetch(start + bytes / 2);
            __builtin_prefetch(start + bytes - 1);
        }
    }
    Step* out = found_.resize(steps_[0].size() * LPL_TILE_FAN + 1);
    for (const auto [index, leaf_index] : steps_[0]) {
        const Probe& probe = probes[index];
        const lpl_tile_leaf& leaf = lpl_tile_leaves(probe.tile)[leaf_index];
        lpl_probe box = probe.for_nodes;
        box.min[axis_y] = lpl_tile_narrow(int64_t{probe.min_y} - leaf.base_y, LPL_LATTICE_SHIFT);
        box.max[axis_y] = lpl_tile_narrow(int64_t{probe.max_y} - leaf.base_y, LPL_LATTICE_SHIFT);
        out = append_children(out, index, leaf_index * LPL_TILE_FAN, lpl_leaf_mask(&leaf, &box));
    }
    found_.resize(static_cast<size_t>(out - found_.data()));
    steps_[0].clear();
}

void FloorSearch::measure_triangles() {
    for (size_t first = 0; first < found_.size(); first += block_rows) {
        const std::span<const Step> block(found_.data() + first, std::min(block_rows, found_.size() - first));
        for (size_t row = 0; row < block.size(); ++row) {
            const Probe& probe = probes_[block[row].probe];
            const Query& query = queries_[probe.query];
            const lpl_tile_leaf& leaf = lpl_tile_leaves(probe.tile)[block[row].index / LPL_TILE_FAN];
            const uint32_t lane = block[row].index % LPL_TILE_FAN;
            const int32_t origin[3] = {probe.centre_x, leaf.base_y - query.y, probe.centre_z};
            LPL_UNROLL(9)
            for (size_t place = 0; place < 9; ++place) {
                triangles_.at[place][row] =
                    leaf.corners[place / 3][place % 3][lane] * LPL_LATTICE_STEP + origin[place % 3];
            }
            triangles_.at[half_x][row] = query.half_size[axis_x] + LPL_TOLERANCE;
            triangles_.at[half_z][row] = query.half_size[axis_z] + LPL_TOLERANCE;
            triangles_.at[ceiling][row] = probe.max_y - query.y;
            if ((leaf.wide >> lane & 1) != 0 || std::abs(origin[axis_y]) > float_range) [[unlikely]] {
                triangles_.at[ceiling][row] = INT32_MIN;
                tops_[probe.query].most_steep = unknown_top;
            }
        }
        HWY_DYNAMIC_DISPATCH(measure_triangle_rows)(triangles_, block.size(), measured_);
        for (size_t row = 0; row < block.size(); ++row) {
            Tops& tops = tops_[probes_[block[row].probe].query];
            tops = {std::max(tops.least_walkable, measured_.at[0][row]),
                    std::max(tops.most_walkable, measured_.at[1][row]),
                    std::max(tops.least_of_any, measured_.at[2][row]),
                    std::max(tops.most_steep, measured_.at[3][row])};
        }
    }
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

std::span<const int32_t> FloorSearch::run(const Level& level) {
    const auto count = static_cast<uint32_t>(queries_.size());
    tops_.assign(count, {-unknown_top, -unknown_top, -unknown_top, -unknown_top});
    probes_.clear();
    for (uint32_t index = 0; index < count; ++index) {
        const Query& query = queries_[index];
        const int64_t centre[3] = {query.x & (LPL_TILE_SIDE - 1), query.y, query.z & (LPL_TILE_SIDE - 1)};
        lpl_tile_box box = lpl_floor_box(centre, query.half_size, query.range);
        if ((box.min[axis_x] | box.max[axis_x] | box.min[axis_z] | box.max[axis_z]) >> LPL_TILE_SHIFT == 0)
            [[likely]] {
            enter_tile(index,
                       level.find_tile(static_cast<int32_t>(query.x >> LPL_TILE_SHIFT),
                                       static_cast<int32_t>(query.z >> LPL_TILE_SHIFT)),
                       box);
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
    descend();
    measure_triangles();
    int32_t* const heights = heights_.resize(count);
    for (uint32_t index = 0; index < count; ++index) {
        heights[index] = conclude(level, index);
    }
    return heights_;
}

size_t FloorSearch::memory_bytes() const {
    size_t bytes = total_memory_bytes(queries_, tops_, heights_, probes_, found_);
    for (const Scratch<Step>& steps : steps_) {
        bytes += steps.memory_bytes();
    }
    return bytes;
}

} // namespace lpl
#endif
