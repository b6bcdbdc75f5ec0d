#pragma once

#include "sim/players/players.hpp"

namespace lpl {

/// What one node brings to a tick. It has an input for each of its players.
struct Offer {
    Frame frame;
    std::vector<PlayerId> spectators;
};

/// Makes one frame of all nodes' offers, the same on each.
///
/// Joins and leaves are not taken from the offers, but follow from who is connected anywhere and who is in
/// the world. So a session handoff is no event, and the first frame after a failure puts the players right
/// like any other.
class FrameMerge {
public:
    /// `out` must be clear.
    void run(std::span<const Offer> offers, const Players& players, size_t own_index, Frame& out);
    /// The players whose connection to this node, if they have one, has been replaced by one to another node.
    [[nodiscard]] std::span<const PlayerId> replaced() const { return replaced_; }
    [[nodiscard]] size_t first_own_spawn() const { return first_own_spawn_; }

private:
    struct Presence {
        PlayerId player;
        uint32_t offer;
        /// Null for a spectator.
        const lpl_player_input* input;
        /// Null unless the connection has just begun.
        const NewConnection* connection;
    };

    void list_present(std::span<const Offer> offers, size_t own_index);
    [[nodiscard]] const Presence* find(PlayerId player) const;

    Scratch<Presence> present_;
    Scratch<PlayerId> replaced_;
    Scratch<EndedConnection> ended_;
    size_t first_own_spawn_ = 0;
};

} // namespace lpl
