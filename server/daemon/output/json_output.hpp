#pragma once

#include "core/error.hpp"

#include <span>
#include <string>

// What `--json` prints: one object, and a line end.
namespace lpl {

class Report;
struct BotsReport;
struct LoadedSettings;

/// The text as a JSON string, with its quotes. Bytes that are not UTF-8 are replaced.
[[nodiscard]] std::string json_string(std::string_view text);

/// The text with bytes that are not UTF-8 replaced, and with no quotes or escapes.
[[nodiscard]] std::string valid_utf8(std::string_view text);

/// Nested as in the TOML.
[[nodiscard]] std::string to_json(const LoadedSettings& loaded);
[[nodiscard]] std::string to_json(std::span<const Error> errors);
[[nodiscard]] std::string to_json(const BotsReport& report);
[[nodiscard]] std::string to_json(const Report& report);

} // namespace lpl
