#include "mesh/node/group_view.hpp"

#include "core/check.hpp"

namespace lpl {

void GroupView::reset(Plan first) {
    plan = std::move(first);
    next_plan.reset();
    statuses.assign(plan.members.size(), {});
}

void GroupView::install_next_plan(Tick tick, const StoreLog& log) {
    LPL_CHECK(next_plan.has_value() && statuses.size() == plan.members.size());
    const Plan before = std::exchange(plan, std::move(*next_plan));
    next_plan.reset();
    std::vector<Status> carried(plan.members.size(), {.tick = tick});
    for (size_t index = 0; index < carried.size(); ++index) {
        const Member& member = plan.members[index];
        if (const size_t earlier = before.seat_of(member.id); earlier != Plan::no_seat) {
            carried[index] = statuses[earlier];
        } else if (member.id != self) {
            log.info(fmt::format("node '{}' joins at tick {}", member.name, tick));
        }
    }
    statuses = std::move(carried);
    for (const Member& member : before.members) {
        if (!plan.has(member.id)) {
            log.info(fmt::format("node '{}' leaves at tick {}", member.name, tick));
        }
    }
}

} // namespace lpl
