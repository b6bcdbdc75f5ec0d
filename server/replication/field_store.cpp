#include "replication/field_store.hpp"

#include "core/maths/wire_rotation.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace lpl {
namespace {

static_assert(trait::fixed == LPL_TRAIT_STATIC && trait::kinematic == LPL_TRAIT_KINEMATIC &&
              trait::trigger == LPL_TRAIT_TRIGGER && trait::character == LPL_TRAIT_CHARACTER);
static_assert(static_cast<int>(ValueType::signed_integer) == LPL_WIRE_SIGNED &&
              static_cast<int>(ValueType::fixed_point) == LPL_WIRE_FIXED &&
              static_cast<int>(ValueType::rotation) == LPL_WIRE_ROTATION);
static_assert(PackedQuat::one == 1 << 14, "clients read an exact rotation so");
static_assert(std::endian::native == std::endian::little,
              "a narrow value is read into the start of a wide one");

constexpr std::string_view fine_position_name = "position.fine";
constexpr std::array<std::string_view, LPL_BUILT_IN_FIELDS> built_in_names = {
    "half_size.x", "half_size.y", "half_size.z", "traits",
    "layers",      "rotation",    "health",      fine_position_name};

template <class T>
T load(const std::byte* at) {
    T value;
    std::memcpy(&value, at, sizeof value);
    return value;
}

uint64_t load_raw(const std::byte* at, size_t bytes) {
    return bytes == 4   ? load<uint32_t>(at)
           : bytes == 8 ? load<uint64_t>(at)
           : bytes == 2 ? load<uint16_t>(at)
                        : load<uint8_t>(at);
}

uint64_t encode(uint64_t raw, const ColumnSpec& spec) {
    const Sharing& sharing = spec.sharing;
    if (sharing.type == ValueType::rotation) {
        return to_wire(std::bit_cast<PackedQuat>(raw));
    }
    // To the nearest, but never past what the column can hold.
    const int dropped = sharing.dropped_bits;
    const int spare = 64 - 8 * spec.place.bytes;
    raw &= sharing.type == ValueType::unsigned_integer ? sharing.mask : UINT64_MAX;
    const uint64_t half = dropped == 0 ? 0 : raw >> (dropped - 1) & 1;
    if (sharing.type == ValueType::unsigned_integer) {
        return std::min((raw >> dropped) + half, UINT64_MAX >> spare >> dropped);
    }
    const int64_t value = static_cast<int64_t>(raw << spare) >> spare;
    return lpl_zigzag(
        std::min((value >> dropped) + static_cast<int64_t>(half), INT64_MAX >> spare >> dropped));
}

} // namespace

Result<FieldStore> FieldStore::create(const Schema& schema, uint32_t slot_limit) {
    FieldStore store;
    for (const std::string_view name : built_in_names) {
        store.fields_.push_back(
            {name == fine_position_name ? ColumnSpec{std::string(name), {}} : *schema.find(name)});
    }
    for (size_t group = 0; group < schema.group_count(); ++group) {
        for (const ColumnSpec& spec : schema.columns(static_cast<ColumnGroup>(group))) {
            if (spec.sharing.visibility == Visibility::server ||
                std::ranges::count(built_in_names.begin(), built_in_names.end() - 1, spec.name) != 0) {
                continue;
            }
            if (spec.name.size() > LPL_MAX_FIELD_NAME_BYTES || spec.name == fine_position_name) {
                return fail("cannot share column '{}': its name is taken, or over {} bytes", spec.name,
                            int{LPL_MAX_FIELD_NAME_BYTES});
            }
            if (store.fields_.size() == LPL_MAX_FIELDS) {
                return fail("cannot share column '{}': at most {} can be, besides the built-in ones",
                            spec.name, LPL_MAX_FIELDS - LPL_BUILT_IN_FIELDS);
            }
            store.owner_fields_ |= uint64_t{spec.sharing.visibility == Visibility::owner}
                                   << store.fields_.size();
            store.fields_.push_back({spec});
        }
    }

    uint32_t offset = sizeof(Head);
    for (Field& field : store.fields_) {
        field.offset = std::exchange(offset, offset + field.spec.place.bytes);
    }
    if (Result<> states = store.states_.reserve(slot_limit); !states) {
        return std::unexpected(states.error());
    }
    store.record_bytes_ = (offset + 7) / 8 * 8;
    auto records = Reservation::create(slot_limit * store.record_bytes_);
    auto changed_in = Reservation::create(slot_limit * (store.fields_.size() + 1) * sizeof(uint32_t));
    if (!records || !changed_in) {
        return std::unexpected(records ? changed_in.error() : records.error());
    }
    store.records_ = std::move(*records);
    store.changed_in_ = std::move(*changed_in);
    return store;
}

