#pragma once

#include "mesh/partition_map.hpp"
#include "mesh/peers/tick_message.hpp"
#include "store/store.hpp"

#include <algorithm>

namespace lpl {

/// The members of the mesh as this node sees them in the current round.
struct GroupView {
    NodeId self = NodeId::none;
    /// Its members send this round's tick messages. It has no members while the node is outside.
    Plan plan;
    /// Set for one round, once the leader has announced it. Its members get this round's tick messages too,
    /// and own the chunks from this round on.
    std::optional<Plan> next_plan;
    /// By rank in `plan`, from the latest round that is complete.
    std::vector<Status> statuses;

    /// Plan::no_seat for a node that is outside, or has only just been welcomed.
    [[nodiscard]] size_t rank() const { return plan.seat_of(self); }
    [[nodiscard]] bool leads() const { return rank() == 0; }
    [[nodiscard]] const Plan& coming_plan() const { return next_plan ? *next_plan : plan; }
    [[nodiscard]] bool any_has(Status::Flag flag) const {
        return std::ranges::any_of(statuses, [&](const Status& status) { return status.has(flag); });
    }
    [[nodiscard]] bool all_have(Status::Flag flag) const {
        return std::ranges::all_of(statuses, [&](const Status& status) { return status.has(flag); });
    }

    /// Starts again under this plan, knowing nothing of its members.
    void reset(Plan first);
    /// Puts the next plan in force, and logs who has joined and left.
    void install_next_plan(Tick tick, const StoreLog& log);
};

} // namespace lpl
