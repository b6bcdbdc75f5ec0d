#pragma once

#include "sim/tier_chunks.hpp"

struct lpl_path;

namespace lpl {

/// The system that moves the awake bodies of the background tier: a whole period's worth at a time, over
/// and around all that is static, and through whatever else is in the way. Each tile of the map has its own
/// tick in the period.
class BackgroundMotion {
public:
    explicit BackgroundMotion(uint32_t period_ticks) : period_ticks_(period_ticks) {}

    /// The world must be flushed afterwards.
    void run(World& world, const TierMap& map, Tick tick);

    [[nodiscard]] uint32_t period_ticks() const { return period_ticks_; }
    [[nodiscard]] bool is_due(TierMap::TileCoord tile, Tick tick) const;
    [[nodiscard]] size_t memory_bytes() const { return due_.memory_bytes(); }

private:
    void move_rows(World& world, const TierMap& map, Chunk& chunk, Tick tick, unsigned worker);
    [[nodiscard]] lpl_path path_of(const World& world, EntityView body, Vec3 velocity, unsigned worker);

    uint32_t period_ticks_;
    ChunksUnderCells due_;
    /// By worker.
    std::vector<Scratch<lpl_solid>> boxes_;
};

} // namespace lpl
