#pragma once

#include "sim/paging/pages.hpp"
#include "sim/tiers/background.hpp"
#include "sim/tiers/observers.hpp"

namespace lpl {

/// Entities in each tier. Fixtures count as active.
struct TierCounts {
    uint32_t active = 0;
    uint32_t background = 0;
    uint32_t hibernated = 0;

    friend constexpr bool operator==(TierCounts, TierCounts) = default;
};

[[nodiscard]] constexpr Tier tier_of(uint32_t traits) {
    return (traits & trait::hibernated) != 0   ? Tier::hibernated
           : (traits & trait::background) != 0 ? Tier::background
                                               : Tier::active;
}

/// Decides how much of the simulation each body gets, by its distance from the avatars and anchors.
///
/// After update() every dynamic body has the tier of the cell that holds its centre, or else is active for a
/// reason of its own, or waits at a sealed tile. Those two sorts are looked at in every tick, and a second
/// review of any other body changes nothing. So the result depends neither on which bodies were reviewed, nor
/// on chunk size or storage order.
class Tiers {
public:
    /// Gives the bodies that the world already holds their first tier.
    [[nodiscard]] static Result<std::unique_ptr<Tiers>> create(World& world, const TierSettings& settings,
                                                               const PhysicsSettings& physics,
                                                               const Wander& wander,
                                                               std::span<const Anchor> anchors);

    /// Applies a frame's anchors and radii, recomputes the map if it is due, and moves bodies between tiers.
    /// No command may be waiting, since update() flushes the world if any body has changed tier.
    void update(const Frame& frame, std::span<const Players::Player> players, const Pages& pages, Tick tick);
    /// Whether the map may have cells of this tile that are not hibernated, or would if it were not paged
    /// out.
    [[nodiscard]] bool reaches(TierMap::TileCoord tile) const;
    /// Tiles that the latest recompute left hibernated only because they are paged out.
    [[nodiscard]] std::span<const TierMap::TileCoord> awaited() const { return awaited_; }
    /// Sealed tiles at which a body in flight is waiting. A tile may be listed twice.
    [[nodiscard]] std::span<const TierMap::TileCoord> awaited_in_flight() const { return awaited_in_flight_; }
    /// The world must be flushed afterwards.
    void move_background(Tick tick) { background_.run(world_, map_, tick); }

    [[nodiscard]] const TierMap& map() const { return map_; }
    /// Whether every cell of the chunk is active.
    [[nodiscard]] bool is_all_active(const Chunk& chunk) const;
    [[nodiscard]] const BackgroundMotion& background() const { return background_; }
    [[nodiscard]] TierRadii radii() const { return radii_; }
    [[nodiscard]] std::span<const Anchor> anchors() const { return observers_.anchors(); }
    /// As of the latest update.
    [[nodiscard]] TierCounts counts() const { return counts_; }
    /// Changes of an anchor or of the radii that were refused, since the start.
    [[nodiscard]] uint64_t refused_changes() const { return refused_changes_; }

    void save(ByteWriter& out) const;
    /// The next update reviews every entity that the world has restored.
    void restore(ByteReader& in);
    /// For a world that was saved with tiers off.
    void restart(TierRadii radii, std::span<const Anchor> anchors);
    /// Brings the counts up to date without an update.
    void recount();

    [[nodiscard]] uint64_t hash() const;
    [[nodiscard]] size_t memory_bytes() const;

private:
    struct alignas(64) WorkerFinds {
        Scratch<uint32_t> slots;
    };

    Tiers(World& world, const TierSettings& settings, const PhysicsSettings& physics, const Wander& wander);

    /// False if the frame changed nothing.
    bool apply(const Frame& frame);
    void recompute(std::span<const Players::Player> players, const Pages& pages);
    /// Lists the bodies, among each chunk's rows up to the end of `last`, that may be in the wrong tier.
    void find_strays(std::span<Chunk* const> chunks, Partition last);
    void find_strays_in(const Chunk& chunk, uint32_t end, Scratch<uint32_t>& strays) const;
    void reassign(Tick tick);
    void review(uint32_t slot, Tick tick);
    [[nodiscard]] Tier inherited_tier(EntityView child) const;
    /// For a dynamic body that is not attached. It may park the body, or turn it.
    [[nodiscard]] Tier choose_tier(EntityRow body, Tick tick);
    [[nodiscard]] bool waits_at_sealed_tile(EntityView body);
    [[nodiscard]] bool steer_inward(EntityRow wanderer);
    void prepare_for_solver(EntityRow body);
    /// Makes the walkers under or ahead of `flying_` active for this tick, since the solver meets no others.
    void activate_targets();
    void assign(EntityRow entity, Tier tier);
    void count(uint32_t slot, Tier tier);

    World& world_;
    /// The world's record of what was spawned, edited, moved or removed since the last update.
    Changes& changes_;
    TierRadii radii_;
    TierObservers observers_;
    TierMap map_;
    Flight flight_;
    Wander wander_;
    BackgroundMotion background_;

    Scratch<TierMap::TileCoord> awaited_;
    Scratch<TierMap::TileCoord> awaited_in_flight_;
    /// The slots of the bodies that wait at a sealed tile, and of the bodies in flight outside the active
    /// cells.
    Scratch<uint32_t> waiting_;
    Scratch<uint32_t> flying_;
    ChunksUnderCells remapped_;
    std::vector<WorkerFinds> strays_;
    bool flush_needed_ = false;
    /// By slot, since the row of a body that is gone cannot say which count to lower.
    std::vector<Tier> counted_as_;
    TierCounts counts_;
    uint64_t refused_changes_ = 0;
};

} // namespace lpl
