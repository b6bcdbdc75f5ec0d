#include "spectator/renderers/coverage.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "spectator/renderers/coverage.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lpl::spectator::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> floats;
constexpr hn::RebindToSigned<decltype(floats)> ints;
constexpr int lanes = static_cast<int>(hn::MaxLanes(floats));
using Floats = hn::Vec<decltype(floats)>;
using Ints = hn::Vec<decltype(ints)>;
using Mask = hn::Mask<decltype(ints)>;

/// An outline on a tile's samples. A sample is inside where no edge's value is negative.
struct Edges {
    /// The samples that its bounding box holds, both ends included.
    int left, right, top, bottom;
    /// At the first of those, and from one to the next.
    int32_t first[4], across[4], down[4];

    /// False if that box holds none.
    HWY_INLINE bool set(const Outline& outline, const Tile& tile) {
        const int shift = Outline::fraction_bits + tile.shift;
        const int32_t half = 1 << (shift - 1);
        const int32_t tile_x = (tile.left << Outline::fraction_bits) + half;
        const int32_t tile_y = (tile.top << Outline::fraction_bits) + half;
        const int32_t* x = outline.x;
        const int32_t* y = outline.y;
        left = std::max((std::min({x[0], x[1], x[2], x[3]}) - tile_x + 2 * half - 1) >> shift, 0);
        right = std::min((std::max({x[0], x[1], x[2], x[3]}) - tile_x) >> shift, tile.columns - 1);
        top = std::max((std::min({y[0], y[1], y[2], y[3]}) - tile_y + 2 * half - 1) >> shift, 0);
        bottom = std::min((std::max({y[0], y[1], y[2], y[3]}) - tile_y) >> shift, tile.rows - 1);
        if (left > right || top > bottom) {
            return false;
        }
        const int64_t first_x = tile_x + (left << shift);
        const int64_t first_y = tile_y + (top << shift);
#pragma GCC unroll 4
        for (int edge = 0; edge < 4; ++edge) {
            const int next = (edge + 1) % 4;
            across[edge] = y[next] - y[edge];
            down[edge] = x[edge] - x[next];
            // A sample on an edge belongs to the shape that has it on the left or on top, and so to just one.
            const int outside = across[edge] < static_cast<int>(down[edge] < 0) ? 1 : 0;
            const int64_t value =
                across[edge] * (first_x - x[edge]) + down[edge] * (first_y - y[edge]) - outside;
            // No step within a tile leads from these bounds to 0.
            first[edge] = static_cast<int32_t>(std::clamp<int64_t>(value >> shift, -(1 << 30), 1 << 30));
        }
        return true;
    }

    /// Calls `visit(column, row, inside)` for each vector of samples in the box.
    template <class Visit>
    HWY_INLINE void scan(Visit& visit) const {
        const Ints lane = hn::Iota(ints, 0);
        for (int column = left; column <= right; column += lanes) {
            const Ints steps = hn::Add(lane, hn::Set(ints, column - left));
            Ints a = hn::Add(hn::Set(ints, first[0]), hn::Mul(steps, hn::Set(ints, across[0])));
            Ints b = hn::Add(hn::Set(ints, first[1]), hn::Mul(steps, hn::Set(ints, across[1])));
            Ints c = hn::Add(hn::Set(ints, first[2]), hn::Mul(steps, hn::Set(ints, across[2])));
            Ints d = hn::Add(hn::Set(ints, first[3]), hn::Mul(steps, hn::Set(ints, across[3])));
            // A sliver's edges alone could let in samples far from it.
            const Ints room = hn::Sub(hn::Set(ints, right - left), steps);
            for (int row = top; row <= bottom; ++row) {
                visit(column, row,
                      hn::Gt(hn::Or(hn::Or(hn::Or(a, b), hn::Or(c, d)), room), hn::Set(ints, -1)));
                a = hn::Add(a, hn::Set(ints, down[0]));
                b = hn::Add(b, hn::Set(ints, down[1]));
                c = hn::Add(c, hn::Set(ints, down[2]));
                d = hn::Add(d, hn::Set(ints, down[3]));
            }
        }
    }
};

