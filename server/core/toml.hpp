#pragma once

#include "core/error.hpp"

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace lpl {

/// A parsed TOML value and where it was written. It is plain data, so that the parser's large headers are
/// compiled in one file.
struct TomlValue {
    enum class Kind : uint8_t { table, array, string, integer, real, boolean, date };

    Kind kind = Kind::table;
    uint32_t line = 0;
    std::string key; ///< Its name in the table that holds it.

    bool boolean = false;
    int64_t integer = 0;
    double real = 0;
    std::string string;
    std::vector<TomlValue> children; ///< Of a table or an array, in the order of the file.
};

/// With its article, for error messages: "a string", "an integer".
[[nodiscard]] std::string_view describe(TomlValue::Kind kind);

/// Returns the root table. A syntax error reads "NAME:LINE: what".
[[nodiscard]] Result<TomlValue> parse_toml(std::string_view text, std::string_view name);

} // namespace lpl
