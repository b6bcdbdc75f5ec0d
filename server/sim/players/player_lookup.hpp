#pragma once

#include "core/error.hpp"

#include <cstdint>

namespace lpl {

struct OfflinePlayer;

/// What a store has of one player. The pointers last until the next step.
struct PlayerLookup {
    enum class State : uint8_t {
        none,    ///< No record: the player is in the world, is offline in memory, or is new.
        waiting, ///< The disk has yet to answer. Ask again after the next tick.
        found,
        damaged, ///< The store has a record, which cannot be read.
        failed,  ///< The store cannot say whether it has a record.
    };

    State state = State::none;
    /// Only if found. read_avatar() decodes it.
    const OfflinePlayer* record = nullptr;
    /// Only if damaged or failed.
    const Error* error = nullptr;

    /// Whether the next frame may have the player's join, and whether it may delete the player.
    [[nodiscard]] bool allows_join() const { return state == State::none || state == State::found; }
    [[nodiscard]] bool allows_deletion() const { return allows_join() || state == State::damaged; }
};

} // namespace lpl
