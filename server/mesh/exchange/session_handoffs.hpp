#pragma once

#include "mesh/partition_map.hpp"
#include "mesh/peers/tick_message.hpp"
#include "session/sessions.hpp"

namespace lpl {

class Replicator;
class Simulation;

/// Moves each session to the node that owns its avatar. The session is sent in one round, and that node's
/// answer comes in the next. The client is then redirected.
///
/// A delay does no harm: meanwhile the old node has the avatar, and all that it sees, as ghosts.
class SessionHandoffs {
public:
    SessionHandoffs(Sessions& sessions, const Replicator& replicator, const Simulation& simulation)
        : sessions_(sessions), replicator_(replicator), simulation_(simulation) {}

    /// Chooses the sessions that are to move, and packs them. Call it right after a step, with each member's
    /// latest status by rank.
    void choose(const PartitionMap& partition_map, size_t own_rank, std::span<const Status> statuses,
                bool draining);
    /// The sessions and answers for this round's tick message to a node.
    [[nodiscard]] Bytes write(NodeId to);
    /// False if the bytes are malformed.
    [[nodiscard]] bool read(NodeId from, ByteView bytes);
    /// Says that the sessions here have been given the reliable messages up to this tick.
    void note_delivered(Tick tick) { delivered_tick_ = tick; }
    /// For a new epoch. A session that has had no answer is sent again, or taken back if its target is gone.
    void restart(const PartitionMap& partition_map);

private:
    struct Outbound {
        NodeId to;
        uint32_t connection_id = 0;
        Bytes session{};
        Tick delivered_tick = 0;
        bool sent = false;
    };
    struct Answer {
        NodeId to;
        uint32_t connection_id;
        std::expected<lpl_redirect, uint16_t> redirect;
    };

    Sessions& sessions_;
    const Replicator& replicator_;
    const Simulation& simulation_;
    std::vector<Outbound> outbound_;
    std::vector<Answer> answers_;
    Tick delivered_tick_ = 0;
    /// The players whose avatars were on another node in the latest tick, and the tick since which they have
    /// been.
    std::map<PlayerId, Tick> away_since_;
};

/// The rank that owns the player's avatar, or `PartitionMap::no_rank` if there is no avatar.
[[nodiscard]] size_t rank_of_avatar(const Simulation& simulation, const PartitionMap& partition_map,
                                    PlayerId player);

} // namespace lpl
