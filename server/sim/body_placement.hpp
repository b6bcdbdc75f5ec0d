#pragma once

#include "sim/crushes.hpp"
#include "sim/players/spreader.hpp"
#include "sim/state/state.hpp"

namespace lpl {

/// Keeps avatars out of all that is solid, and other bodies out of a level or of boxes that have changed. It
/// also deals with the bodies that have fallen out of the world.
///
/// The world, and the systems that apply a frame, note the bodies that may be stuck. Each of the three
/// functions that take a system then moves all that are noted, so no note outlasts a step and none is part of
/// the state.
class BodyPlacement final : public FlushObserver {
public:
    explicit BodyPlacement(SimulationState& state);
    /// The world has a pointer to it.
    BodyPlacement(const BodyPlacement&) = delete;
    BodyPlacement& operator=(const BodyPlacement&) = delete;

    /// Notes the entities that are back from a page or with a player, if the level has changed around them
    /// since the tick `left`.
    void note_return(const EntityBundle& bundle, Tick left);
    /// Notes all of the bundle's entities, if the scene has been edited since the tick `left`.
    void note_return_to_scene(const EntityBundle& bundle, Tick left);
    /// Notes the bodies that overlap a fixture which has been added or changed.
    void note_bodies_in(EntityView fixture);
    /// Leaves the body exactly where the commands put it, the next time that bodies are placed.
    void exempt(EntityId id) { unsettled_.push_back({id, Unsettled::Cause::exempt}); }

    /// After the frame: moves the noted bodies, and this tick's new avatars, to free places.
    void place_after_frame(SystemId system);
    /// Moves the noted bodies to free places.
    void place_noted(SystemId system);
    /// At the end of a step: also removes the fallen bodies that are still out of the world, respawns such
    /// avatars, and frees those that are still being crushed.
    void place_after_physics(std::span<const EntityId> fallen, std::span<const Crush> crushed,
                             SystemId system);

    /// How many bodies a change of level has moved, since the start.
    [[nodiscard]] uint64_t displaced_bodies() const { return displaced_bodies_; }
    [[nodiscard]] size_t memory_bytes() const {
        return total_memory_bytes(unsettled_, new_fixtures_, arrivals_, spreader_);
    }

private:
    /// A body that may be inside or under something.
    struct Unsettled {
        /// Of several causes, the first in this list counts.
        enum class Cause : uint8_t { exempt, level, spawn, jump, boxes };

        EntityId id;
        Cause cause;
        /// It is an avatar that is new to its place, and so gives way to the dynamic bodies that are there.
        bool arrives = false;
        WideVec3 place{};
    };

    void after_flush(const World& world) override;
    void after_mirror(const World& world, std::span<const EntityId> added) override;
    void after_insert(const World& world, std::span<const EntityId> added) override;

    void note_if_on_change(EntityView body, Tick since);
    void note_waiting_avatars();
    void note_respawned_avatars();
    void note_avatars_in_new_fixtures();
    /// Leaves one note for each body that can be moved, by id.
    void merge_notes();
    void spread_arrivals();
    [[nodiscard]] WideVec3 spawn_place_of(EntityView avatar) const;
    [[nodiscard]] WideVec3 settled_place(EntityView body, Unsettled::Cause cause) const;

    SimulationState& state_;
    World& world_;
    Scratch<Unsettled> unsettled_;
    /// Solid fixtures that may have come to lie on an avatar.
    Scratch<EntityId> new_fixtures_;
    Scratch<Spreader::Arrival> arrivals_;
    Spreader spreader_;
    /// The world is being flushed with places that are known to be free.
    bool is_placing_ = false;
    uint64_t displaced_bodies_ = 0;
};

} // namespace lpl
