#include "mesh/membership/membership.hpp"

#include <algorithm>
#include <sodium.h>

namespace lpl {

std::optional<PartitionMap> next_epoch(const MembershipView& membership, const Configuration& configuration,
                                       uint32_t start_nodes, std::span<const NodeId> silent) {
    PartitionMap next{.fence = {}, .revision = membership.partition_map_revision, .members = {}};
    if (membership.partition_map) {
        next.fence.lineage = membership.partition_map->fence.lineage;
        std::ranges::copy_if(membership.partition_map->members, std::back_inserter(next.members),
                             [&](const Member& member) {
                                 return membership.find(member.id) != nullptr &&
                                        std::ranges::find(silent, member.id) == silent.end();
                             });
        if (next.members.size() == membership.partition_map->members.size() && silent.empty()) {
            return std::nullopt;
        }
    } else {
        randombytes_buf(&next.fence.lineage, sizeof next.fence.lineage);
    }
    if (next.members.empty()) {
        for (const Registration& each : membership.living) {
            if (each.configuration == configuration && next.members.size() < MeshSettings::most_nodes) {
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

std::optional<Error> refusal_of(const MembershipView& membership, const Configuration& configuration) {
    for (const auto& [member, theirs] : membership.living) {
        if (!membership.partition_map || !membership.partition_map->has(member.id) ||
            theirs == configuration) {
            continue;
        }
        Configuration all = theirs;
        all.insert(configuration.begin(), configuration.end());
        const auto value_in = [](const Configuration& side, const std::string& name) {
            return side.contains(name) ? side.at(name) : "missing";
        };
        for (const auto& [name, value] : all) {
            if (value_in(configuration, name) != value_in(theirs, name)) {
                return Error{
                    fmt::format("this node cannot join the mesh: its {} is {}, and that of node '{}' is {}",
                                name, value_in(configuration, name), member.name, value_in(theirs, name))};
            }
        }
    }
    return std::nullopt;
}

} // namespace lpl
