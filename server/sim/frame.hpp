#pragma once

#include "core/geometry.hpp"
#include "core/ids.hpp"
#include "proto/input.h"
#include "sim/tier_settings.hpp"

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace lpl {

struct PlayerInput {
    PlayerId player;
    lpl_player_input input;
};

struct NewConnection {
    PlayerId player;
    bool spectator;
};

struct PlayerMessage {
    PlayerId player;
    bool reliable;
    /// Its place in Frame::message_bytes.
    uint32_t offset;
    uint32_t size;
};

/// Adds or moves the anchor of this name, or with no position removes it.
struct AnchorChange {
    std::string name;
    std::optional<WideVec3> position;
};

/// All that reaches the simulation from outside in one tick. Leaves are applied first, then joins, then
/// inputs. A player's last input stays in force until the next.
///
/// Its owner reserves it once and clears it each tick, so that filling it allocates nothing.
struct Frame {
    std::vector<PlayerId> leaves;
    /// A player who is in already keeps their avatar. One for whom there is no room gets none.
    std::vector<PlayerId> joins;
    std::vector<PlayerInput> inputs;
    /// A client that has just connected has had no message yet. Where it took the place of the player's older
    /// connection, there is no join, and what was still on its way to that one is lost.
    std::vector<NewConnection> connections;
    /// For the game's systems to read, like the connections. Each player's reliable ones are in the order in
    /// which they were sent.
    std::vector<PlayerMessage> messages;
    std::vector<uint8_t> message_bytes;
    /// Applied in order. One that is invalid is refused and counted, like invalid radii.
    std::vector<AnchorChange> anchors;
    std::optional<TierRadii> tier_radii;

    [[nodiscard]] std::span<const uint8_t> bytes_of(const PlayerMessage& message) const {
        return std::span(message_bytes).subspan(message.offset, message.size);
    }

    void clear() {
        leaves.clear();
        joins.clear();
        inputs.clear();
        connections.clear();
        messages.clear();
        message_bytes.clear();
        anchors.clear();
        tier_radii.reset();
    }
};

} // namespace lpl
