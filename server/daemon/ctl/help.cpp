#include "daemon/ctl/help.hpp"

#include "daemon/ctl/admin.hpp"

#include <fmt/format.h>

namespace lpl {

std::string ctl_command_help() {
    std::string text = "Commands:";
    for (const Admin::Declaration& command : Admin::declarations()) {
        const std::string usage = fmt::format("{} {}", command.name, command.arguments);
        // config/completion.bash takes three spaces for the end of the usage.
        text += fmt::format("\n  {:<30}   {}", usage, command.help);
    }
    return text;
}

} // namespace lpl
