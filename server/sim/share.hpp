#pragma once

#include "core/bytes.hpp"
#include "world/chunk.hpp"

#include <functional>

namespace lpl {

/// Makes a simulation one node's part of a larger world. All nodes step the same frames, and each steps its
/// ghosts too, but a game acts only for what the node owns.
struct Share {
    std::function<bool(ChunkCoord)> owns;
    /// It acts for the world itself, and for spectators.
    bool leads = false;
    /// The step adds to these two, for every node to apply before the next: what a game asked of ghosts and
    /// of world-wide state, and the avatars of the players who left.
    Bytes orders{};
    Bytes absences{};
};

} // namespace lpl
