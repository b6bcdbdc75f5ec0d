#pragma once

#include "core/error.hpp"
#include "lpl/plugin.h"

#include <string>
#include <string_view>
#include <vector>

namespace lpl {

/// Why the text cannot name a plugin or one of its declarations, or nothing if it can.
[[nodiscard]] std::string_view name_fault(std::string_view name);

/// The plugins that can be loaded by name: those in the folders of LPL_PLUGIN_PATH, and those that came with
/// this program. Sorted, each once.
[[nodiscard]] std::vector<std::string> installed_plugins();

/// Loads a plugin for good, by its name or, if that has a dot or a slash in it, by its path. Its entry has
/// been checked, and none of its functions has run.
[[nodiscard]] Result<lpl_plugin> open_plugin(const std::string& name_or_path);

} // namespace lpl
