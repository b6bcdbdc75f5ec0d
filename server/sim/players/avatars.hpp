#pragma once

#include "sim/body_placement.hpp"

namespace lpl {

/// What a returning player's avatar was attached to when they left. It comes back detached.
struct LostRide {
    PlayerId player;
    Attachment attachment;
};

/// Applies a frame's joins and leaves. An avatar is saved when its player leaves, along with all that it
/// carries, and is brought back when the player joins again.
class Avatars {
public:
    Avatars(SimulationState& state, BodyPlacement& placement)
        : state_(state), world_(*state.world), placement_(placement) {}

    /// Also takes the frame's inputs, and flushes the world.
    void apply(const Frame& frame, SystemId system);
    /// Of the latest apply(), sorted by player.
    [[nodiscard]] std::span<const LostRide> lost_rides() const { return lost_rides_; }

private:
    void keep_avatar(PlayerId player);
    void despawn_leftovers(SystemId system);
    void stop_riders(SystemId system);
    /// `none` if the player has no saved avatar, or if that avatar cannot come back now.
    [[nodiscard]] EntityId bring_back(PlayerId player);

    SimulationState& state_;
    World& world_;
    BodyPlacement& placement_;
    Scratch<EntityId> leaving_avatars_;
    Scratch<LostRide> lost_rides_;
};

} // namespace lpl
