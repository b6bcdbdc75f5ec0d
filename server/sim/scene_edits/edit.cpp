#include "sim/scene_edits/edit.hpp"

#include "sim/players/spawn_places.hpp"
#include "world/hash.hpp"

#include <algorithm>

namespace lpl {
namespace {

bool is_addition(const FixtureChange& change) {
    return change.action == FixtureChange::Action::add;
}

void write_fixture_changes(ByteWriter& out, std::span<const FixtureChange> changes) {
    out.number(changes.size());
    for (const FixtureChange& change : changes) {
        const SceneFixture& fixture = change.fixture;
        out.put(change.action, fixture.id);
        if (change.action == FixtureChange::Action::remove) {
            continue;
        }
        out.put(change.aspects, fixture.position, fixture.half_size, fixture.rotation, fixture.traits,
                fixture.layers, fixture.health, change.former_health, fixture.offset);
        out.list(fixture.name);
        out.list(fixture.parent);
        out.number(fixture.values.size());
        for (const FixtureValue& value : fixture.values) {
            out.list(value.column);
            out.put(value.value, value.former, value.is_entity, value.is_component);
            out.list(value.target);
        }
    }
}

std::vector<FixtureChange> read_fixture_changes(ByteReader& in) {
    std::vector<FixtureChange> changes;
    for (size_t left = in.count(9); left != 0 && in.ok(); --left) {
        FixtureChange& change = changes.emplace_back();
        SceneFixture& fixture = change.fixture;
        change.action = static_cast<FixtureChange::Action>(in.number(2));
        fixture.id = in.get<EntityId>();
        in.require(fixture.id != EntityId::none && fixture.id < World::id_for(1, 0));
        if (change.action == FixtureChange::Action::remove) {
            continue;
        }
        change.aspects = in.get<uint8_t>();
        fixture.position = in.get<WideVec3>();
        fixture.half_size = in.get<Vec3>();
        fixture.rotation = in.get<PackedQuat>();
        fixture.traits = in.get<uint32_t>();
        fixture.layers = in.get<uint32_t>();
        fixture.health = in.get<int32_t>();
        change.former_health = in.get<int32_t>();
        fixture.offset = in.get<Vec3>();
        fixture.name = in.text();
        fixture.parent = in.text();
        for (size_t values = in.count(20); values != 0; --values) {
            fixture.values.push_back({std::string(in.text()), in.get<int64_t>(), in.get<int64_t>(), in.flag(),
                                      in.flag(), std::string(in.text())});
        }
        in.require((fixture.traits & trait::fixture) != 0 && body_fault(fixture.body()).empty() &&
                   fixture.name.size() <= Name::max_bytes);
    }
    return changes;
}

template <class Record>
void replace_records(std::vector<Record>& records, std::span<const EntityId> stale,
                     const std::vector<Record>& fresh, auto sort_key) {
    std::erase_if(records, [&](const Record& each) { return std::ranges::binary_search(stale, each.id); });
    records.insert(records.end(), fresh.begin(), fresh.end());
    std::ranges::sort(records, {}, sort_key);
}

} // namespace

FixtureRecord FixtureRecord::of(const SceneFixture& fixture) {
    const WideVec3 at = fixture.position;
    const uint64_t spot = hash_of_plain(WideVec3{at.x, 0, at.z}) << height_bits;
    return {fixture.id,
            fixture.name.empty() ? 0 : hash_text(fixture.name),
            fixture.parent.empty() ? spot | hash_of_plain(at.y) >> (64 - height_bits)
                                   : mix64(hash_text(fixture.parent)) + hash_of_plain(fixture.offset),
            static_cast<uint32_t>(
                mix64(mix64(hash_of_plain(fixture.half_size)) + hash_of_plain(fixture.rotation))),
            fixture.traits,
            fixture.layers,
            fixture.health};
}

ValueRecord ValueRecord::of(EntityId id, const FixtureValue& value) {
    return {id, hash_text(value.column),
            value.target.empty() ? value.value : static_cast<int64_t>(hash_text(value.target))};
}

void ValueRecord::list(const SceneFixture& fixture, std::vector<ValueRecord>& records) {
    for (const FixtureValue& each : fixture.values) {
        if (const ValueRecord record = of(fixture.id, each); record.value != each.former) {
            records.push_back(record);
        }
    }
}

uint32_t SceneEdit::additions() const {
    return static_cast<uint32_t>(std::ranges::count_if(changes, is_addition));
}

void SceneEdit::write(ByteWriter& out) const {
    write_fixture_changes(out, changes);
    out.list(records);
    out.list(values);
    out.put(spawn_areas.has_value());
    if (spawn_areas) {
        out.list(*spawn_areas);
    }
    out.number(anchors.size());
    for (const AnchorChange& change : anchors) {
        out.list(change.name);
        out.put(change.position.has_value(), change.position.value_or(WideVec3{}));
    }
}

SceneEdit SceneEdit::read(ByteReader& in) {
    SceneEdit edit;
    edit.changes = read_fixture_changes(in);
    in.list(edit.records);
    in.list(edit.values);
    if (in.flag()) {
        read_spawn_areas(in, edit.spawn_areas.emplace());
    }
    for (size_t left = in.count(26); left != 0; --left) {
        const std::string_view name = in.text();
        const bool stays = in.flag();
        const auto position = in.get<WideVec3>();
        edit.anchors.push_back({std::string(name), stays ? std::optional(position) : std::nullopt});
    }
    return edit;
}

SceneLedger::SceneLedger(const Scene& scene, const SimulationSettings& settings) {
    const std::vector<SceneFixture> fixtures = list_fixtures(scene, settings);
    records_.reserve(fixtures.size());
    for (const SceneFixture& fixture : fixtures) {
        records_.push_back(FixtureRecord::of(fixture));
        ValueRecord::list(fixture, values_);
    }
    hash_records();
}

void SceneLedger::take(const SceneEdit& edit, Tick tick) {
    std::vector<EntityId> stale;
    for (const FixtureChange& change : edit.changes) {
        if (change.action == FixtureChange::Action::remove) {
            stale.push_back(change.fixture.id);
        } else if (is_addition(change)) {
            first_added_ = std::min(first_added_, change.fixture.id);
        }
    }
    std::ranges::sort(stale);
    std::erase_if(pending_, [&](const FixtureChange& earlier) {
        return std::ranges::binary_search(stale, earlier.fixture.id);
    });
    pending_.insert(pending_.end(), edit.changes.begin(), edit.changes.end());
    std::ranges::transform(edit.records, std::back_inserter(stale), &FixtureRecord::id);
    std::ranges::sort(stale);
    replace_records(records_, stale, edit.records, &FixtureRecord::id);
    replace_records(values_, stale, edit.values,
                    [](const ValueRecord& value) { return std::pair(value.id, value.column); });
    is_known_ = true;
    edit_tick_ = tick;
    hash_records();
    hash_pending();
}

void SceneLedger::keep_pending(std::vector<FixtureChange> changes, Tick tick) {
    pending_ = std::move(changes);
    edit_tick_ = tick;
    hash_pending();
}

void SceneLedger::hash_records() {
    records_hash_ = 0;
    for (const FixtureRecord& record : records_) {
        records_hash_ += hash_of_plain(record);
    }
    for (const ValueRecord& record : values_) {
        records_hash_ += hash_of_plain(record);
    }
}

void SceneLedger::hash_pending() {
    waits_for_room_ = std::ranges::any_of(pending_, is_addition);
    Bytes bytes;
    ByteWriter out(bytes);
    out.put(first_added_, edit_tick_);
    write_fixture_changes(out, pending_);
    pending_hash_ =
        edit_tick_ != 0 ? hash_text({reinterpret_cast<const char*>(bytes.data()), bytes.size()}) : 0;
}

void SceneLedger::save(ByteWriter& out) const {
    if (is_known_) {
        out.list(records_);
        out.list(values_);
        out.put(first_added_, edit_tick_);
        write_fixture_changes(out, pending_);
    }
}

void SceneLedger::restore(ByteReader& in) {
    *this = SceneLedger();
    is_known_ = !in.at_end();
    if (!is_known_) {
        return;
    }
    in.list(records_);
    in.list(values_);
    first_added_ = in.get<EntityId>();
    edit_tick_ = in.get<Tick>();
    pending_ = read_fixture_changes(in);
    in.require(first_added_ <= World::id_for(1, 0) &&
               std::ranges::is_sorted(records_, {}, &FixtureRecord::id) &&
               std::ranges::is_sorted(values_, {}, &ValueRecord::id));
    hash_records();
    hash_pending();
}

size_t SceneLedger::memory_bytes() const {
    return records_.size() * sizeof(FixtureRecord) + values_.size() * sizeof(ValueRecord) +
           pending_.size() * sizeof(FixtureChange);
}

} // namespace lpl
