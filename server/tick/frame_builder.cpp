#include "tick/frame_builder.hpp"

#include "core/check.hpp"
#include "session/sessions.hpp"
#include "sim/simulation.hpp"

namespace lpl {

FrameBuilder::FrameBuilder(Sessions& sessions, const Simulation& simulation, size_t max_sessions)
    : sessions_(sessions), simulation_(simulation) {
    frame_.joins.reserve(max_sessions);
    frame_.leaves.reserve(max_sessions);
    frame_.connections.reserve(max_sessions);
    frame_.disconnections.reserve(max_sessions);
    frame_.inputs.reserve(max_sessions);
}

void FrameBuilder::read_inputs(Tick client_tick) {
    sessions_.receive(client_tick, frame_.inputs);
}

void FrameBuilder::take_events(LookUp look_up) {
    take_joins_and_leaves(look_up);
    sessions_.take_ended([&](PlayerId player, uint16_t close_reason) {
        frame_.disconnections.push_back({player, close_reason});
    });
    sessions_.take_messages(
        [&](const Session& session) {
            unmet_.erase(session.player());
            frame_.add_connection(session.player(), session.is_spectator(), session.user_data());
        },
        [&](PlayerId player, const lpl_channel_message& message) {
            if (!unmet_.contains(player)) {
                frame_.add_message(player, message.reliable, {message.bytes, message.size});
            }
        },
        held_joins_);
    unmet_.clear();
}

void FrameBuilder::take_joins_and_leaves(LookUp look_up) {
    PresenceChanges& changes = sessions_.presence_changes();
    for (const PresenceChanges::Leave& leave : changes.leaves()) {
        frame_.leaves.push_back(leave.player);
    }
    unmet_.insert(held_joins_.begin(), held_joins_.end());
    held_joins_.clear();
    bool all_join = true;
    for (const PlayerId player : changes.joins()) {
        const PlayerLookup stored = look_up(player);
        all_join = all_join && stored.allows_join();
        if (stored.allows_join()) {
            frame_.joins.push_back(player);
        } else if (stored.state == PlayerLookup::State::waiting) {
            // A leave would have cancelled the join.
            LPL_ASSERT(sessions_.session_of(player) != nullptr);
            held_joins_.push_back(player);
        } else {
            unmet_.insert(player);
            // A refusal is no leave, and so does not disturb the list that this loop walks.
            sessions_.refuse(player, LPL_CLOSE_RECORD_UNREADABLE);
        }
    }
    std::ranges::sort(held_joins_);
    changes.clear(held_joins_);
    if (!all_join) {
        std::erase_if(frame_.inputs, [&](const PlayerInput& given) {
            return std::ranges::binary_search(held_joins_, given.player) ||
                   sessions_.session_of(given.player) == nullptr;
        });
    }
}

bool FrameBuilder::refuse_if_unplaced(PlayerId player) {
    if (simulation_.avatar_of(player) != EntityId::none) {
        return false;
    }
    const auto unreadable = simulation_.offline_players().refusals();
    const bool is_full =
        std::ranges::find(unreadable, player, &OfflinePlayers::Refusal::player) == unreadable.end();
    refused_joins_ += is_full ? 1 : 0;
    sessions_.refuse(player, is_full ? LPL_CLOSE_WORLD_FULL : LPL_CLOSE_RECORD_UNREADABLE);
    return true;
}

} // namespace lpl
