#pragma once

#include "lpl/plugin/game.h"
#include "world/world.hpp"

namespace lpl {

/// A column as a plugin knows it.
struct Field {
    /// What a write to it involves.
    enum class Kind : uint8_t { game, health, rotation, velocity, drive, position, constant };

    std::string name;
    ColumnPlace place{};
    lpl_type type = LPL_TYPE_FIXED;
    Kind kind = Kind::game;
    /// 0 for a built-in one.
    uint32_t component = 0;
    int64_t initial = 0;
    /// Whether any client is sent it.
    bool shared = true;
    /// For text, bytes and arrays, as in Sharing.
    uint32_t max_bytes = 0;
    uint32_t element_bytes = 0;

    /// Whether its column holds BlobIds.
    [[nodiscard]] bool is_blob() const { return max_bytes != 0; }
    /// Whether a system may write the field through its column.
    [[nodiscard]] bool is_writable() const { return kind < Kind::position; }
    /// Whether lpl_host::set may change the field. The other fields have commands, whose order a direct write
    /// would ignore.
    [[nodiscard]] bool is_settable() const { return kind < Kind::velocity && !is_blob(); }
};

/// 0 for a type that does not exist.
[[nodiscard]] uint8_t bytes_of(lpl_type type);
[[nodiscard]] constexpr bool is_blob_type(lpl_type type) {
    return type == LPL_TYPE_TEXT || type == LPL_TYPE_BYTES || type == LPL_TYPE_ARRAY;
}
/// For a type of number. Such as "u8" or "entity".
[[nodiscard]] std::string name_of(lpl_type type);
/// For any field. Such as "u8" or "text up to 32".
[[nodiscard]] std::string type_name_of(const Field& field);
[[nodiscard]] ValueType value_type_of(lpl_type type);
/// The nearest value that the type holds. A 64-bit type takes any bits.
[[nodiscard]] int64_t limit_to(lpl_type type, int64_t value);
/// The sum, cut to what the type holds.
[[nodiscard]] int64_t add_within(lpl_type type, int64_t value, int64_t amount);

[[nodiscard]] int64_t load_value(lpl_type type, const std::byte* at);
/// The chunk must have the field's group. A position is from the chunk's origin.
[[nodiscard]] inline int64_t read_field(EntityView entity, const Field& field) {
    return load_value(field.type, entity.chunk->raw(field.place) + size_t{entity.row} * field.place.bytes);
}
/// Stores a value that the type holds, and tells the world what follows from that. The field must be
/// writable, and the chunk have its group. Workers may write different rows or fields at once.
void write_field(World& world, unsigned worker, EntityRow entity, const Field& field, int64_t value);

} // namespace lpl
