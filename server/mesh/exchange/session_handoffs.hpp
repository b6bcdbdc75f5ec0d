#pragma once

#include "mesh/partition_map.hpp"
#include "mesh/peers/tick_message.hpp"
#include "session/sessions.hpp"

namespace lpl {

class Replicator;
class Simulation;

/// Has clients follow their avatars. A session goes to the next node in one round and that node's answer
/// comes in the next, which the client is then told.
///
/// Nothing hangs on how soon: until then the node has the avatar and all that it sees as ghosts.
class SessionHandoffs {
public:
    SessionHandoffs(Sessions& sessions, const Replicator& replicator, const Simulation& simulation)
        : sessions_(sessions), replicator_(replicator), simulation_(simulation) {}

    /// Sends sessions off. Call it right after a step, with each member's latest status by seat.
    void choose(const PartitionMap& partition_map, size_t own_rank, std::span<const Status> statuses,
                bool draining);
    /// What this round's letter to a node has.
    [[nodiscard]] Bytes write(NodeId to);
    /// False if the bytes are malformed.
    [[nodiscard]] bool read(NodeId from, ByteView bytes);
    /// Says that the sessions here have been given the reliable messages up to this tick.
    void note_delivered(Tick tick) { delivered_tick_ = tick; }
    /// For a new epoch. What has had no answer goes again, or comes back here if its node is gone.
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
    /// The players whose avatars were on another node in the latest tick.
    std::map<PlayerId, Tick> away_since_;
};

/// The seat that owns the player's avatar, or `PartitionMap::no_rank` if there is no avatar.
[[nodiscard]] size_t rank_of_avatar(const Simulation& simulation, const PartitionMap& partition_map,
                                    PlayerId player);

} // namespace lpl
