#pragma once

#include "core/bytes.hpp"
#include "core/error.hpp"

namespace lpl::import {

inline constexpr uint64_t max_file_bytes = uint64_t{4} << 30;

enum class FileKind : uint8_t {
    gltf,
    obj,
    png,
    raw,
    cooked,
    /// A model in a format that is not read, such as FBX.
    other_model,
    unknown,
};

/// By its first bytes if it is a cooked level, and otherwise by its extension, in any case.
[[nodiscard]] FileKind kind_of(const std::string& path);

/// With its dot, in lower case.
[[nodiscard]] std::string extension_of(const std::string& path);

/// Refuses what is not a regular file, or is too long, before it allocates.
[[nodiscard]] Result<Bytes> read_level_file(const std::string& path, uint64_t max_bytes = max_file_bytes);

[[nodiscard]] inline std::string_view as_text(ByteView bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

} // namespace lpl::import
