#include "mesh/partition_map.hpp"

#include "core/check.hpp"
#include "mesh/membership/json_fields.hpp"
#include "mesh/settings.hpp"

#include <algorithm>

namespace lpl {
namespace {

Json to_json(const Member& member) {
    return {{"id", std::to_string(std::to_underlying(member.id))},
            {"name", member.name},
            {"address", to_string(member.address)}};
}

std::optional<Member> read_member(const Json& object) {
    const Result<Address> address = parse_address(text_at(object, "address"));
    const Member member{NodeId{number_at(object, "id")}, text_at(object, "name"), address.value_or(Address{}),
                        number_at(object, "first_key")};
    return address && member.id != NodeId::none && member.first_key <= key_bound ? std::optional(member)
                                                                                 : std::nullopt;
}

} // namespace

size_t PartitionMap::rank_of(NodeId id) const {
    const auto found = std::ranges::find(members, id, &Member::id);
    return found != members.end() ? static_cast<size_t>(found - members.begin()) : no_rank;
}

size_t PartitionMap::owner_of(uint64_t key) const {
    // The first range starts at 0, so every key has an owner.
    LPL_ASSERT(!members.empty() && members.front().first_key == 0);
    return static_cast<size_t>(std::ranges::upper_bound(members, key, {}, &Member::first_key) -
                               members.begin()) -
           1;
}

std::string to_text(const PartitionMap& partition_map) {
    Json members = Json::array();
    for (const Member& member : partition_map.members) {
        members.push_back(to_json(member));
        members.back()["first_key"] = std::to_string(member.first_key);
    }
    return to_text(Json{{"lineage", std::to_string(partition_map.fence.lineage)},
                        {"epoch", std::to_string(partition_map.fence.epoch)},
                        {"members", members}});
}

std::string to_text(const Registration& registration) {
    Json object = to_json(registration.member);
    object["terms"] = registration.configuration;
    return to_text(object);
}

std::optional<PartitionMap> read_partition_map(std::string_view text, uint64_t revision) {
    const Json object = parse_json(text);
    const uint64_t epoch = number_at(object, "epoch");
    PartitionMap partition_map{
        {number_at(object, "lineage"), epoch != 0 ? epoch : revision}, revision, epoch != 0, {}};
    for (const Json& each : field_at(object, "members")) {
        const std::optional<Member> member = read_member(each);
        if (!member || partition_map.has(member->id) ||
            partition_map.members.size() == MeshSettings::most_nodes) {
            return std::nullopt;
        }
        partition_map.members.push_back(*member);
    }
    if (partition_map.members.empty() || partition_map.members.front().first_key != 0 ||
        !std::ranges::is_sorted(partition_map.members, {}, &Member::first_key)) {
        return std::nullopt;
    }
    return partition_map;
}

std::optional<Registration> read_registration(std::string_view text) {
    const Json object = parse_json(text);
    const std::optional<Member> member = read_member(object);
    const Json& configuration = field_at(object, "terms");
    if (!member || !configuration.is_object()) {
        return std::nullopt;
    }
    Registration registration{*member, {}};
    for (auto entry = configuration.begin(); entry != configuration.end(); ++entry) {
        registration.configuration[entry.key()] = text_at(configuration, entry.key());
    }
    return registration;
}

void write_partition_map(ByteWriter& out, const PartitionMap& partition_map) {
    out.put(partition_map.revision);
    out.list(to_text(partition_map));
}

std::optional<PartitionMap> read_partition_map(ByteReader& in) {
    const auto revision = in.get<uint64_t>();
    return read_partition_map(in.text(), revision);
}

} // namespace lpl
