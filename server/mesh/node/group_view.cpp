#include "mesh/node/group_view.hpp"

#include "core/check.hpp"

namespace lpl {

void GroupView::reset(PartitionMap first) {
    partition_map = std::move(first);
    next_partition_map.reset();
    statuses.assign(partition_map.members.size(), {});
}

void GroupView::install_next_partition_map(Tick tick, const StoreLog& log) {
    LPL_CHECK(next_partition_map.has_value() && statuses.size() == partition_map.members.size());
    const PartitionMap before = std::exchange(partition_map, std::move(*next_partition_map));
    next_partition_map.reset();
    std::vector<Status> carried(partition_map.members.size(), {.tick = tick});
    for (size_t index = 0; index < carried.size(); ++index) {
        const Member& member = partition_map.members[index];
        if (const size_t earlier = before.rank_of(member.id); earlier != PartitionMap::no_rank) {
            carried[index] = statuses[earlier];
        } else if (member.id != self) {
            log.info(fmt::format("node '{}' joins at tick {}", member.name, tick));
        }
    }
    statuses = std::move(carried);
    for (const Member& member : before.members) {
        if (!partition_map.has(member.id)) {
            log.info(fmt::format("node '{}' leaves at tick {}", member.name, tick));
        }
    }
}

} // namespace lpl
