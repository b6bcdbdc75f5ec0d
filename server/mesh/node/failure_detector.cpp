#include "mesh/node/failure_detector.hpp"

#include "mesh/membership/membership.hpp"

namespace lpl {

FailureDetector::FailureDetector(const MeshSettings& settings, Terms terms, const Clock& clock,
                                 Registrar& registrar, Post& post, const GroupView& view)
    : settings_(settings), terms_(std::move(terms)), clock_(clock), registrar_(registrar), post_(post),
      view_(view), roster_(registrar.roster()) {}

void FailureDetector::poll() {
    roster_ = registrar_.roster();
    if (roster_->self != view_.self) {
        // This node has a new lease. Where all have lost theirs, the others are about to enrol too.
        next_proposal_ns_ = clock_.now_ns() + 2 * Registrar::period_ns;
    }
}

std::optional<Error> FailureDetector::refusal() const {
    return roster_->refusal ? roster_->refusal : refusal_of(*roster_, terms_);
}

void FailureDetector::propose_if_needed(const std::optional<Wait>& wait) {
    constexpr uint64_t proposal_interval_ns = 200 * ns_per_ms;
    const uint64_t now_ns = clock_.now_ns();
    if (!lease_lasts(0) || now_ns < next_proposal_ns_) {
        return;
    }
    const std::vector<NodeId> silent = wait ? list_silent(*wait) : std::vector<NodeId>();
    if (std::optional<Plan> plan = next_epoch(*roster_, terms_, settings_.start_nodes, silent)) {
        next_proposal_ns_ = now_ns + proposal_interval_ns;
        registrar_.propose(std::move(*plan));
    }
}

// etcd decides who is alive. But two living nodes may be cut off from each other, and then one has to go.
std::vector<NodeId> FailureDetector::list_silent(const Wait& wait) const {
    const uint64_t now_ns = clock_.now_ns();
    const auto silent_for = [&](uint64_t duration_ns) {
        std::vector<NodeId> silent;
        for (const Member& member : view_.plan.members) {
            if (member.id != view_.self &&
                now_ns - std::max(post_.heard_ns(member.id), wait.began_ns) >= duration_ns) {
                silent.push_back(member.id);
            }
        }
        return silent;
    };
    // A dead node's lease ends before this timeout. The node that misses the fewest peers asks first, so the
    // larger side of a split goes on.
    const uint64_t timeout_ns = settings_.lease_seconds * ns_per_second + 500 * ns_per_ms + wait.grace_ns;
    const std::vector<NodeId> missed = silent_for(timeout_ns / 2);
    return silent_for(timeout_ns + missed.size() * 900 * ns_per_ms / view_.plan.members.size()).empty()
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
    std::ranges::for_each(roster_->living, add, &Enrolment::member);
    std::ranges::for_each(view_.plan.members, add);
    std::ranges::for_each(view_.coming_plan().members, add);
    const bool ready = is_outside && lease_lasts(0) && roster_->plan &&
                       std::ranges::all_of(roster_->plan->members,
                                           [&](const Member& member) { return post_.hears_us(member.id); });
    post_.keep_in_touch(peers, ready);
}

} // namespace lpl
