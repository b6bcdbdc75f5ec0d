#pragma once

#include "mesh/node/group_view.hpp"

namespace lpl {

/// The hash and the size of the whole world after one tick.
struct WorldCensus {
    Tick tick = 0;
    uint64_t hash = 0;
    uint64_t entities = 0;
};

/// Sums the members' hashes. That takes two rounds: one member asks in its status, and all answer in their
/// next. A mesh that is stopping does so unasked.
class CensusTaker {
public:
    /// latest() is empty from now until a later round has made one.
    void ask() {
        is_wanted_ = true;
        latest_.reset();
    }
    [[nodiscard]] const std::optional<WorldCensus>& latest() const { return latest_; }

    /// These two go into the node's next status.
    [[nodiscard]] bool is_wanted() const { return is_wanted_; }
    [[nodiscard]] bool is_hash_due() const { return is_hash_due_; }

    /// For a state that the node has loaded.
    void reset() { is_hash_due_ = false; }
    /// Call it when the view has a round's statuses.
    void read(const GroupView& view, Tick tick) {
        if (view.all_have(Status::has_hash)) {
            WorldCensus sum{.tick = tick};
            for (const Status& status : view.statuses) {
                sum.hash += status.hash;
                sum.entities += status.entities;
            }
            latest_ = sum;
            is_wanted_ = false;
        }
        is_hash_due_ = view.any_has(Status::wants_hash) || view.all_have(Status::stopping);
    }

private:
    bool is_wanted_ = false;
    bool is_hash_due_ = false;
    std::optional<WorldCensus> latest_;
};

} // namespace lpl
