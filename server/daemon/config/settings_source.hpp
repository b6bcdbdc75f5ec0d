#pragma once

#include <optional>
#include <string>
#include <vector>

namespace lpl {

/// Where settings come from. The overrides, each KEY=VALUE, apply in order after the file.
struct SettingsSource {
    std::optional<std::string> file = std::nullopt;
    std::vector<std::string> overrides = {};
};

} // namespace lpl
