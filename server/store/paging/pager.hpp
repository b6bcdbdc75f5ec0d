#pragma once

#include "store/writing/writer.hpp"

namespace lpl {

/// Decides when tiles leave memory and come back. What it decides goes into frames, so it may take the disk's
/// timing into account and still leave replays exact.
class Pager {
public:
    Pager(Simulation& simulation, StoreWriter& writer, const StorageSettings& settings, StoreLog log);

    /// Reads every page, and gives the ones that cannot be read.
    [[nodiscard]] static std::vector<Page> find_unreadable(Store& store, const Simulation& simulation,
                                                           const StoreLog& log);
    /// The next frames bring these pages in as lost, so that their tiles run without them.
    void give_up(std::vector<Page> pages) { lost_ = std::move(pages); }

    /// Call it once after each tick. Nothing leaves memory unless it `can_write`.
    void look(Tick final_tick, bool can_write);
    void want_around(WideVec3 place);
    void add_to_frame(Frame& frame);
    /// Fills in the counters that concern pages.
    void count(StorageCounters& counters) const;

private:
    struct Tile {
        /// The tile's key.
        EntityId id;
        TierMap::TileCoord coord{};
        /// When an avatar, an anchor or a query was last near, or else when the tile was first seen.
        Tick wanted = 0;
        /// When the tile was last seen to be wanted, or to have entities in memory.
        Tick seen = 0;
    };

    struct Request {
        EntityId id;
        /// The page is not asked for again before this tick: it is on its way, or its fetch has failed.
        Tick until = 0;
    };

    Tile& note(TierMap::TileCoord coord);
    void fetch(TierMap::TileCoord coord);
    /// These two take only the room that no avatar or anchor is likely to need.
    void follow_requests();
    void unseal_tiles();
    void sweep_chunks();
    void list_idle();
    [[nodiscard]] Tick time_to_live() const;

    Simulation& simulation_;
    StoreWriter& writer_;
    const StorageSettings& settings_;
    StoreLog log_;
    uint32_t tick_rate_;
    Tick final_tick_ = 0;
    bool can_write_ = false;

    IdMap<Tile> tiles_;
    IdMap<Request> requests_;
    size_t on_their_way_ = 0;
    /// In the pages that are being fetched.
    uint64_t entities_on_their_way_ = 0;
    std::deque<StoreWriter::Fetched> fetched_;
    std::vector<Page> lost_;
    Scratch<TierMap::TileCoord> idle_;
    uint32_t next_chunk_ = 0;
    size_t next_page_ = 0;
    StorageCounters counters_;
};

} // namespace lpl
