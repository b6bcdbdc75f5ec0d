#pragma once

#include "core/ids.hpp"

#include <algorithm>
#include <span>
#include <vector>

namespace lpl {

/// The joins and leaves that the world has yet to hear of. They gather here for as long as no frame takes
/// them: within a tick, through a pause, or while the store fetches a player.
///
/// A join and a leave of one player cancel out. So no player is in both lists, a frame need not keep their
/// order, and the lists stay within the number of sessions however long the wait.
class PresenceChanges {
public:
    struct Leave {
        PlayerId player;
        uint16_t close_reason;
    };

    explicit PresenceChanges(size_t max_sessions) {
        joins_.reserve(max_sessions);
        leaves_.reserve(max_sessions);
    }

    void join(PlayerId player) {
        if (std::erase_if(leaves_, [&](const Leave& pending) { return pending.player == player; }) == 0) {
            joins_.push_back(player);
        }
    }
    void leave(PlayerId player, uint16_t close_reason) {
        if (std::erase(joins_, player) == 0) {
            leaves_.push_back({player, close_reason});
        }
    }

    /// Both are in the order in which they happened.
    [[nodiscard]] std::span<const PlayerId> joins() const { return joins_; }
    [[nodiscard]] std::span<const Leave> leaves() const { return leaves_; }

    /// Forgets all changes but the joins of the players in `held`, which is sorted.
    void clear(std::span<const PlayerId> held = {}) {
        std::erase_if(joins_, [&](PlayerId player) { return !std::ranges::binary_search(held, player); });
        leaves_.clear();
    }

private:
    std::vector<PlayerId> joins_;
    std::vector<Leave> leaves_;
};

} // namespace lpl
