#pragma once

#include "core/error.hpp"
#include "lpl/plugin.h"

#include <vector>

namespace lpl {

/// The subcommands of the installed plugins. A plugin that cannot be loaded has none, and why is added to
/// `failures`.
[[nodiscard]] std::vector<lpl_command> plugin_commands(std::string* failures = nullptr);

/// Finds a plugin's subcommand; `run` is null if there is none. A plugin with the command's name is asked
/// first, and if it has the command no other plugin is loaded. It is an error if that plugin fails to load.
[[nodiscard]] Result<lpl_command> find_plugin_command(const std::string& name);

} // namespace lpl
