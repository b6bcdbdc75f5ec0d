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
    /// Not where the ground plane is at or over the fall limit.
    [[nodiscard]] static bool can_happen(const Level& level) {
        return !level.layout().ground || level.layout().fall_limit > *level.layout().ground;
    }
    /// Whether its centre is under the level's fall limit, or it lies on the bottom of the world.
    [[nodiscard]] static bool has_fallen(const Level& level, EntityView body);

    /// Looks at what may have moved in this tick, but for ghosts. Call it after the flush that follows
    /// physics.
    void find(World& world, const Tiers* tiers, Tick tick);
    /// By id.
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
