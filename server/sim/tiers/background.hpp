#pragma once

#include "scene/wander.hpp"
#include "sim/tiers/chunks.hpp"
#include "sim/tiers/flight.hpp"
#include "sim/tiers/walk.hpp"

namespace lpl {

/// The system that moves the driven bodies of the background tier, a whole period's worth at a time. Each
/// tile of the map has its own tick in the period. No body walks into a hibernated cell, from which it would
/// never return.
class BackgroundMotion {
public:
    BackgroundMotion(uint32_t period_ticks, const Flight& flight, const Wander& wander)
        : period_ticks_(period_ticks), flight_(flight), wander_(wander) {}

    /// The world must be flushed afterwards.
    void run(World& world, const TierMap& map, Tick tick);

    [[nodiscard]] uint32_t period_ticks() const { return period_ticks_; }
    [[nodiscard]] bool is_due(TierMap::TileCoord tile, Tick tick) const;
    [[nodiscard]] size_t memory_bytes() const;

private:
    void move_rows(World& world, const TierMap& map, Chunk& chunk, Tick tick, unsigned worker);
    /// False if the row stays as it was.
    [[nodiscard]] bool move(World& world, const TierMap& map, EntityRow body, unsigned worker);

    uint32_t period_ticks_;
    Flight flight_;
    Wander wander_;
    ChunksUnderCells due_;
    /// By worker.
    std::vector<BackgroundWalk> walks_;
};

} // namespace lpl
