#pragma once

#include "text/printable.hpp"

#include <charconv>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace lpl {

/// The entry of `names` that `text` spells, in any case and with '-' for '_'.
[[nodiscard]] std::optional<std::string_view> match_name(std::string_view text,
                                                         std::span<const std::string_view> names);

/// The entry of `names`, which must not be empty, that the writer of `text` most likely meant. For dotted
/// names, the right last part under the wrong table counts as close.
[[nodiscard]] std::string_view nearest_name(std::string_view text, std::span<const std::string_view> names);

/// Whether the dotted name `key` is `whole`, or lies inside it.
[[nodiscard]] constexpr bool is_under(std::string_view key, std::string_view whole) {
    return key.starts_with(whole) && (key.size() == whole.size() || key[whole.size()] == '.');
}

/// Nothing unless all of `text` is digits, of a number that fits.
[[nodiscard]] inline std::optional<uint64_t> parse_whole_number(std::string_view text, int base = 10) {
    uint64_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
    return error == std::errc{} && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

/// `text` without the white space around it.
[[nodiscard]] std::string_view trim(std::string_view text);

} // namespace lpl
