#pragma once

#include <cstddef>
#include <string_view>

namespace lpl {

/// What parsing a JSON text would cost. The parser takes many times a value's text in memory, and copying or
/// printing its result takes stack for each level.
struct JsonExtent {
    /// For a reader that copies what it has parsed.
    static constexpr size_t safe_depth = 64;

    size_t depth = 0;
    /// An empty list or object counts twice.
    size_t values = 1;
};

/// Scans the text once. It allocates nothing, and checks no syntax.
[[nodiscard]] JsonExtent measure_json(std::string_view text);

} // namespace lpl
