#include "mesh/exchange/session_handoffs.hpp"

#include "core/check.hpp"
#include "replication/replicator.hpp"
#include "sim/simulation.hpp"

namespace lpl {
namespace {

// So that a player who walks along a border is not handed off with every step.
constexpr uint32_t linger_ms = 200;
constexpr size_t most_in_a_round = 64;

} // namespace

size_t rank_of_avatar(const Simulation& simulation, const PartitionMap& partition_map, PlayerId player) {
    const World& world = simulation.world();
    const EntityView root = world.find(world.relations().root_of(simulation.avatar_of(player)));
    return root ? partition_map.owner_of(root.chunk->coord()) : PartitionMap::no_rank;
}

void SessionHandoffs::choose(const PartitionMap& partition_map, size_t own_rank,
                             std::span<const Status> statuses, bool draining) {
    LPL_ASSERT(statuses.size() == partition_map.members.size() && own_rank < statuses.size());
    // Takes only a fair part of each member's room, since all the others may be sending too.
    std::vector<size_t> rooms(statuses.size());
    std::ranges::transform(statuses, rooms.begin(), [&](const Status& status) {
        return (status.room + statuses.size() - 1) / statuses.size();
    });
    rooms[own_rank] = 0;
    const Tick tick = simulation_.tick();
    const Tick linger_ticks = simulation_.settings().world.tick_rate_hz * linger_ms / 1000;
    std::map<PlayerId, Tick> away_since;
    std::vector<std::pair<PlayerId, size_t>> due;
    sessions_.for_each_session([&](const Session& session) {
        const size_t rank = rank_of_avatar(simulation_, partition_map, session.player());
        if (rank == own_rank || (rank == PartitionMap::no_rank && !(draining && session.is_spectator()))) {
            return;
        }
        const auto known = away_since_.find(session.player());
        const Tick since = away_since[session.player()] = known != away_since_.end() ? known->second : tick;
        // A session takes its channel along, and not the messages that wait for room in it.
        if (tick - since >= linger_ticks && session.is_announced() &&
            !sessions_.has_backlog(session.player())) {
            due.emplace_back(session.player(), rank);
        }
    });
    away_since_ = std::move(away_since);
    std::ranges::sort(due);
    for (auto [player, rank] : due) {
        if (draining && (rank == PartitionMap::no_rank || rooms[rank] == 0)) {
            rank = static_cast<size_t>(std::ranges::max_element(rooms) - rooms.begin());
        }
        // Right after a snapshot, which keeps the gap to the next one short.
        const Session& session = *sessions_.session_of(player);
        const auto view = rooms[rank] != 0 && outbound_.size() < most_in_a_round
                              ? replicator_.fresh_view(session)
                              : std::nullopt;
        if (view) {
            LPL_ASSERT(rank != own_rank);
            --rooms[rank];
            Outbound& going = outbound_.emplace_back(Outbound{partition_map.members[rank].id});
            going.delivered_tick = delivered_tick_;
            going.connection_id = sessions_.send_off(player, *view, delivered_tick_, going.session);
        }
    }
}

Bytes SessionHandoffs::write(NodeId to) {
    Bytes bytes;
    ByteWriter out(bytes);
    for (Outbound& going : outbound_) {
        if (going.to == to && !std::exchange(going.sent, true)) {
            out.put(true, going.connection_id);
            out.list(going.session);
        }
    }
    for (const Answer& answer : answers_) {
        if (answer.to == to) {
            out.put(false, answer.connection_id, answer.redirect ? uint16_t{0} : answer.redirect.error(),
                    answer.redirect.value_or(lpl_redirect{}));
        }
    }
    std::erase_if(answers_, [&](const Answer& answer) { return answer.to == to; });
    return bytes;
}

bool SessionHandoffs::read(NodeId from, ByteView bytes) {
    ByteReader in(bytes);
    while (!in.at_end()) {
        const bool is_session = in.flag();
        const auto connection_id = in.get<uint32_t>();
        if (is_session) {
            answers_.push_back({from, connection_id, sessions_.take_in(in.bytes())});
            continue;
        }
        const auto refusal = in.get<uint16_t>();
        const auto redirect = in.get<lpl_redirect>();
        if (in.ok() && std::erase_if(outbound_, [&](const Outbound& going) {
                           return going.to == from && going.connection_id == connection_id;
                       }) != 0) {
            sessions_.redirect(connection_id, refusal == 0 ? std::expected<lpl_redirect, uint16_t>(redirect)
                                                           : std::unexpected(refusal));
        }
    }
    return in.ok();
}

void SessionHandoffs::restart(const PartitionMap& partition_map) {
    answers_.clear();
    away_since_.clear();
    for (Outbound& going : outbound_) {
        going.sent = false;
        if (!partition_map.has(going.to)) {
            // The session ends if it has missed reliable messages meanwhile, since a gap in them would be
            // worse.
            sessions_.redirect(going.connection_id, going.delivered_tick == delivered_tick_
                                                        ? sessions_.take_in(going.session)
                                                        : std::unexpected(LPL_CLOSE_SERVER_STOPPING));
        }
    }
    std::erase_if(outbound_, [&](const Outbound& going) { return !partition_map.has(going.to); });
    // When no node has a session, the ticks that clients are told may start again from a lower number.
    if (outbound_.empty() && sessions_.counters().sessions == 0) {
        delivered_tick_ = 0;
    }
}

} // namespace lpl
