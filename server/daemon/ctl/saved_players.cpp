// The commands about what the world keeps of a player, wherever that is.

#include "daemon/ctl/admin.hpp"

#include "daemon/run/tick_loop.hpp"
#include "sim/players/player_lookup.hpp"

namespace lpl {
namespace {

/// Waits for the store to find the player, and then for the tick that deletes them.
class PlayerDeletion {
public:
    PlayerDeletion(const Admin::Parts& parts, PlayerId player) : parts_(parts), player_(player) {}

    AdminAnswer operator()() {
        if (tick_ == 0) {
            if (const Result<> begun = begin(); !begun || tick_ == 0) {
                return begun ? AdminAnswer() : std::unexpected(begun.error());
            }
        }
        if (parts_.simulation.tick() < tick_) {
            return parts_.loop.paused() ? Report().add("waits_for_tick", tick_) : AdminAnswer();
        }
        if (is_in_memory()) {
            return fail("player {} is still in the world: an adapter plays them, or they have joined again",
                        Report::id_text(player_));
        }
        return Report().add_id("deleted", player_).add("tick", tick_);
    }

private:
    [[nodiscard]] bool is_in_memory() const {
        return parts_.simulation.players().find(player_) != nullptr ||
               parts_.simulation.offline_players().find(player_) != nullptr;
    }

    Result<> begin() {
        return then(open_frame(parts_), [&](Frame* frame) -> Result<> {
            const PlayerLookup stored = parts_.server.look_up(player_);
            if (stored.state == PlayerLookup::State::failed) {
                return fail("cannot look for player {}: {}", Report::id_text(player_), stored.error->message);
            }
            if (stored.state == PlayerLookup::State::none && !is_in_memory()) {
                return fail("the world has no player {}", Report::id_text(player_));
            }
            if (stored.allows_deletion()) {
                frame->deleted_players.push_back(player_);
                tick_ = parts_.simulation.tick() + 1;
                parts_.log.info("an operator deletes player {}", Report::id_text(player_));
            }
            return {};
        });
    }

    const Admin::Parts& parts_;
    PlayerId player_;
    /// The tick whose frame has the deletion, or 0 until a frame has it.
    Tick tick_ = 0;
};

AdminAnswer delete_player(const Admin::Parts& parts, AdminRequest& request) {
    const Result<uint64_t> player = read_argument("PLAYER", request.words[1]);
    if (!player) {
        return std::unexpected(player.error());
    }
    request.later = PlayerDeletion(parts, PlayerId{*player});
    return request.later();
}

} // namespace

std::span<const Admin::Declaration> saved_player_commands() {
    static constexpr Admin::Declaration declared[] = {
        {"delete-player", "PLAYER", "Delete a player's saved avatar for good", 1, 1, delete_player},
    };
    return declared;
}

} // namespace lpl
