#pragma once

#include "mesh/checkpoints/checkpoint_writer.hpp"
#include "mesh/leader/balancer.hpp"
#include "mesh/membership/membership_client.hpp"
#include "mesh/peers/peer_transport.hpp"

namespace lpl {

/// Which checkpoints the mesh has begun and finished. Every node knows, so any can take the lead.
struct CheckpointProgress {
    uint64_t begun_serial = 0;
    uint64_t committed_serial = 0;
    Tick durable_tick = 0;
};

/// What the first member does for all: it times the checkpoints, and amends the plan. An amendment goes to
/// etcd first, and then into a letter, so that all take it up in the same round.
class Leader {
public:
    /// The references must outlive it.
    Leader(const MeshSettings& settings, uint32_t tick_rate, const Clock& clock,
           MembershipClient& membership_client, CheckpointWriter& checkpoint_writer);

    struct Round {
        const PartitionMap& partition_map;
        const MembershipView& membership;
        /// By seat, of the round before.
        std::span<const Status> statuses;
        Tick tick;
        /// Someone waits for this tick to be durable.
        bool urgent;
    };

    /// Before the lead's letter, unless a new plan comes into force in that round. Updates
    /// `checkpoint_progress`, and gives the plan to announce, if there is one.
    [[nodiscard]] const PartitionMap* direct(const Round& round, CheckpointProgress& checkpoint_progress);
    /// After a round in which all have reported.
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
