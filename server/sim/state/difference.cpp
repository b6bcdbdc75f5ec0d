#include "sim/state/difference.hpp"

#include "sim/simulation.hpp"
#include "sim/state/table.hpp"

namespace lpl {
namespace {

ByteView blob_named(const World& world, EntityView entity, std::string_view name) {
    const ColumnSpec* spec = world.schema().find(name);
    return spec != nullptr && spec->is_blob ? entity.blob(spec->place) : ByteView();
}

std::optional<StateDifference> compare(const World& left, const World& right, EntityId id) {
    const EntityView here = left.find(id);
    const EntityView there = right.find(id);
    if (!here || !there) {
        return StateDifference{id, "existence", here ? "present" : "absent", there ? "present" : "absent"};
    }
    std::optional<StateDifference> found;
    for (const World* world : {&left, &right}) {
        world->schema().for_each_column(UINT64_MAX, [&](const ColumnSpec& spec) {
            // The other side's turn finds a value in a group that this side lacks.
            if (found || !(world == &left ? here : there).chunk->has(spec.place.group)) {
                return;
            }
            if (spec.is_blob) {
                const ByteView one = blob_named(left, here, spec.name);
                const ByteView other = blob_named(right, there, spec.name);
                if (spec.hashed && !std::ranges::equal(one, other)) {
                    const auto from =
                        static_cast<size_t>(std::ranges::mismatch(one, other).in1 - one.begin());
                    found = {id, spec.name, describe_bytes(one, from), describe_bytes(other, from)};
                }
                return;
            }
            const int64_t a = value_of(left, here, spec.name);
            const int64_t b = value_of(right, there, spec.name);
            if (spec.hashed && a != b) {
                found = {id, spec.name, std::to_string(a), std::to_string(b)};
            }
        });
    }
    return found;
}

} // namespace

std::string describe_bytes(ByteView bytes, size_t from) {
    constexpr size_t most_shown = 64;
    std::string text = fmt::format("{} bytes", bytes.size());
    const size_t end = std::min(bytes.size(), from + most_shown);
    if (from < end) {
        text += from != 0 ? fmt::format(", from byte {}: ", from) : std::string(": ");
    }
    for (size_t index = from; index < end; ++index) {
        text += fmt::format("{:02x}", unsigned{bytes[index]});
    }
    return end < bytes.size() ? text + "..." : text;
}

int64_t value_of(const World& world, EntityView entity, std::string_view name) {
    const ColumnSpec* spec = world.schema().find(name);
    if (spec == nullptr || !entity.chunk->has(spec->place.group)) {
        return 0;
    }
    if (name.starts_with("position.")) {
        return entity.position()[name.back() - 'x'];
    }
    const int spare = 64 - 8 * spec->place.bytes;
    uint64_t bits = 0;
    std::memcpy(&bits, entity.chunk->raw(spec->place) + size_t{entity.row} * spec->place.bytes,
                spec->place.bytes);
    return spec->keeping.is_signed ? static_cast<int64_t>(bits << spare) >> spare
                                   : static_cast<int64_t>(bits);
}

std::optional<StateDifference> first_difference(Simulation& left, Simulation& right) {
    if (left.hash() == right.hash()) {
        return std::nullopt;
    }
    std::vector<EntityId> ids;
    for (const Simulation* side : {&left, &right}) {
        side->world().for_each_chunk([&](const Chunk& chunk) {
            ids.insert(ids.end(), chunk[column::id], chunk[column::id] + chunk.size());
        });
    }
    std::ranges::sort(ids);
    ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
    // Where the two have paged out different tiles, what one lacks may only be on its disk.
    const auto may_be_paged = [&](EntityId id) {
        const EntityView here = left.world().find(id);
        const EntityView there = right.world().find(id);
        return !here != !there &&
               (here ? right : left).pages().find(TierMap::tile_at((here ? here : there).position())) !=
                   nullptr;
    };
    for (const EntityId id : ids) {
        if (auto found = may_be_paged(id) ? std::nullopt : compare(left.world(), right.world(), id)) {
            return found;
        }
    }

    std::vector<std::optional<uint64_t>> stamps(section_bound);
    right.for_each_section([&](Section section, std::optional<uint64_t> stamp) {
        stamps[static_cast<size_t>(section)] = stamp;
    });
    std::string_view name;
    Bytes here;
    Bytes there;
    left.for_each_section([&](Section section, std::optional<uint64_t> stamp) {
        const auto number = static_cast<size_t>(section);
        left.save(section, here);
        right.save(section, there);
        if (name.empty() && (stamp ? stamp != stamps[number] : here != there)) {
            name = piece_with(section).name;
        }
    });
    return StateDifference{.field = std::string(name.empty() ? "tick" : name)};
}

} // namespace lpl
