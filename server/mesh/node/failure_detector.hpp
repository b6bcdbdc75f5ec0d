#pragma once

#include "mesh/membership/membership_client.hpp"
#include "mesh/node/group_view.hpp"
#include "mesh/peers/peer_transport.hpp"
#include "mesh/settings.hpp"

namespace lpl {

/// Knows who is alive, from etcd's leases and the peers' heartbeats, and asks etcd for a new epoch when a
/// member is lost.
class FailureDetector {
public:
    /// A round in which this node waits for the others' tick messages.
    struct Wait {
        uint64_t began_ns;
        /// On top of the usual timeout, where the peers may be busy loading the world.
        uint64_t grace_ns;
    };

    /// The references must outlive it.
    FailureDetector(const MeshSettings& settings, Configuration configuration, const Clock& clock,
                    MembershipClient& membership_client, PeerTransport& peer_transport,
                    const GroupView& view);

    /// Takes etcd's latest answer. Call it at the start of each tick.
    void poll();
    [[nodiscard]] const MembershipView& membership() const { return *membership_; }
    /// Whether this node's own lease is good for so long from now.
    [[nodiscard]] bool lease_lasts(uint64_t duration_ns) const {
        return clock_.now_ns() + duration_ns < membership_->lease_end_ns;
    }
    /// Why this node will never be a member.
    [[nodiscard]] std::optional<Error> refusal() const;

    /// Proposes a new epoch if there is no partition map yet, or a member's lease has ended, or a member is
    /// silent.
    void propose_if_needed(const std::optional<Wait>& wait);
    /// Keeps links to all living nodes and all members. A node that is outside says whether it could join.
    void send_heartbeats(bool is_outside);

private:
    [[nodiscard]] std::vector<NodeId> list_silent(const Wait& wait) const;

    const MeshSettings& settings_;
    Configuration configuration_;
    const Clock& clock_;
    MembershipClient& membership_client_;
    PeerTransport& peer_transport_;
    const GroupView& view_;
    std::shared_ptr<const MembershipView> membership_;
    uint64_t next_proposal_ns_ = 0;
};

} // namespace lpl
