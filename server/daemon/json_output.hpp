#pragma once

#include "core/error.hpp"

#include <span>
#include <string>

// What `--json` prints: one object, and a line end.
namespace lpl {

class Report;
struct BotsReport;
struct LoadedSettings;

/// Nested as in the TOML.
[[nodiscard]] std::string to_json(const LoadedSettings& loaded);
[[nodiscard]] std::string to_json(std::span<const Error> errors);
[[nodiscard]] std::string to_json(const BotsReport& report);
[[nodiscard]] std::string to_json(const Report& report);

} // namespace lpl
