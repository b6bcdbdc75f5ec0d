#include "replication/data/field_layout.hpp"

#include "core/maths/wire_rotation.hpp"
#include "sim/game/tables.hpp"
#include "world/relations.hpp"

#include <algorithm>
#include <bit>

namespace lpl {
namespace {

static_assert(static_cast<int>(ValueType::signed_integer) == LPL_WIRE_SIGNED &&
              static_cast<int>(ValueType::fixed_point) == LPL_WIRE_FIXED &&
              static_cast<int>(ValueType::rotation) == LPL_WIRE_ROTATION &&
              static_cast<int>(ValueType::text) == LPL_WIRE_TEXT &&
              static_cast<int>(ValueType::bytes) == LPL_WIRE_BYTES &&
              static_cast<int>(ValueType::array) == LPL_WIRE_ARRAY);
static_assert(max_blob_bytes == uint32_t{LPL_MAX_VALUE_BYTES});

constexpr std::array<std::string_view, LPL_BUILT_IN_FIELDS> built_in_field_names = {
    "half_size.x", "half_size.y", "half_size.z", "traits", "layers", "rotation", "health", "position.fine"};

bool is_same_place(ColumnPlace first, ColumnPlace second) {
    return first.group == second.group && first.offset == second.offset;
}

Result<> append_field(FieldLayout& layout, const ColumnSpec& spec, FieldLayout::Origin origin) {
    const auto has_name = [&](const lpl_field_spec& other) { return spec.name == other.name; };
    if (spec.name.size() > LPL_MAX_FIELD_NAME_BYTES || std::ranges::any_of(layout.field_specs, has_name)) {
        return fail("cannot share column '{}': its name is taken, or over {} bytes", spec.name,
                    int{LPL_MAX_FIELD_NAME_BYTES});
    }
    if (layout.fields.size() == LPL_MAX_FIELDS) {
        return fail("cannot share column '{}': at most {} can be, besides the built-in ones", spec.name,
                    LPL_MAX_FIELDS - LPL_BUILT_IN_FIELDS);
    }
    const Sharing& sharing = spec.sharing;
    const auto type = static_cast<uint8_t>(sharing.type);
    const bool has_bytes = lpl_wire_type_has_bytes(type);
    layout.fields.push_back({.mask = sharing.mask,
                             .place = spec.place,
                             .origin = origin,
                             .type = sharing.type,
                             .dropped_bits = sharing.dropped_bits,
                             .has_bytes = has_bytes});
    layout.has_bytes_fields = layout.has_bytes_fields || has_bytes;

    lpl_field_spec& described = layout.field_specs.emplace_back();
    described.type = type;
    described.dropped_bits = sharing.dropped_bits;
    std::ranges::copy(spec.name, described.name);
    if (has_bytes) {
        described.max_bytes = sharing.max_bytes != 0 ? sharing.max_bytes : max_blob_bytes;
        described.element_bytes = sharing.type == ValueType::array ? sharing.element_bytes : 1;
        LPL_CHECK(described.element_bytes != 0 && described.element_bytes <= described.max_bytes);
    }
    return {};
}

Result<uint64_t> access_bit_for(FieldLayout& layout, const ColumnSpec& spec) {
    const Sharing& sharing = spec.sharing;
    if (sharing.visibility == Visibility::everyone) {
        return uint64_t{0};
    }
    if (sharing.visibility == Visibility::owner || !sharing.group_column) {
        return FieldLayout::owner_bit;
    }
    size_t index = 0;
    while (index < layout.group_columns.size() &&
           !is_same_place(layout.group_columns[index], *sharing.group_column)) {
        ++index;
    }
    if (index == 63) {
        return fail("cannot share column '{}': at most 63 components can have fields for a group", spec.name);
    }
    if (index == layout.group_columns.size()) {
        layout.group_columns.push_back(*sharing.group_column);
    }
    return uint64_t{1} << index;
}

// Puts the last field in the last part, which is `like` unless the one before is of the same kind.
void join_part(FieldLayout& layout, const FieldLayout::Part& like) {
    const auto is_alike = [&](const FieldLayout::Part& part) {
        return part.group == like.group && part.is_revealed == like.is_revealed &&
               part.presence.has_value() == like.presence.has_value() &&
               (!like.presence || is_same_place(*part.presence, *like.presence));
    };
    if (layout.parts.empty() || !is_alike(layout.parts.back())) {
        layout.parts.push_back(like);
        layout.parts.back().first = static_cast<uint16_t>(layout.fields.size() - 1);
    }
    FieldLayout::Field& field = layout.fields.back();
    FieldLayout::Part& part = layout.parts.back();
    field.part = static_cast<uint16_t>(layout.parts.size() - 1);
    ++part.count;
    part.access_bits |= field.access_bit;
    part.is_watched = part.is_watched || field.is_watched;
    layout.has_restricted_fields = layout.has_restricted_fields || field.access_bit != 0;
}

Result<> append_columns(FieldLayout& layout, std::span<const ColumnSpec> columns) {
    for (const ColumnSpec& spec : columns) {
        if (spec.sharing.visibility == Visibility::server ||
            std::count(built_in_field_names.begin(), built_in_field_names.end() - 1, spec.name) != 0) {
            continue;
        }
        const Result<uint64_t> access_bit = access_bit_for(layout, spec);
        if (!access_bit) {
            return std::unexpected(access_bit.error());
        }
        if (Result<> appended = append_field(layout, spec, FieldLayout::Origin::column); !appended) {
            return appended;
        }
        layout.fields.back().access_bit = *access_bit;
        layout.fields.back().is_watched = spec.watching.compares;
        join_part(layout, {.group = spec.place.group, .presence = spec.watching.where});
    }
    return {};
}

Result<> append_revealed(FieldLayout& layout, uint32_t revealed) {
    struct Revealed {
        uint32_t bit;
        const char* name;
        FieldLayout::Origin origin;
    };
    for (const Revealed& each : {Revealed{reveal::names, "name", FieldLayout::Origin::name},
                                 Revealed{reveal::parents, "parent", FieldLayout::Origin::parent},
                                 Revealed{reveal::players, "player", FieldLayout::Origin::player}}) {
        if ((revealed & each.bit) == 0) {
            continue;
        }
        ColumnSpec spec{.name = each.name, .place = {.bytes = 8}};
        if (each.origin == FieldLayout::Origin::name) {
            spec.sharing.type = ValueType::text;
            spec.sharing.max_bytes = Name::max_bytes;
        }
        if (Result<> appended = append_field(layout, spec, each.origin); !appended) {
            return appended;
        }
        join_part(layout, {.is_revealed = true});
    }
    return {};
}

Result<> append_tables(FieldLayout& layout, const Tables& tables) {
    for (uint32_t table = 0; table < tables.count(); ++table) {
        const TableInfo& info = tables.info(table);
        if (info.visibility != Visibility::everyone && info.visibility != Visibility::group) {
            continue;
        }
        if (info.name.size() > LPL_MAX_TABLE_NAME_BYTES || layout.tables.size() == LPL_MAX_SHARED_TABLES) {
            return fail("cannot share table '{}': at most {} can be, with names of up to {} bytes", info.name,
                        int{LPL_MAX_SHARED_TABLES}, int{LPL_MAX_TABLE_NAME_BYTES});
        }
        layout.tables.push_back(table);
        lpl_table_spec& described = layout.table_specs.emplace_back();
        described.max_bytes = info.max_bytes;
        std::ranges::copy(info.name, described.name);
    }
    return {};
}

} // namespace

uint64_t FieldLayout::Field::encode(uint64_t raw) const {
    if (type == ValueType::rotation) {
        return to_wire(std::bit_cast<PackedQuat>(raw));
    }
    // To the nearest, but never past what the column can hold.
    const int dropped = dropped_bits;
    const int spare = 64 - 8 * place.bytes;
    raw &= type == ValueType::unsigned_integer ? mask : UINT64_MAX;
    const uint64_t half = dropped == 0 ? 0 : raw >> (dropped - 1) & 1;
    if (type == ValueType::unsigned_integer) {
        return std::min((raw >> dropped) + half, UINT64_MAX >> spare >> dropped);
    }
    const int64_t value = static_cast<int64_t>(raw << spare) >> spare;
    return lpl_zigzag(
        std::min((value >> dropped) + static_cast<int64_t>(half), INT64_MAX >> spare >> dropped));
}

Result<FieldLayout> FieldLayout::create(const Schema& schema, const Tables& game_tables) {
    FieldLayout layout;
    for (const std::string_view name : built_in_field_names) {
        const bool is_column = name != built_in_field_names[LPL_FIELD_FINE_POSITION];
        LPL_CHECK(append_field(layout, is_column ? *schema.find(name) : ColumnSpec{std::string(name), {}},
                               Origin::column));
    }
    for (size_t group = 0; group < schema.group_count(); ++group) {
        if (Result<> added = append_columns(layout, schema.columns(static_cast<ColumnGroup>(group)));
            !added) {
            return std::unexpected(added.error());
        }
    }
    if (Result<> added = append_revealed(layout, schema.revealed()); !added) {
        return std::unexpected(added.error());
    }
    if (Result<> added = append_tables(layout, game_tables); !added) {
        return std::unexpected(added.error());
    }
    for (const Part& part : layout.parts) {
        if (part.is_watched) {
            layout.watched_groups.push_back(part.group);
            if (!part.presence) {
                layout.watched_bare_groups.push_back(part.group);
            }
        }
    }
    return layout;
}

} // namespace lpl
