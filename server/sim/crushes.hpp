#pragma once

#include "sim/players/players.hpp"

namespace lpl {

struct Crush {
    EntityId avatar;
    /// The kinematic body. Of several, the one with the lowest id.
    EntityId by;
};

/// Finds the avatars that a kinematic body has crushed.
///
/// A kinematic body pushes an avatar along wherever there is room. So it is enough to look at where the two
/// are after physics: if the body is deep in the avatar, the avatar could not give way.
class Crushes {
public:
    /// The kinematic body that is crushing the avatar now, or `none`.
    [[nodiscard]] static EntityId crusher_of(const World& world, EntityView avatar);

    /// Checks all avatars except ghosts. Call it after the flush that follows physics.
    void find(const World& world, std::span<const Players::Player> players);
    /// What the latest find() found, sorted by the avatars' ids.
    [[nodiscard]] std::span<const Crush> crushed() const { return crushed_; }
    /// Since the start.
    [[nodiscard]] uint64_t count() const { return count_; }

private:
    Scratch<Crush> crushed_;
    uint64_t count_ = 0;
};

} // namespace lpl
