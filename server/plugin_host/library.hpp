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
/// been checked, and none of its functions has run. With `apart`, the plugin is a copy with variables of its
/// own, so that it can be set up beside another that keeps its settings in them.
[[nodiscard]] Result<lpl_plugin> open_plugin(const std::string& name_or_path, bool apart = false);

/// The file that a loaded plugin's code is from.
[[nodiscard]] std::string file_of(const lpl_plugin& entry);

} // namespace lpl
