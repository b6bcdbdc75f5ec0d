#pragma once

#include "core/bytes.hpp"
#include "world/chunks/chunk.hpp"

#include <string_view>

namespace lpl {

[[nodiscard]] uint64_t hash_text(std::string_view text);

template <Plain T>
[[nodiscard]] uint64_t hash_of_plain(const T& value) {
    return hash_text({reinterpret_cast<const char*>(&value), sizeof value});
}

/// The sum of the hashes of the chunk's entities. An entity's hash covers its world coordinates and each
/// hashed column by key, and a zero counts the same as a column that the chunk lacks. So it does not
/// depend on the chunk size, or on the order of rows or of columns.
[[nodiscard]] uint64_t hash_chunk(const Chunk& chunk, const Schema& schema);

} // namespace lpl
