#include "mesh/membership/membership.hpp"

#include <algorithm>
#include <sodium.h>

namespace lpl {

std::optional<Plan> next_epoch(const Roster& roster, const Terms& terms, uint32_t start_nodes,
                               std::span<const NodeId> silent) {
    Plan next{.fence = {}, .revision = roster.plan_revision, .members = {}};
    if (roster.plan) {
        next.fence.lineage = roster.plan->fence.lineage;
        std::ranges::copy_if(roster.plan->members, std::back_inserter(next.members),
                             [&](const Member& member) {
                                 return roster.find(member.id) != nullptr &&
                                        std::ranges::find(silent, member.id) == silent.end();
                             });
        if (next.members.size() == roster.plan->members.size() && silent.empty()) {
            return std::nullopt;
        }
    } else {
        randombytes_buf(&next.fence.lineage, sizeof next.fence.lineage);
    }
    if (next.members.empty()) {
        for (const Enrolment& each : roster.living) {
            if (each.terms == terms && next.members.size() < MeshSettings::most_nodes) {
                next.members.push_back(each.member);
            }
        }
        if (next.members.size() < start_nodes) {
            return std::nullopt;
        }
    }
    for (Member& member : next.members) {
        member.first_key = 0;
    }
    return next;
}

std::optional<Error> refusal_of(const Roster& roster, const Terms& terms) {
    for (const auto& [member, theirs] : roster.living) {
        if (!roster.plan || !roster.plan->has(member.id) || theirs == terms) {
            continue;
        }
        Terms all = theirs;
        all.insert(terms.begin(), terms.end());
        const auto value_in = [](const Terms& side, const std::string& name) {
            return side.contains(name) ? side.at(name) : "missing";
        };
        for (const auto& [name, value] : all) {
            if (value_in(terms, name) != value_in(theirs, name)) {
                return Error{
                    fmt::format("this node cannot join the mesh: its {} is {}, and that of node '{}' is {}",
                                name, value_in(terms, name), member.name, value_in(theirs, name))};
            }
        }
    }
    return std::nullopt;
}

} // namespace lpl
