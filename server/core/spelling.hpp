#pragma once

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

/// `text` without the white space around it.
[[nodiscard]] std::string_view trim(std::string_view text);

/// `text` with its control characters written as \xNN, so that it can neither forge a log line nor drive
/// a terminal.
[[nodiscard]] std::string printable(std::string_view text);

} // namespace lpl
