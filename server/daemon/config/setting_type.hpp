#pragma once

#include "core/error.hpp"
#include "core/parsing/toml.hpp"

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace lpl {

/// The parser's limits for a settings file, and for each `--set`.
inline constexpr TomlLimits settings_limits{.max_values = 16'384};

/// A value that has passed its type's checks, in its canonical spelling.
using SettingValue = std::variant<bool, uint64_t, double, std::string, std::vector<std::string>>;

/// What a setting accepts.
struct SettingType {
    enum class Kind : uint8_t {
        boolean,
        integer,
        power_of_two,
        number,
        choice,
        /// Text with a dot or a slash in it is a path.
        choice_or_path,
        choice_list,
        address,
        address_or_off,
        address_list,
        path,
        /// A network interface's name, or empty.
        interface,
        /// As parse_cpu_list() reads it.
        cpu_list,
        /// As in choice_or_path.
        name_or_path_list,
        text,
        /// Letters, digits, dots, dashes and underscores, or empty.
        label,
        url_list,
    };

    Kind kind = Kind::boolean;
    uint64_t min_integer = 0;
    uint64_t max_integer = 0;
    double min_number = 0;
    double max_number = 0;
    std::span<const std::string_view> choices = {};
};

[[nodiscard]] constexpr SettingType integer_type(uint64_t min, uint64_t max) {
    return {.kind = SettingType::Kind::integer, .min_integer = min, .max_integer = max};
}

constexpr SettingType choice_type(std::span<const std::string_view> names) {
    return {.kind = SettingType::Kind::choice, .choices = names};
}

[[nodiscard]] constexpr SettingType number_type(double min, double max) {
    return {.kind = SettingType::Kind::number, .min_number = min, .max_number = max};
}

/// Whether the text of a value, or of an item of a list, names a file, and so is relative to the settings
/// file.
[[nodiscard]] bool is_path(const SettingType& type, std::string_view text);

/// Completes "must be ...", and fills the reference's column of values.
[[nodiscard]] std::string describe(const SettingType& type);

/// An error completes a sentence that starts with the setting's key.
[[nodiscard]] Result<SettingValue> read_value(const SettingType& type, const TomlValue& value);

/// The VALUE of `--set KEY=VALUE` as TOML, with true and false in any case. Nothing if it is not TOML.
[[nodiscard]] std::optional<TomlValue> parse_override(std::string_view text);

/// Reads the VALUE of `--set KEY=VALUE`. That is TOML, but a shell eats quotes, so text may be bare and a
/// list may be just its items with commas between them.
[[nodiscard]] Result<SettingValue> read_value(const SettingType& type, std::string_view text);

[[nodiscard]] std::string to_toml(const SettingValue& value);

} // namespace lpl
