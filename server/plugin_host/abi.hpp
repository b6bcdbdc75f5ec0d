#pragma once

// Conversions between the types of the plugin ABI and the server's own.

#include "core/maths/geometry.hpp"
#include "lpl/plugin.h"
#include "sdk/src/sized.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <string_view>

namespace lpl {

/// The table that every plugin is given.
[[nodiscard]] const lpl_host& host_table();

// Each fills its part of that table.
void add_setup_functions(lpl_host& host);
void add_read_functions(lpl_host& host);
void add_bytes_functions(lpl_host& host);
void add_command_functions(lpl_host& host);
void add_adapter_functions(lpl_host& host);
void add_sight_functions(lpl_host& host);
void add_movement_functions(lpl_host& host);

/// The size that each struct had in ABI 1, through its last member of then. These never change.
template <class T>
inline constexpr size_t least_size = [] {
    static_assert(sizeof(T) == 0, "add its size here");
    return 0;
}();
template <>
inline constexpr size_t least_size<lpl_plugin> = offsetof(lpl_plugin, commands) + sizeof(void*);
template <>
inline constexpr size_t least_size<lpl_command> = LPL_SIZE_THROUGH(lpl_command, run);
template <>
inline constexpr size_t least_size<lpl_field_def> = LPL_SIZE_THROUGH(lpl_field_def, initial);
template <>
inline constexpr size_t least_size<lpl_table_def> = LPL_SIZE_THROUGH(lpl_table_def, max_bytes);
template <>
inline constexpr size_t least_size<lpl_system_def> = LPL_SIZE_THROUGH(lpl_system_def, tier);
template <>
inline constexpr size_t least_size<lpl_handlers> = LPL_SIZE_THROUGH(lpl_handlers, trigger);
template <>
inline constexpr size_t least_size<lpl_body_def> = LPL_SIZE_THROUGH(lpl_body_def, yaw);
template <>
inline constexpr size_t least_size<lpl_avatar_def> = LPL_SIZE_THROUGH(lpl_avatar_def, concentration_effect);
template <>
inline constexpr size_t least_size<lpl_body_info> = LPL_SIZE_THROUGH(lpl_body_info, player);
template <>
inline constexpr size_t least_size<lpl_player> = LPL_SIZE_THROUGH(lpl_player, concentration);
template <>
inline constexpr size_t least_size<lpl_filter> = LPL_SIZE_THROUGH(lpl_filter, ignore);
template <>
inline constexpr size_t least_size<lpl_hit> = LPL_SIZE_THROUGH(lpl_hit, normal);
template <>
inline constexpr size_t least_size<lpl_input> = LPL_SIZE_THROUGH(lpl_input, concentration);
template <>
inline constexpr size_t least_size<lpl_movement_rules> =
    LPL_SIZE_THROUGH(lpl_movement_rules, concentration_effect);
template <>
inline constexpr size_t least_size<lpl_movement_info> = LPL_SIZE_THROUGH(lpl_movement_info, fields);

/// A plugin's struct, with zeros for the members that it lacks. Nothing if it is null or its size is not set.
template <class T>
[[nodiscard]] std::optional<T> read_sized(const T* given) {
    if (given == nullptr || given->size < least_size<T>) {
        return std::nullopt;
    }
    T copy{};
    std::memcpy(&copy, given, std::min<size_t>(given->size, sizeof copy));
    return copy;
}

/// Fills the members that the plugin's struct has. False if it is null or its size is not set.
template <class T>
[[nodiscard]] bool write_sized(T* target, T value) {
    if (target == nullptr || target->size < least_size<T>) {
        return false;
    }
    value.size = target->size;
    std::memcpy(target, &value, std::min<size_t>(value.size, sizeof value));
    return true;
}

constexpr std::string_view text_of(const char* text) {
    return text != nullptr ? text : "";
}

constexpr Vec3 from_abi(lpl_vec vec) {
    return {{vec.x}, {vec.y}, {vec.z}};
}

constexpr WideVec3 from_abi(lpl_point point) {
    return {point.x, point.y, point.z};
}

constexpr lpl_vec to_abi(Vec3 vec) {
    return {vec.x.raw, vec.y.raw, vec.z.raw};
}

constexpr lpl_point to_abi(WideVec3 point) {
    return {point.x, point.y, point.z};
}

/// The nearest point so far past the world's edge that nothing is near it, and sums still cannot overflow.
constexpr WideVec3 bounded(lpl_point point) {
    constexpr int64_t most = int64_t{1} << 48;
    return {std::clamp(point.x, -most, most), std::clamp(point.y, -most, most),
            std::clamp(point.z, -most, most)};
}

/// Why a plugin may not send this message, or LPL_OK if it may.
constexpr lpl_result message_fault(lpl_delivery delivery, const void* bytes, size_t byte_count) {
    if ((delivery != LPL_RELIABLE && delivery != LPL_UNRELIABLE) || (bytes == nullptr && byte_count != 0)) {
        return LPL_ERROR_ARGUMENT;
    }
    const size_t most =
        delivery == LPL_RELIABLE ? size_t{LPL_MAX_RELIABLE_BYTES} : size_t{LPL_MAX_UNRELIABLE_BYTES};
    return byte_count > most ? LPL_ERROR_TOO_LARGE : LPL_OK;
}

} // namespace lpl
