#include "daemon/admin.hpp"

#include "core/spelling.hpp"

#include <fmt/format.h>

namespace lpl {

Admin::Admin(const Parts& parts) : parts_(parts) {
    for (AdminCommands some : {loop_commands(parts_), player_commands(parts_), entity_commands(parts_),
                               saved_player_commands(parts_), parts_.source.commands()}) {
        std::ranges::move(some, std::back_inserter(commands_));
    }
}

AdminAnswer Admin::answer(AdminRequest& request) const {
    const auto command = std::ranges::find(commands_, request.words.front(), &AdminCommand::name);
    if (command == commands_.end()) {
        std::vector<std::string_view> names(commands_.size());
        std::ranges::transform(commands_, names.begin(), &AdminCommand::name);
        return fail("this daemon has no command '{}' (it has {})", request.words.front(),
                    fmt::join(names, ", "));
    }
    if (const size_t given = request.words.size() - 1;
        given < command->least_arguments || given > command->most_arguments) {
        return fail("'{}' takes {}", command->name,
                    command->arguments.empty() ? "no argument" : command->arguments);
    }
    return command->answer(request);
}

Result<uint64_t> read_argument(std::string_view what, std::string_view text, uint64_t least, uint64_t most) {
    const std::optional<uint64_t> value = parse_whole_number(text);
    if (!value || value < least || value > most) {
        return fail("{} must be a whole number from {} to {}, not '{}'", what, least, most, text);
    }
    return *value;
}

} // namespace lpl
