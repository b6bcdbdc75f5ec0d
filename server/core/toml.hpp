#pragma once

#include "core/error.hpp"

#include <cstdint>
#include <optional>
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

/// The same with what it holds, if that is short: "3", "the string "x"", "a list of 2".
[[nodiscard]] std::string describe(const TomlValue& value);

/// Nothing unless it is an integer or a real, from `min` to `max`.
[[nodiscard]] std::optional<double> number_within(const TomlValue& value, double min, double max);

/// Returns the root table. A syntax error reads "NAME:LINE: what".
[[nodiscard]] Result<TomlValue> parse_toml(std::string_view text, std::string_view name);

} // namespace lpl
