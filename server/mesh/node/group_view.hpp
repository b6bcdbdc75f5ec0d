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
    PartitionMap partition_map;
    /// Set for one round, once the leader has announced it. Its members get this round's tick messages too,
    /// and own the chunks from this round on.
    std::optional<PartitionMap> next_partition_map;
    /// By rank in `partition_map`, from the latest round that is complete.
    std::vector<Status> statuses;

    /// PartitionMap::no_rank for a node that is outside, or has only just been welcomed.
    [[nodiscard]] size_t rank() const { return partition_map.rank_of(self); }
    [[nodiscard]] bool leads() const { return rank() == 0; }
    [[nodiscard]] const PartitionMap& coming_partition_map() const {
        return next_partition_map ? *next_partition_map : partition_map;
    }
    [[nodiscard]] bool any_has(Status::Flag flag) const {
        return std::ranges::any_of(statuses, [&](const Status& status) { return status.has(flag); });
    }
    [[nodiscard]] bool all_have(Status::Flag flag) const {
        return std::ranges::all_of(statuses, [&](const Status& status) { return status.has(flag); });
    }

    /// Starts again under this partition map, knowing nothing of its members.
    void reset(PartitionMap first);
    /// Puts the next partition map in force, and logs who has joined and left.
    void install_next_partition_map(Tick tick, const StoreLog& log);
};

} // namespace lpl
