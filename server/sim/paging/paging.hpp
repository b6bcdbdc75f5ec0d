#pragma once

#include "sim/body_placement.hpp"

namespace lpl {

/// Takes far tiles' entities out of the world as pages, and puts them back. docs/storage.md has the rules.
///
/// The store's Pager decides when a tile moves, and says so in a frame. This class decides which entities
/// move with the tile, from the state alone, so that a replay moves the same ones.
class Paging {
public:
    Paging(SimulationState& state, BodyPlacement& placement)
        : state_(state), world_(*state.world), placement_(placement) {}

    /// Moves the frame's pages in and out, and lists what has moved in Pages::moves().
    void apply(const Frame& frame);

    /// The entities that would leave with the tile.
    [[nodiscard]] std::vector<EntityId> pageable(TierMap::TileCoord tile) {
        return pageable(tile, statics_must_leave(tile));
    }
    /// How many static boxes are in memory.
    [[nodiscard]] uint64_t static_count() const;
    /// Pages out as much as possible of a scene that has yet to be saved, for a world that is to hold at most
    /// `max_entities`. Call it between steps.
    void page_out_scene(uint32_t max_entities, FunctionRef<void(const Page&)> save_page);

private:
    void page_in(const Page& page);
    /// Nothing if the tile is near an avatar or an anchor, is paged out already, or has nothing that may
    /// leave.
    [[nodiscard]] std::optional<Page> page_out(TierMap::TileCoord tile, bool with_statics);
    [[nodiscard]] std::vector<EntityId> pageable(TierMap::TileCoord tile, bool with_statics);
    [[nodiscard]] bool statics_must_leave(TierMap::TileCoord tile) const;
    [[nodiscard]] bool list_family(EntityView entity, const Box& bounds, std::vector<EntityId>& ids) const;

    SimulationState& state_;
    World& world_;
    BodyPlacement& placement_;
    /// By slot, the entities in a contact or a trigger overlap. Only pageable() fills it.
    Bitset touching_;
};

} // namespace lpl
