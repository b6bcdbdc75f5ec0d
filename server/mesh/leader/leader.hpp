#pragma once

#include "mesh/checkpoints/checkpoint_writer.hpp"
#include "mesh/leader/balancer.hpp"
#include "mesh/membership/membership_client.hpp"
#include "mesh/peers/peer_transport.hpp"

namespace lpl {

/// Which checkpoints the mesh has begun and finished. Every node knows this, so any can become the leader.
struct CheckpointProgress {
    uint64_t begun_serial = 0;
    uint64_t committed_serial = 0;
    Tick durable_tick = 0;
};

/// What the member of rank 0 does for all: it times the checkpoints, and amends the partition map. An
/// amendment goes to etcd first, and then into a tick message, so that all members take it up in the same
/// round.
class Leader {
public:
    /// The references must outlive it.
    Leader(const MeshSettings& settings, uint32_t tick_rate, const Clock& clock,
           MembershipClient& membership_client, CheckpointWriter& checkpoint_writer);

    struct Round {
        const PartitionMap& partition_map;
        const MembershipView& membership;
        /// By rank, from the round before.
        std::span<const Status> statuses;
        Tick tick;
        /// Someone waits for this tick to be durable.
        bool urgent;
    };

    /// Call it before the leader's tick message, unless a new partition map comes into force in that round.
    /// Updates `checkpoint_progress`, and gives the map to announce, if there is one.
    [[nodiscard]] const PartitionMap* direct(const Round& round, CheckpointProgress& checkpoint_progress);
    /// Proposes a partition map to etcd, if a node is to join or leave or a border is to move. Call it after
    /// a round in which all members have reported their load.
    void amend(const PartitionMap& partition_map, const MembershipView& membership,
               std::span<const NodeLoad> loads, const PeerTransport& peer_transport);

private:
    const Clock& clock_;
    MembershipClient& membership_client_;
    CheckpointWriter& checkpoint_writer_;
    uint64_t interval_ns_;
    Balancer balancer_;
    Manifest begun_;
    bool committing_ = false;
    uint64_t begun_ns_;
    uint64_t took_ns_ = 0;
};

} // namespace lpl
