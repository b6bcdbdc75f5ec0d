#include "daemon/cli/plugin_commands.hpp"

#include "plugin_host/abi.hpp"
#include "plugin_host/library.hpp"

#include <algorithm>

namespace lpl {
namespace {

void append_commands(const lpl_plugin& entry, std::vector<lpl_command>& commands) {
    const lpl_command* next = entry.commands;
    while (const std::optional<lpl_command> command = read_sized(next)) {
        if (command->name != nullptr && command->run != nullptr) {
            commands.push_back(*command);
        }
        next = reinterpret_cast<const lpl_command*>(reinterpret_cast<const char*>(next) + command->size);
    }
}

lpl_command named(const std::vector<lpl_command>& commands, const std::string& name) {
    const auto found = std::ranges::find(commands, name, &lpl_command::name);
    return found != commands.end() ? *found : lpl_command{};
}

} // namespace

std::vector<lpl_command> plugin_commands(std::string* failures) {
    std::vector<lpl_command> commands;
    for (const std::string& name : installed_plugins()) {
        if (const Result<lpl_plugin> entry = open_plugin(name)) {
            append_commands(*entry, commands);
        } else if (failures != nullptr) {
            *failures += "; could not ask " + entry.error().message;
        }
    }
    return commands;
}

Result<lpl_command> find_plugin_command(const std::string& name) {
    std::vector<lpl_command> own;
    if (std::ranges::binary_search(installed_plugins(), name)) {
        const Result<lpl_plugin> entry = open_plugin(name);
        if (!entry) {
            return std::unexpected(entry.error());
        }
        append_commands(*entry, own);
    }
    const lpl_command command = named(own, name);
    return command.run != nullptr ? command : named(plugin_commands(), name);
}

} // namespace lpl
