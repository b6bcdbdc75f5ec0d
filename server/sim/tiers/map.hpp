#pragma once

#include "core/bytes.hpp"
#include "core/check.hpp"
#include "core/containers/index_table.hpp"
#include "core/containers/scratch.hpp"
#include "core/function_ref.hpp"
#include "core/maths/geometry.hpp"
#include "sim/tiers/settings.hpp"

namespace lpl {

enum class Tier : uint8_t { active, background, hibernated };

/// The tier of each 16 m cell of the world. Cells divide every chunk size, so the map is the same for all.
///
/// Cells come in tiles of 8 by 8, a bit each, and only tiles near an observer are kept: the map costs what
/// the observers cover, however large the world.
class TierMap {
public:
    /// A Q.16 coordinate shifted down by these is a cell's and a tile's.
    static constexpr int cell_shift = LPL_FIXED_BITS + 4;
    static constexpr int tile_shift = cell_shift + 3;
    /// A cell keeps its tier until it is this much further away than where it would gain it.
    static constexpr uint32_t hysteresis_m = 16;

    /// Bit 8 z + x stands for the cell that is x and z cells from the tile's corner.
    using Cells = uint64_t;

    struct TileCoord {
        int32_t x = 0;
        int32_t z = 0;

        [[nodiscard]] constexpr uint64_t key() const {
            return uint64_t{static_cast<uint32_t>(x)} << 32 | static_cast<uint32_t>(z);
        }
        /// Whether the tile lies in the world or near it.
        [[nodiscard]] constexpr bool valid() const {
            constexpr int32_t most = 1 << 17;
            return -most <= x && x <= most && -most <= z && z <= most;
        }
        /// The tile's extent on x and z, at any height.
        [[nodiscard]] constexpr Box box() const {
            constexpr int64_t side = int64_t{1} << tile_shift;
            return {{x * side, INT32_MIN, z * side}, {(x + 1) * side - 1, INT32_MAX, (z + 1) * side - 1}};
        }

        friend constexpr bool operator==(TileCoord, TileCoord) = default;
    };

    struct Tile {
        TileCoord coord;
        Cells active = 0;
        /// Active or background.
        Cells running = 0;

        [[nodiscard]] Cells background() const { return running & ~active; }
        /// The position must be in this tile.
        [[nodiscard]] Tier at(WideVec3 position) const {
            LPL_ASSERT(tile_at(position) == coord);
            const Cells cell = Cells{1}
                               << ((position.z >> cell_shift & 7) * 8 + (position.x >> cell_shift & 7));
            return (active & cell) != 0    ? Tier::active
                   : (running & cell) != 0 ? Tier::background
                                           : Tier::hibernated;
        }
    };

    struct Change {
        TileCoord coord;
        Cells cells;
    };

    static constexpr TileCoord tile_at(WideVec3 position) {
        return {static_cast<int32_t>(position.x >> tile_shift),
                static_cast<int32_t>(position.z >> tile_shift)};
    }

    /// The cells of the position's tile that lie in its aligned square of 2^shift, which is at least a cell.
    static constexpr Cells square_around(WideVec3 position, int shift) {
        if (shift >= tile_shift) {
            return ~Cells{0};
        }
        const int side = 1 << (shift - cell_shift);
        const Cells corner = ((Cells{1} << side) - 1) * 0x01010101 & ((Cells{1} << 8 * side) - 1);
        return corner << ((position.z >> cell_shift & (8 - side)) * 8 +
                          (position.x >> cell_shift & (8 - side)));
    }

    /// A cell's distance is from the observer to its nearest point, on x and z. The radii must be valid.
    /// A tile that `is_away` stays hibernated. That is asked once of each tile that an observer reaches.
    void recompute(
        std::span<const WideVec3> observers, TierRadii radii,
        FunctionRef<bool(TileCoord)> is_away = [](TileCoord) { return false; });

    [[nodiscard]] Tile tile(TileCoord coord) const { return current_.get(coord); }
    [[nodiscard]] Tier at(WideVec3 position) const { return tile(tile_at(position)).at(position); }
    /// In no defined order. Any other tile is wholly hibernated.
    [[nodiscard]] std::span<const Tile> tiles() const { return current_.tiles; }
    /// The cells whose tier the latest recompute changed.
    [[nodiscard]] std::span<const Change> changes() const { return changes_; }

    void save(ByteWriter& out) const { out.list(current_.tiles); }
    void restore(ByteReader& in);

    [[nodiscard]] uint64_t hash() const;
    [[nodiscard]] size_t memory_bytes() const {
        return total_memory_bytes(current_, previous_, away_, changes_);
    }

private:
    struct Layer {
        [[nodiscard]] uint32_t find(TileCoord coord) const;
        [[nodiscard]] Tile get(TileCoord coord) const;
        void merge(const Tile& tile);
        void clear() {
            tiles.clear();
            index.clear();
        }
        [[nodiscard]] size_t memory_bytes() const { return total_memory_bytes(tiles, index); }

        Scratch<Tile> tiles;
        IndexTable index;
    };

    void cover(WideVec3 observer, TierRadii radii, FunctionRef<bool(TileCoord)> is_away);
    void list_changes();

    Layer current_;
    Layer previous_;
    /// The tiles that the latest recompute reached and left out.
    Layer away_;
    Scratch<Change> changes_;
};

} // namespace lpl
