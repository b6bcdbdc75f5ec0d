#pragma once

#include "sim/state/state.hpp"

namespace lpl {

/// Keeps bodies out of what is static: avatars that have just come, bodies on a level or among boxes that
/// have changed, and bodies that have fallen out of the world.
///
/// The systems that apply a frame note the bodies that may be stuck, and place_bodies() then moves them all.
class BodyPlacement {
public:
    explicit BodyPlacement(SimulationState& state) : state_(state), world_(*state.world) {}

    /// Notes the entities that are back from a page or with a player, if the level has changed around them
    /// since the tick `left`.
    void note_return(const EntityBundle& bundle, Tick left);
    /// Notes all of the bundle's entities, if the scene has been edited since the tick `left`.
    void note_return_to_scene(const EntityBundle& bundle, Tick left);
    /// Notes the bodies that overlap a fixture which has been added or changed.
    void note_bodies_in(EntityView fixture);

    /// Moves the noted bodies, and this tick's new avatars, to free places.
    void place_bodies(SystemId system);
    /// Removes the fallen bodies that are still out of the world. An avatar is respawned instead.
    void resolve_falls(std::span<const EntityId> fallen, SystemId system);

    /// How many bodies a change of level has moved, since the start.
    [[nodiscard]] uint64_t displaced_bodies() const { return displaced_bodies_; }

private:
    /// A body that may be inside or under something static.
    struct Unsettled {
        /// Of several causes, the first in this list counts.
        enum class Cause : uint8_t { level, spawn, boxes };

        EntityId id;
        Cause cause;
        WideVec3 place{};
    };

    void note_if_on_change(EntityView body, Tick since);
    void note_waiting_avatars();
    void note_respawned_avatars();
    [[nodiscard]] WideVec3 respawn_place(EntityView avatar) const;
    [[nodiscard]] WideVec3 settled_place(EntityView body, Unsettled::Cause cause) const;

    SimulationState& state_;
    World& world_;
    /// place_bodies() empties this list, so the list is no part of the state.
    Scratch<Unsettled> unsettled_;
    uint64_t displaced_bodies_ = 0;
};

} // namespace lpl
