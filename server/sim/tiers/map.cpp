#include "sim/tiers/map.hpp"

#include "core/check.hpp"

#include <bit>

namespace lpl {
namespace {

using Cells = TierMap::Cells;

constexpr int cells_across = 8;

// The bits of the columns or rows of a tile that lie within `radius` of a coordinate on their axis.
Cells band_around(int64_t coordinate, int64_t radius, int bits_per_cell) {
    const auto below = [&](int64_t cell) {
        return cell >= cells_across ? ~Cells{0}
                                    : (Cells{1} << std::max<int64_t>(cell, 0) * bits_per_cell) - 1;
    };
    const Cells all = bits_per_cell == 1 ? 0xff : ~Cells{0};
    return all & below(((coordinate + radius) >> TierMap::cell_shift) + 1) &
           ~below((coordinate - radius) >> TierMap::cell_shift);
}

int64_t squared_gap_to_cell(int64_t coordinate, int cell) {
    const int64_t low = int64_t{cell} << TierMap::cell_shift;
    const int64_t high = low + (int64_t{1} << TierMap::cell_shift) - 1;
    const int64_t gap = std::clamp(coordinate, low, high) - coordinate;
    return gap * gap;
}

// Those of the `asked` cells of a tile that lie within the radius of a place, which counts from the tile's
// corner.
Cells cells_within(WideVec3 place, uint32_t radius_m, Cells asked) {
    if (asked == 0) {
        return 0;
    }
    const int64_t radius = metres(radius_m);
    constexpr Cells first_column = 0x0101010101010101;
    asked &= (band_around(place.x, radius, 1) * first_column) & band_around(place.z, radius, cells_across);
    const auto furthest = [](int64_t coordinate) {
        return std::max(squared_gap_to_cell(coordinate, 0),
                        squared_gap_to_cell(coordinate, cells_across - 1));
    };
    if (asked == 0 || furthest(place.x) + furthest(place.z) <= radius * radius) {
        return asked;
    }
    Cells found = 0;
    for (; asked != 0; asked &= asked - 1) {
        const int cell = std::countr_zero(asked);
        const int64_t squared_distance = squared_gap_to_cell(place.x, cell % cells_across) +
                                         squared_gap_to_cell(place.z, cell / cells_across);
        found |= (squared_distance <= radius * radius ? Cells{1} : Cells{0}) << cell;
    }
    return found;
}

// Adds the cells that an observer at `place` gives a tier, or lets keep the one that they had `before`.
Cells with_cells_reached(Cells cells, WideVec3 place, uint32_t radius_m, Cells before) {
    return cells | cells_within(place, radius_m, ~cells & ~before) |
           cells_within(place, radius_m + TierMap::hysteresis_m, ~cells & before);
}

} // namespace

uint32_t TierMap::Layer::find(TileCoord coord) const {
    return index.find(coord.key(), [this](uint32_t place) { return tiles[place].coord.key(); });
}

TierMap::Tile TierMap::Layer::get(TileCoord coord) const {
    const uint32_t place = find(coord);
    return place == no_index ? Tile{coord} : tiles[place];
}

void TierMap::Layer::merge(const Tile& tile) {
    if (const uint32_t place = find(tile.coord); place != no_index) {
        tiles[place].active |= tile.active;
        tiles[place].running |= tile.running;
        return;
    }
    tiles.push_back(tile);
    index.insert(static_cast<uint32_t>(tiles.size() - 1),
                 [this](uint32_t place) { return tiles[place].coord.key(); });
}

void TierMap::recompute(std::span<const WideVec3> observers, TierRadii radii,
                        FunctionRef<bool(TileCoord)> is_away) {
    LPL_ASSERT(radii.valid());
    std::swap(current_, previous_);
    current_.clear();
    away_.clear();
    for (const WideVec3 observer : observers) {
        cover(observer, radii, is_away);
    }
    list_changes();
}

// Only the cells that no earlier observer has reached are measured. So an observer within a crowd costs a few
// look-ups, and the work grows with the crowd's outline.
void TierMap::cover(WideVec3 observer, TierRadii radii, FunctionRef<bool(TileCoord)> is_away) {
    const Box region = Box{observer, observer}.grown(metres(radii.background_m + hysteresis_m));
    const TileCoord first = tile_at(region.min);
    const TileCoord last = tile_at(region.max);
    for (int32_t z = first.z; z <= last.z; ++z) {
        for (int32_t x = first.x; x <= last.x; ++x) {
            const TileCoord coord{x, z};
            const uint32_t known = current_.find(coord);
            Tile tile = known != no_index ? current_.tiles[known] : Tile{coord};
            if (tile.active == ~Cells{0} || (known == no_index && away_.find(coord) != no_index)) {
                continue;
            }
            const Tile before = previous_.get(coord);
            const WideVec3 place = observer - coord.box().min;
            tile.running = with_cells_reached(tile.running, place, radii.background_m, before.running);
            if (tile.running == 0) {
                continue;
            }
            tile.active = with_cells_reached(tile.active, place, radii.active_m, before.active);
            if (known != no_index) {
                current_.tiles[known] = tile;
            } else {
                (is_away(coord) ? away_ : current_).merge(tile);
            }
        }
    }
}

void TierMap::list_changes() {
    changes_.clear();
    for (const Tile& now : current_.tiles) {
        const Tile before = previous_.get(now.coord);
        if (const Cells changed = (now.active ^ before.active) | (now.running ^ before.running);
            changed != 0) {
            changes_.push_back({now.coord, changed});
        }
    }
    for (const Tile& before : previous_.tiles) {
        if (current_.find(before.coord) == no_index) {
            changes_.push_back({before.coord, before.running});
        }
    }
}

void TierMap::restore(ByteReader& in) {
    current_.clear();
    for (size_t left = in.count(sizeof(Tile)); left != 0; --left) {
        if (const auto tile = in.get<Tile>(); in.require(tile.coord.valid())) {
            current_.merge(tile);
        }
    }
}

uint64_t TierMap::hash() const {
    uint64_t sum = 0;
    for (const Tile& tile : current_.tiles) {
        sum += mix64(mix64(mix64(tile.coord.key()) + tile.active) + tile.running);
    }
    return sum;
}

} // namespace lpl
