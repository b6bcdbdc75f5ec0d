#include "world/chunks/schema.hpp"

#include "core/check.hpp"
#include "text/unicode.hpp"
#include "world/chunks/traits.hpp"

namespace lpl {
namespace {

constexpr size_t max_row_bytes = 16384;

} // namespace

bool can_hold(const Sharing& sharing, ByteView bytes) {
    return (sharing.max_bytes == 0 || bytes.size() <= sharing.max_bytes) &&
           (sharing.element_bytes == 0 || bytes.size() % sharing.element_bytes == 0) &&
           (sharing.type != ValueType::text ||
            !find_invalid_utf8({reinterpret_cast<const char*>(bytes.data()), bytes.size()}));
}

Schema::Schema() : groups_(built_in_column_groups) {
    const auto scalar = [this]<class T>(const std::string& name, Column<T> place, bool hashed = true) {
        LPL_CHECK(place.offset == row_bytes(place.group));
        LPL_CHECK(
            declare({.name = name, .place = place, .hashed = hashed, .keeping = {std::is_signed_v<T>}}));
    };
    const auto vector = [&](const std::string& name, const VectorColumn& axes, bool hashed = true) {
        for (size_t axis = 0; axis < axes.size(); ++axis) {
            scalar(name + '.' + "xyz"[axis], axes[axis], hashed);
        }
    };
    vector("position", column::position);
    vector("velocity", column::velocity);
    scalar("motion", column::motion);
    vector("half_size", column::half_size);
    scalar("traits", column::traits);
    scalar("drive.x", column::drive_x);
    scalar("drive.z", column::drive_z);
    scalar("mass", column::mass);
    scalar("layers", column::layers);
    scalar("slot", column::slot, false);
    scalar("id", column::id);
    scalar("rotation", column::rotation);
    scalar("health", column::health);
    vector("force", column::force);
    scalar("force.damping", column::damping);
    scalar("force.gravity", column::extra_gravity);
    vector("stride", column::displacement, false);
    const auto blob = [&](const std::string& name, Column<uint64_t> place) {
        LPL_CHECK(place.offset == row_bytes(place.group));
        LPL_CHECK(add_blob(name, place.group));
    };
    scalar("_sight.distance", column::view_distance);
    scalar("_sight.priority", column::view_priority);
    scalar("_sight.only_to", column::shown_only_to);
    blob("_sight.hidden_from_players", column::hidden_from_players);
    blob("_sight.hidden_from_groups", column::hidden_from_groups);
    blob("_sight.groups", column::groups);
    scalar("_sight.radius", column::view_radius);
    blob("_movement.rules", column::movement_rules);
    scalar("_movement.partner", column::control_partner);
    scalar("_movement.ride", column::ride);
    vector("_movement.carry", column::carry);
    scalar("_movement.standing", column::standing_half_height);
    scalar("_movement.mode", column::movement_mode);
    scalar("_movement.knock_back", column::knock_back_ticks);
    for (size_t index = 0; index < column::movement_fields.size(); ++index) {
        scalar("_movement.field" + std::to_string(index), column::movement_fields[index]);
    }

    for (const char* name : {"half_size.x", "half_size.y", "half_size.z"}) {
        LPL_CHECK(share(name, {Visibility::everyone, ValueType::fixed_point}));
    }
    LPL_CHECK(share("traits", {.visibility = Visibility::everyone,
                               .mask = trait::fixture | trait::trigger | trait::character | trait::water}));
    LPL_CHECK(share("layers", {Visibility::everyone}));
    LPL_CHECK(share("rotation", {Visibility::everyone, ValueType::rotation}));
    LPL_CHECK(share("health", {Visibility::everyone, ValueType::signed_integer}));
}

Result<ColumnGroup> Schema::add_group() {
    if (groups_.size() == max_column_groups) {
        return fail("cannot add a group of columns: the limit is {}", max_column_groups);
    }
    groups_.emplace_back();
    return static_cast<ColumnGroup>(groups_.size() - 1);
}

ColumnGroup Schema::add_or_share_group() {
    if (groups_.size() < max_column_groups) {
        groups_.emplace_back();
    }
    return static_cast<ColumnGroup>(groups_.size() - 1);
}

Result<ColumnPlace> Schema::add(std::string name, ColumnGroup group, uint8_t bytes) {
    const ColumnPlace place{.group = group, .bytes = bytes, .offset = row_bytes(group)};
    return then(declare({std::move(name), place}), [&] { return place; });
}

Result<Column<BlobId>> Schema::add_blob(std::string name, ColumnGroup group) {
    const auto added = column::after<BlobId>({.group = group, .offset = row_bytes(group)});
    return then(declare({.name = std::move(name), .place = added, .is_blob = true}), [&] { return added; });
}

Result<> Schema::share(std::string_view name, const Sharing& sharing) {
    auto* spec = const_cast<ColumnSpec*>(find(name));
    if (spec == nullptr) {
        return fail("cannot share column '{}': there is none", name);
    }
    if (spec->sharing.visibility != Visibility::server) {
        return fail("cannot share column '{}': it is shared already", name);
    }
    const bool fits = sharing.type == ValueType::rotation
                          ? spec->place.bytes == sizeof(PackedQuat) && sharing.dropped_bits == 0
                          : sharing.dropped_bits < 8 * spec->place.bytes;
    if (!fits) {
        return fail("cannot share column '{}': its {} bytes do not suit that type with {} bits dropped", name,
                    spec->place.bytes, sharing.dropped_bits);
    }
    if (sharing.visibility == Visibility::group &&
        (!sharing.group_column || sharing.group_column->bytes != sizeof(uint64_t) ||
         sharing.group_column->group != spec->place.group)) {
        return fail("cannot share column '{}' with a group: no 8-byte column beside it names the group",
                    name);
    }
    spec->sharing = sharing;
    return {};
}

const ColumnSpec* Schema::find(std::string_view name) const {
    for (const auto& group : groups_) {
        for (const ColumnSpec& spec : group) {
            if (spec.name == name) {
                return &spec;
            }
        }
    }
    return nullptr;
}

const ColumnSpec* Schema::find_stored(std::string_view key) const {
    const ColumnSpec* found = nullptr;
    for_each_column(UINT64_MAX,
                    [&](const ColumnSpec& spec) { found = spec.stored_name() == key ? &spec : found; });
    return found;
}

Result<> Schema::declare(ColumnSpec spec) {
    if (find(spec.name) != nullptr) {
        return fail("there is already a column named '{}'", spec.name);
    }
    if (spec.place.end() > max_row_bytes) {
        return fail("cannot add column '{}': a group holds at most {} bytes for each entity", spec.name,
                    max_row_bytes);
    }
    if (spec.is_blob) {
        LPL_CHECK(spec.place.bytes == sizeof(BlobId) && !spec.place.double_buffered);
        blob_columns_.push_back({spec.place});
        blob_groups_ |= uint64_t{1} << static_cast<int>(spec.place.group);
    }
    groups_[static_cast<size_t>(spec.place.group)].push_back(std::move(spec));
    return {};
}

} // namespace lpl
