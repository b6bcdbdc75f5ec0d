#pragma once

#include "proto/messages/welcome.h"
#include "world/chunks/chunk.hpp"

namespace lpl {

class Tables;

/// What clients are sent of a schema and its tables, in the order of the welcome.
struct FieldLayout {
    /// In a client's access. Each of the other bits stands for one of `group_columns`.
    static constexpr uint64_t owner_bit = uint64_t{1} << 63;

    enum class Origin : uint8_t { column, name, parent, player };

    struct Field {
        /// 0 if every client gets it.
        uint64_t access_bit = 0;
        uint64_t mask = UINT64_MAX;
        ColumnPlace place{};
        uint16_t part = 0;
        Origin origin = Origin::column;
        ValueType type = ValueType::unsigned_integer;
        uint8_t dropped_bits = 0;
        bool has_bytes = false;
        /// Systems write it unannounced.
        bool is_watched = false;

        [[nodiscard]] bool is_in(uint64_t access) const { return (access_bit & ~access) == 0; }
        /// A number as it is on the wire.
        [[nodiscard]] uint64_t encode(uint64_t raw) const;
    };

    /// A run of the game's fields that an entity has or lacks together: a component, or what is revealed.
    struct Part {
        uint16_t first = 0;
        uint16_t count = 0;
        ColumnGroup group = ColumnGroup::dense;
        /// Without one, each entity of a chunk that has the group has the part.
        std::optional<ColumnPlace> presence{};
        uint64_t access_bits = 0;
        bool is_watched = false;
        bool is_revealed = false;
    };

    [[nodiscard]] static Result<FieldLayout> create(const Schema& schema, const Tables& game_tables);

    std::vector<Field> fields;
    std::vector<lpl_field_spec> field_specs;
    std::vector<Part> parts;
    std::vector<ColumnPlace> group_columns;
    /// The groups of the watched parts, and of those among them that have no presence.
    std::vector<ColumnGroup> watched_groups;
    std::vector<ColumnGroup> watched_bare_groups;
    bool has_restricted_fields = false;
    bool has_bytes_fields = false;

    /// The shared tables, as indices of the simulation's.
    std::vector<uint32_t> tables;
    std::vector<lpl_table_spec> table_specs;
};

} // namespace lpl