/// A Slope on a tile's samples.
struct Ramp {
    HWY_INLINE Ramp(Slope slope, const Tile& tile)
        : first(slope.at_corner + slope.across * tile.place(0, 0).x + slope.down * tile.place(0, 0).y),
          across(slope.across * static_cast<float>(tile.step())),
          down(slope.down * static_cast<float>(tile.step())) {}

    [[nodiscard]] HWY_INLINE Floats at(int column, int row) const {
        const Floats columns = hn::Add(hn::Iota(floats, 0), hn::Set(floats, static_cast<float>(column)));
        return hn::MulAdd(columns, hn::Set(floats, across),
                          hn::Set(floats, first + down * static_cast<float>(row)));
    }

    float first, across, down;
};

struct PaintShadow {
    Tile& tile;

    HWY_INLINE void operator()(int column, int row, Mask inside) const {
        int32_t* seen = &tile.seen[row][column];
        hn::StoreU(hn::IfThenElse(inside, hn::Set(ints, Tile::shadow), hn::LoadU(ints, seen)), ints, seen);
    }
};

struct PaintPolygon {
    Tile& tile;
    Ramp ramp;
    Floats farthest, nearest;
    Ints surface;
    Mask won;

    HWY_INLINE void operator()(int column, int row, Mask inside) {
        float* nearness = &tile.nearness[row][column];
        int32_t* seen = &tile.seen[row][column];
        const Floats before = hn::LoadU(floats, nearness);
        const Floats own = hn::Min(hn::Max(ramp.at(column, row), farthest), nearest);
        const Mask wins = hn::And(inside, hn::RebindMask(ints, hn::Gt(own, before)));
        hn::StoreU(hn::IfThenElse(hn::RebindMask(floats, wins), own, before), floats, nearness);
        hn::StoreU(hn::IfThenElse(wins, surface, hn::LoadU(ints, seen)), ints, seen);
        won = hn::Or(won, wins);
    }
};

} // namespace

void cover_tile(Tile& tile, size_t tile_index, Slope ground, std::span<const Geometry> slices,
                std::vector<const Polygon*>& polygons) {
    const Ramp ramp(ground, tile);
    for (int row = 0; row < tile.rows; ++row) {
        for (int column = 0; column < tile.columns; column += lanes) {
            hn::Store(ramp.at(column, row), floats, &tile.nearness[row][column]);
            hn::Store(hn::Set(ints, Tile::background), ints, &tile.seen[row][column]);
        }
    }
    Edges edges{};
    for (const Geometry& slice : slices) {
        for (const uint32_t index : slice.bin(tile_index).shadows) {
            if (PaintShadow paint{tile}; edges.set(slice.shadow(index), tile)) {
                edges.scan(paint);
            }
        }
    }
    for (const Geometry& slice : slices) {
        for (const uint32_t index : slice.bin(tile_index).polygons) {
            const Polygon& polygon = slice.polygon(index);
            if (!edges.set(polygon.outline, tile)) {
                continue;
            }
            PaintPolygon paint{tile,
                               {polygon.nearness, tile},
                               hn::Set(floats, polygon.farthest),
                               hn::Set(floats, polygon.nearest),
                               hn::Set(ints, static_cast<int32_t>(tile.surfaces.size())),
                               hn::FirstN(ints, 0)};
            edges.scan(paint);
            if (!hn::AllFalse(ints, paint.won)) {
                tile.surfaces.push_back(polygon.facet.flat(polygon.normal));
                polygons.push_back(&polygon);
            }
        }
    }
}

} // namespace lpl::spectator::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE

namespace lpl::spectator {

HWY_EXPORT(cover_tile);

void cover(Tile& tile, size_t tile_index, Slope ground, std::span<const Geometry> slices,
           std::vector<const Polygon*>& polygons) {
    HWY_DYNAMIC_DISPATCH(cover_tile)(tile, tile_index, ground, slices, polygons);
}

} // namespace lpl::spectator

#endif
