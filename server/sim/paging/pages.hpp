#pragma once

#include "sim/frame.hpp"
#include "world/chunks/id_map.hpp"
#include "world/chunks/paged_tiles.hpp"

namespace lpl {

/// The pages that left and entered the world in one tick.
struct PageMoves {
    std::vector<Page> out;
    std::vector<Page> in;
};

/// Which tiles of the tier map have entities out of memory. The simulation knows only their number and their
/// hash: a frame that wakes a page brings it along.
class Pages {
public:
    /// The most pages that one frame may bring in.
    static constexpr size_t most_in_a_tick = 16;

    /// Over this many entities in memory, the world is short of room.
    static constexpr uint64_t crowded_at(uint32_t max_entities) { return uint64_t{max_entities} / 4 * 3; }
    /// Static boxes stay when their tile leaves, unless there are more than this in memory. So the static
    /// boxes of paged-out tiles never take more room than this.
    static constexpr uint64_t room_for_statics(uint32_t max_entities) { return max_entities / 2; }

    struct Entry {
        /// The tile's key.
        EntityId id;
        TierMap::TileCoord tile{};
        Tick tick = 0;
        uint32_t entities = 0;
        /// 1 if the tile's static boxes have stayed in memory. Otherwise the tile is sealed.
        uint32_t statics_stayed = 0;
        uint64_t hash = 0;
    };

    [[nodiscard]] const Entry* find(TierMap::TileCoord tile) const {
        return entries_.find(EntityId{tile.key()});
    }
    /// In no defined order.
    [[nodiscard]] std::span<const Entry> all() const { return entries_.all(); }
    [[nodiscard]] uint64_t entity_count() const { return entity_count_; }

    /// The pages that moved in the latest tick.
    [[nodiscard]] const PageMoves& moves() const { return moves_; }
    [[nodiscard]] PageMoves& moves() { return moves_; }
    void forget_moves() {
        moves_.out.clear();
        moves_.in.clear();
    }
    /// The tile must have no page.
    void note_out(const Page& page, uint32_t entities, uint64_t hash, bool statics_stayed);
    /// The tile must have this page.
    void note_in(const Page& page);

    void save(ByteWriter& out) const { out.list(entries_.all()); }
    void restore(ByteReader& in);
    /// Seals exactly the tiles whose static boxes are out of memory.
    void seal_tiles(PagedTiles& tiles) const;

    /// What the paged-out entities would add to the world's hash, so that paging itself does not show in it.
    [[nodiscard]] uint64_t hash() const { return hash_; }
    /// Differs whenever the pages do.
    [[nodiscard]] uint64_t stamp() const { return stamp_; }
    [[nodiscard]] size_t memory_bytes() const { return entries_.memory_bytes(); }

private:
    void add(const Entry& entry);

    IdMap<Entry> entries_;
    PageMoves moves_;
    uint64_t entity_count_ = 0;
    uint64_t hash_ = 0;
    uint64_t stamp_ = 0;
};

} // namespace lpl
