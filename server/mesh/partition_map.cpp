#include "mesh/partition_map.hpp"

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

size_t Plan::seat_of(NodeId id) const {
    const auto found = std::ranges::find(members, id, &Member::id);
    return found != members.end() ? static_cast<size_t>(found - members.begin()) : no_seat;
}

size_t Plan::owner_of(uint64_t key) const {
    return static_cast<size_t>(std::ranges::upper_bound(members, key, {}, &Member::first_key) -
                               members.begin()) -
           1;
}

std::string to_text(const Plan& plan) {
    Json members = Json::array();
    for (const Member& member : plan.members) {
        members.push_back(to_json(member));
        members.back()["first_key"] = std::to_string(member.first_key);
    }
    return to_text(Json{{"lineage", std::to_string(plan.fence.lineage)},
                        {"epoch", std::to_string(plan.fence.epoch)},
                        {"members", members}});
}

std::string to_text(const Enrolment& enrolment) {
    Json object = to_json(enrolment.member);
    object["terms"] = enrolment.terms;
    return to_text(object);
}

std::optional<Plan> read_plan(std::string_view text, uint64_t revision) {
    const Json object = parse_json(text);
    const uint64_t epoch = number_at(object, "epoch");
    Plan plan{{number_at(object, "lineage"), epoch != 0 ? epoch : revision}, revision, epoch != 0, {}};
    for (const Json& each : field_at(object, "members")) {
        const std::optional<Member> member = read_member(each);
        if (!member || plan.has(member->id) || plan.members.size() == MeshSettings::most_nodes) {
            return std::nullopt;
        }
        plan.members.push_back(*member);
    }
    if (plan.members.empty() || plan.members.front().first_key != 0 ||
        !std::ranges::is_sorted(plan.members, {}, &Member::first_key)) {
        return std::nullopt;
    }
    return plan;
}

std::optional<Enrolment> read_enrolment(std::string_view text) {
    const Json object = parse_json(text);
    const std::optional<Member> member = read_member(object);
    const Json& terms = field_at(object, "terms");
    if (!member || !terms.is_object()) {
        return std::nullopt;
    }
    Enrolment enrolment{*member, {}};
    for (auto term = terms.begin(); term != terms.end(); ++term) {
        enrolment.terms[term.key()] = text_at(terms, term.key());
    }
    return enrolment;
}

void write_plan(ByteWriter& out, const Plan& plan) {
    out.put(plan.revision);
    out.list(to_text(plan));
}

std::optional<Plan> read_plan(ByteReader& in) {
    const auto revision = in.get<uint64_t>();
    return read_plan(in.text(), revision);
}

} // namespace lpl
