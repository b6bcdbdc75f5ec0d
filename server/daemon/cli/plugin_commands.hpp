#pragma once

#include "core/error.hpp"
#include "lpl/plugin.h"

#include <vector>

namespace lpl {

/// The subcommands of the installed plugins. A plugin that cannot be loaded has none, and why is added to
/// `failures`.
[[nodiscard]] std::vector<lpl_command> plugin_commands(std::string* failures = nullptr);

/// Null in `run` if there is none. A plugin of that very name is asked first, and is then the only one
/// loaded; it is an error if that fails.
[[nodiscard]] Result<lpl_command> find_plugin_command(const std::string& name);

} // namespace lpl
