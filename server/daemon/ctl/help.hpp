#pragma once

#include <string>

namespace lpl {

/// The list of commands at the end of `lplserverd ctl --help`.
[[nodiscard]] std::string ctl_command_help();

} // namespace lpl
