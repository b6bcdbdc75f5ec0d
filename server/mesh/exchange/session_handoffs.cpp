#include "mesh/exchange/session_handoffs.hpp"

#include "replication/replicator.hpp"
#include "sim/simulation.hpp"

namespace lpl {
namespace {

// So that one who walks along a border does not hop with every step.
constexpr uint32_t linger_ms = 200;
constexpr size_t most_in_a_round = 64;

} // namespace

size_t seat_of_avatar(const Simulation& simulation, const Plan& plan, PlayerId player) {
    const World& world = simulation.world();
    const EntityView root = world.find(world.relations().root_of(simulation.avatar_of(player)));
    return root ? plan.owner_of(root.chunk->coord()) : Plan::no_seat;
}

void Hops::choose(const Plan& plan, size_t own_seat, std::span<const Status> statuses, bool draining) {
    // All the others may be sending too.
    std::vector<size_t> rooms(statuses.size());
    std::ranges::transform(statuses, rooms.begin(), [&](const Status& status) {
        return (status.room + statuses.size() - 1) / statuses.size();
    });
    rooms[own_seat] = 0;
    const Tick tick = simulation_.tick();
    const Tick linger_ticks = simulation_.settings().world.tick_rate_hz * linger_ms / 1000;
    std::map<PlayerId, Tick> away_since;
    std::vector<std::pair<PlayerId, size_t>> due;
    sessions_.for_each_session([&](const Session& session) {
        const size_t seat = seat_of_avatar(simulation_, plan, session.player());
        if (seat == own_seat || (seat == Plan::no_seat && !(draining && session.is_spectator()))) {
            return;
        }
        const auto known = away_since_.find(session.player());
        const Tick since = away_since[session.player()] = known != away_since_.end() ? known->second : tick;
        // A session takes its channel along, and not the messages that wait for room in it.
        if (tick - since >= linger_ticks && session.is_announced() &&
            !sessions_.has_backlog(session.player())) {
            due.emplace_back(session.player(), seat);
        }
    });
    away_since_ = std::move(away_since);
    std::ranges::sort(due);
    for (auto [player, seat] : due) {
        if (draining && (seat == Plan::no_seat || rooms[seat] == 0)) {
            seat = static_cast<size_t>(std::ranges::max_element(rooms) - rooms.begin());
        }
        // Right after a snapshot, which keeps the gap to the next one short.
        const Session& session = *sessions_.session_of(player);
        const auto view = rooms[seat] != 0 && outbound_.size() < most_in_a_round
                              ? replicator_.fresh_view(session)
                              : std::nullopt;
        if (view) {
            --rooms[seat];
            Outbound& going = outbound_.emplace_back(Outbound{plan.members[seat].id});
            going.delivered_tick = delivered_tick_;
            going.connection_id = sessions_.send_off(player, *view, delivered_tick_, going.session);
        }
    }
}

Bytes Hops::write(NodeId to) {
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
            out.put(false, answer.connection_id, answer.hop ? uint16_t{0} : answer.hop.error(),
                    answer.hop.value_or(lpl_hop{}));
        }
    }
    std::erase_if(answers_, [&](const Answer& answer) { return answer.to == to; });
    return bytes;
}

bool Hops::read(NodeId from, ByteView bytes) {
    ByteReader in(bytes);
    while (!in.at_end()) {
        const bool is_session = in.flag();
        const auto connection_id = in.get<uint32_t>();
        if (is_session) {
            answers_.push_back({from, connection_id, sessions_.take_in(in.bytes())});
            continue;
        }
        const auto refusal = in.get<uint16_t>();
        const auto hop = in.get<lpl_hop>();
        if (in.ok() && std::erase_if(outbound_, [&](const Outbound& going) {
                           return going.to == from && going.connection_id == connection_id;
                       }) != 0) {
            sessions_.redirect(connection_id, refusal == 0 ? std::expected<lpl_hop, uint16_t>(hop)
                                                           : std::unexpected(refusal));
        }
    }
    return in.ok();
}

void Hops::restart(const Plan& plan) {
    answers_.clear();
    away_since_.clear();
    for (Outbound& going : outbound_) {
        going.sent = false;
        if (!plan.has(going.to)) {
            // A gap in its messages would be worse than its end.
            sessions_.redirect(going.connection_id, going.delivered_tick == delivered_tick_
                                                        ? sessions_.take_in(going.session)
                                                        : std::unexpected(LPL_CLOSE_SERVER_STOPPING));
        }
    }
    std::erase_if(outbound_, [&](const Outbound& going) { return !plan.has(going.to); });
}

} // namespace lpl
