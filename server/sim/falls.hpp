#pragma once

#include "sim/tiers/tiers.hpp"

namespace lpl {

/// Totals since the start.
struct FallCounts {
    uint64_t bodies = 0;
    uint64_t avatars = 0;
};

/// Finds the dynamic bodies that have fallen out of the world.
class Falls {
public:
    /// False where the ground plane is at or over the fall limit, and so catches every body.
    [[nodiscard]] static bool can_happen(const Level& level) {
        return !level.layout().ground || level.layout().fall_limit > *level.layout().ground;
    }
    /// Whether the body's centre is under the level's fall limit, or the body lies on the bottom of the
    /// world.
    [[nodiscard]] static bool has_fallen(const Level& level, EntityView body);

    /// Checks the bodies that may have moved in this tick, except ghosts. Call it after the flush that
    /// follows physics.
    void find(World& world, const Tiers* tiers, Tick tick);
    /// What the latest find() found, sorted by id.
    [[nodiscard]] std::span<const EntityId> fallen() const { return fallen_; }
    [[nodiscard]] FallCounts counts() const { return counts_; }

private:
    void find_in(const World& world, const Chunk& chunk, Partition part,
                 FunctionRef<bool(EntityView)> is_due);

    Scratch<EntityId> fallen_;
    ChunksUnderCells background_;
    FallCounts counts_;
};

} // namespace lpl
