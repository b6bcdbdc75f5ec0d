#include "sim/tiers/map.hpp"

#include "core/check.hpp"

#include <array>

namespace lpl {
namespace {

using Cells = TierMap::Cells;

constexpr int cells_across = 8;

// Where a disc crosses one row of tiles: a run of cells in each of its eight rows of cells.
class Band {
public:
    Band(WideVec3 centre, uint32_t radius_m, int64_t tile_z) {
        const int64_t radius = metres(radius_m);
        for (size_t row = 0; row < runs_.size(); ++row) {
            const int64_t low = (tile_z * cells_across + static_cast<int64_t>(row)) << TierMap::cell_shift;
            const int64_t high = low + (int64_t{1} << TierMap::cell_shift) - 1;
            const int64_t gap = std::clamp(centre.z, low, high) - centre.z;
            if (gap * gap <= radius * radius) {
                const int64_t half_chord = lpl_isqrt(static_cast<uint64_t>(radius * radius - gap * gap));
                runs_[row] = {(centre.x - half_chord) >> TierMap::cell_shift,
                              ((centre.x + half_chord) >> TierMap::cell_shift) + 1};
            }
        }
    }

    [[nodiscard]] Cells cells(int64_t tile_x) const {
        const auto below = [&](int64_t cell) {
            return (Cells{1} << std::clamp<int64_t>(cell - tile_x * cells_across, 0, cells_across)) - 1;
        };
        Cells cells = 0;
        for (size_t row = 0; row < runs_.size(); ++row) {
            cells |= (below(runs_[row].end) - below(runs_[row].first)) << (row * cells_across);
        }
        return cells;
    }

private:
    struct Run {
        int64_t first = 0;
        int64_t end = 0;
    };

    std::array<Run, cells_across> runs_{};
};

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
    current_.tiles.clear();
    current_.index.clear();
    for (const WideVec3 observer : observers) {
        cover(observer, radii, is_away);
    }
    list_changes();
}

void TierMap::cover(WideVec3 observer, TierRadii radii, FunctionRef<bool(TileCoord)> is_away) {
    const Box region = Box{observer, observer}.grown(metres(radii.background_m + hysteresis_m));
    const TileCoord first = tile_at(region.min);
    const TileCoord last = tile_at(region.max);
    for (int32_t z = first.z; z <= last.z; ++z) {
        const Band gains_active(observer, radii.active_m, z);
        const Band keeps_active(observer, radii.active_m + hysteresis_m, z);
        const Band gains_running(observer, radii.background_m, z);
        const Band keeps_running(observer, radii.background_m + hysteresis_m, z);
        for (int32_t x = first.x; x <= last.x; ++x) {
            const Tile before = previous_.get({x, z});
            const Cells running = gains_running.cells(x) | (keeps_running.cells(x) & before.running);
            if (running != 0 && !is_away({x, z})) {
                current_.merge(
                    {{x, z}, gains_active.cells(x) | (keeps_active.cells(x) & before.active), running});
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
    current_.tiles.clear();
    current_.index.clear();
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
