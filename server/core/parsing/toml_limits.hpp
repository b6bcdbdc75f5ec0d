#pragma once

#include "core/error.hpp"

#include <cstddef>
#include <string_view>

namespace lpl {

/// What a TOML file may hold. The parser takes stack for each level, and about 200 bytes for each value,
/// however short its text is.
struct TomlLimits {
    /// Each part of a header or of a dotted key is a level, and so is each list.
    static constexpr size_t max_depth = 32;
    /// The length of a key as it is written, with the keys of the tables around it.
    static constexpr size_t max_key_bytes = 1024;
    /// The items of a table's lists count, and the tables in it do not.
    static constexpr size_t max_values_in_table = 65'536;

    /// Tables and lists are values too.
    size_t max_values = 5'000'000;
    /// Each dot in a key counts as one.
    size_t max_tables = 1'500'000;
};

/// Reads the text once, and stops at the first limit that it passes. It leaves bad syntax to the parser,
/// which stops there. An error reads "NAME:LINE: what".
[[nodiscard]] Result<> check_toml_limits(std::string_view text, std::string_view name,
                                         const TomlLimits& limits);

} // namespace lpl
