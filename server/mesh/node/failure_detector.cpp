#include "mesh/node/failure_detector.hpp"

#include "mesh/membership/membership.hpp"

namespace lpl {

FailureDetector::FailureDetector(const MeshSettings& settings, Configuration configuration,
                                 const Clock& clock, MembershipClient& membership_client,
                                 PeerTransport& peer_transport, const GroupView& view)
    : settings_(settings), configuration_(std::move(configuration)), clock_(clock),
      membership_client_(membership_client), peer_transport_(peer_transport), view_(view),
      membership_(membership_client.membership()) {}

void FailureDetector::poll() {
    membership_ = membership_client_.membership();
    if (membership_->self != view_.self) {
        // This node has a new lease. Where all have lost theirs, the others are about to register too, so it
        // waits for them before it proposes an epoch.
        next_proposal_ns_ = clock_.now_ns() + 2 * MembershipClient::period_ns;
    }
}

std::optional<Error> FailureDetector::refusal() const {
    return membership_->refusal ? membership_->refusal : refusal_of(*membership_, configuration_);
}

void FailureDetector::propose_if_needed(const std::optional<Wait>& wait) {
    constexpr uint64_t proposal_interval_ns = 200 * ns_per_ms;
    const uint64_t now_ns = clock_.now_ns();
    if (!lease_lasts(0) || now_ns < next_proposal_ns_) {
        return;
    }
    const std::vector<NodeId> silent = wait ? list_silent(*wait) : std::vector<NodeId>();
    if (std::optional<PartitionMap> partition_map =
            next_epoch(*membership_, configuration_, settings_.start_nodes, silent)) {
        next_proposal_ns_ = now_ns + proposal_interval_ns;
        membership_client_.propose(std::move(*partition_map));
    }
}

// etcd decides who is alive. But two living nodes may be cut off from each other, and then one has to go.
std::vector<NodeId> FailureDetector::list_silent(const Wait& wait) const {
    const uint64_t now_ns = clock_.now_ns();
    const auto silent_for = [&](uint64_t duration_ns) {
        std::vector<NodeId> silent;
        for (const Member& member : view_.partition_map.members) {
            if (member.id != view_.self &&
                now_ns - std::max(peer_transport_.heard_ns(member.id), wait.began_ns) >= duration_ns) {
                silent.push_back(member.id);
            }
        }
        return silent;
    };
    // A dead node's lease ends before this timeout. The node that misses the fewest peers asks first, so the
    // larger side of a split goes on.
    const uint64_t timeout_ns = settings_.lease_seconds * ns_per_second + 500 * ns_per_ms + wait.grace_ns;
    const std::vector<NodeId> missed = silent_for(timeout_ns / 2);
    return silent_for(timeout_ns + missed.size() * 900 * ns_per_ms / view_.partition_map.members.size())
                   .empty()
               ? std::vector<NodeId>()
               : missed;
}

void FailureDetector::send_heartbeats(bool is_outside) {
    std::vector<Member> peers;
    const auto add = [&](const Member& member) {
        if (member.id != view_.self && std::ranges::find(peers, member.id, &Member::id) == peers.end()) {
            peers.push_back(member);
        }
    };
    std::ranges::for_each(membership_->living, add, &Registration::member);
    std::ranges::for_each(view_.partition_map.members, add);
    std::ranges::for_each(view_.coming_partition_map().members, add);
    const bool ready = is_outside && lease_lasts(0) && membership_->partition_map &&
                       std::ranges::all_of(membership_->partition_map->members, [&](const Member& member) {
                           return peer_transport_.hears_us(member.id);
                       });
    peer_transport_.send_heartbeats(peers, ready);
}

} // namespace lpl
