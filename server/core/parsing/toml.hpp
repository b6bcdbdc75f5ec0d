#pragma once

#include "core/error.hpp"
#include "core/parsing/toml_limits.hpp"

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

/// An integer, or a real that is exactly one, such as 30.0 or 1e6.
[[nodiscard]] std::optional<int64_t> whole_number(const TomlValue& value);

/// Returns the root table. An error, of syntax or of a limit, reads "NAME:LINE: what".
[[nodiscard]] Result<TomlValue> parse_toml(std::string_view text, std::string_view name,
                                           const TomlLimits& limits = {});

} // namespace lpl
