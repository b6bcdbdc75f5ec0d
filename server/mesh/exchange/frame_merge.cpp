#include "mesh/exchange/frame_merge.hpp"

#include "core/check.hpp"
#include "proto/wire.h"

#include <algorithm>
#include <functional>

namespace lpl {

const FrameMerge::Presence* FrameMerge::find(PlayerId player) const {
    const Presence* found = std::ranges::lower_bound(present_, player, {}, &Presence::player);
    return found != present_.end() && found->player == player ? found : nullptr;
}

// Of two connections of one player, a new one wins, and otherwise the earlier node's.
void FrameMerge::list_present(std::span<const Offer> offers, size_t own_index) {
    present_.clear();
    for (uint32_t index = 0; index < offers.size(); ++index) {
        const size_t first = present_.size();
        for (const PlayerInput& given : offers[index].frame.inputs) {
            present_.push_back({given.player, index, &given.input, nullptr});
        }
        for (const PlayerId player : offers[index].spectators) {
            present_.push_back({player, index, nullptr, nullptr});
        }
        const std::span<Presence> own = std::span(present_).subspan(first);
        std::ranges::sort(own, {}, &Presence::player);
        for (const NewConnection& connection : offers[index].frame.connections) {
            for (Presence& presence :
                 std::ranges::equal_range(own, connection.player, {}, &Presence::player)) {
                presence.connection = &connection;
            }
        }
    }
    std::ranges::sort(present_, {}, [](const Presence& each) {
        return std::tuple(each.player, each.connection == nullptr, each.offer);
    });
    replaced_.clear();
    size_t kept = 0;
    for (const Presence& each : present_) {
        const bool wins = kept == 0 || present_[kept - 1].player != each.player;
        // Also where this node did not offer the player, since the older session may be on its way here.
        if (wins ? each.connection != nullptr && each.offer != own_index : each.offer == own_index) {
            replaced_.push_back(each.player);
        }
        if (wins) {
            present_[kept++] = each;
        }
    }
    present_.resize(kept);
    // Each player is left with one connection, in the order that find() searches.
    LPL_ASSERT(std::ranges::adjacent_find(present_, std::greater_equal{}, &Presence::player) ==
               present_.end());
}

void FrameMerge::run(std::span<const Offer> offers, const Players& players, size_t own_index, Frame& out) {
    LPL_ASSERT(out.joins.empty() && out.leaves.empty() && out.inputs.empty() && out.spawns.empty());
    list_present(offers, own_index);
    ended_.clear();
    for (size_t index = 0; index < offers.size(); ++index) {
        const Frame& frame = offers[index].frame;
        first_own_spawn_ = index == own_index ? out.spawns.size() : first_own_spawn_;
        ended_.append(frame.disconnections);
        for (const PlayerMessage& message : frame.messages) {
            out.add_message(message.player, message.reliable, frame.bytes_of(message));
        }
        out.anchors.insert(out.anchors.end(), frame.anchors.begin(), frame.anchors.end());
        out.despawns.insert(out.despawns.end(), frame.despawns.begin(), frame.despawns.end());
        out.spawns.insert(out.spawns.end(), frame.spawns.begin(), frame.spawns.end());
        for (const PlayerId player : frame.deleted_players) {
            out.deleted_players.push_back(player);
            ended_.push_back({player, LPL_CLOSE_KICKED});
            // So the player leaves in this tick, whichever node has their session.
            const auto gone = std::ranges::remove(present_, player, &Presence::player);
            present_.resize(present_.size() - gone.size());
        }
        out.tier_radii = frame.tier_radii ? frame.tier_radii : out.tier_radii;
        out.level_change = out.level_change ? out.level_change : frame.level_change;
        out.scene_edit = out.scene_edit ? out.scene_edit : frame.scene_edit;
    }
    std::ranges::sort(ended_, {},
                      [](EndedConnection ended) { return std::pair(ended.player, ended.reason); });

    for (const Players::Player& player : players.all()) {
        if (const Presence* presence = find(player.id); presence == nullptr || presence->input == nullptr) {
            out.leaves.push_back(player.id);
        }
    }
    for (const PlayerId player : players.connected()) {
        if (const Presence* presence = find(player); presence == nullptr || presence->connection != nullptr) {
            const auto said = std::ranges::equal_range(ended_, player, {}, &EndedConnection::player);
            const uint16_t guess = presence != nullptr ? LPL_CLOSE_REPLACED : LPL_CLOSE_SERVER_STOPPING;
            out.disconnections.push_back({player, said.empty() ? guess : said.front().reason});
        }
    }
    for (const auto& [player, offer, input, connection] : present_) {
        if (input != nullptr) {
            out.inputs.push_back({player, *input});
        }
        if (input != nullptr && players.find(player) == nullptr) {
            out.joins.push_back(player);
        }
        if (connection != nullptr) {
            out.add_connection(player, input == nullptr, offers[offer].frame.bytes_of(*connection));
        }
    }
}

} // namespace lpl