void FieldStore::describe(lpl_welcome& welcome) const {
    welcome.field_count = field_count();
    for (size_t index = 0; index < fields_.size(); ++index) {
        const ColumnSpec& spec = fields_[index].spec;
        welcome.fields[index] = {static_cast<uint8_t>(spec.sharing.type), spec.sharing.dropped_bits, {}};
        std::ranges::copy(spec.name, welcome.fields[index].name);
    }
}

FieldStore::Source FieldStore::source(const Chunk& chunk) const {
    Source source;
    source.chunk_ = &chunk;
    source.watched_ = 0;
    for (size_t field = 0; field < fields_.size(); ++field) {
        const ColumnPlace place = fields_[field].spec.place;
        const bool present = field != LPL_FIELD_FINE_POSITION && chunk.has(place.group);
        source.columns_[field] = present ? chunk.raw(place) : nullptr;
        source.watched_ |=
            uint64_t{present && field >= LPL_BUILT_IN_FIELDS && fields_[field].spec.watching.compares}
            << field;
    }
    return source;
}

bool FieldStore::watched_differ(const Source& source, uint32_t row, uint32_t slot) const {
    uint64_t differs = 0;
    for (uint64_t rest = source.watched_; rest != 0; rest &= rest - 1) {
        const auto field = static_cast<size_t>(std::countr_zero(rest));
        const auto& [spec, offset] = fields_[field];
        if (!spec.watching.where || source.chunk_->raw(*spec.watching.where)[row] != std::byte{0}) {
            const size_t bytes = spec.place.bytes;
            differs |= load_raw(source.columns_[field] + row * bytes, bytes) ^
                       load_raw(record(slot) + offset, bytes);
        }
    }
    return differs != 0;
}

void FieldStore::take_changes(const Source& source, uint32_t row, uint32_t slot) {
    const EntityView entity{source.chunk_, row};
    State& state = states_[slot];
    state.compared = true;
    const uint32_t version = state.version + 1;
    const auto note_change = [&](size_t field) { changed_in(slot)[field] = state.version = version; };
    const bool is_new = std::exchange(head(slot).id, entity[column::id]) != entity[column::id];
    if (is_new) {
        note_change(fields_.size());
    }
    const bool exact_rotation = lpl_has_exact_rotation(entity[column::traits]);
    if (std::exchange(head(slot).has_exact_rotation, exact_rotation) != exact_rotation) {
        note_change(LPL_FIELD_ROTATION);
    }
    const auto offset = [&](size_t axis) { return static_cast<uint32_t>(entity[column::position[axis]]); };
    const uint32_t fine =
        (entity[column::traits] & trait::fixed) != 0 ? lpl_fine_position(offset(0), offset(1), offset(2)) : 0;
    if (std::exchange(head(slot).fine_position, fine) != fine) {
        note_change(LPL_FIELD_FINE_POSITION);
    }
    for (size_t field = 0; field < fields_.size(); ++field) {
        const ColumnSpec& spec = fields_[field].spec;
        const size_t bytes = spec.place.bytes;
        std::byte* const copy = record(slot) + fields_[field].offset;
        const uint64_t now =
            source.columns_[field] != nullptr ? load_raw(source.columns_[field] + row * bytes, bytes) : 0;
        if (const uint64_t before = bytes != 0 ? load_raw(copy, bytes) : 0; now != before) {
            std::memcpy(copy, &now, bytes);
            if (!is_new && ((field == LPL_FIELD_ROTATION && exact_rotation) ||
                            encode(now, spec) != encode(before, spec))) {
                note_change(field);
            }
        }
    }
}

uint64_t FieldStore::changed_since(uint32_t slot, uint32_t version) const {
    const uint32_t steps = states_[slot].version - version;
    const auto is_later = [&](size_t field) { return changed_in(slot)[field] - version - 1 < steps; };
    uint64_t fields = 0;
    for (size_t field = 0; field < fields_.size(); ++field) {
        fields |= uint64_t{is_later(field)} << field;
    }
    return fields | (is_later(fields_.size()) ? new_entity : 0);
}

uint64_t FieldStore::code(uint32_t slot, uint32_t field) const {
    const auto& [spec, offset] = fields_[field];
    if (field == LPL_FIELD_FINE_POSITION) {
        return head(slot).fine_position;
    }
    const uint64_t raw = load_raw(record(slot) + offset, spec.place.bytes);
    if (field == LPL_FIELD_ROTATION && head(slot).has_exact_rotation) {
        return std::bit_cast<PackedQuat>(raw).turns() ? raw : 0;
    }
    return encode(raw, spec);
}

} // namespace lpl
