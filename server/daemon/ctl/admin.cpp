#include "daemon/ctl/admin.hpp"

#include "core/check.hpp"
#include "core/parsing/spelling.hpp"

#include <fmt/format.h>

namespace lpl {
namespace {

// A client prints the help without asking a daemon, so the commands of every WorldSource are named here.
constexpr Admin::Declaration world_source_commands[] = {
    {"save", "", "Make a checkpoint, and wait until it is stored"},
    {"mesh", "", "On a mesh, show which node owns what"},
    {"speed", "FACTOR", "In a replay, play faster or slower"},
    {"seek", "TICK", "In a replay, go to a tick"},
};

} // namespace

std::vector<Admin::Declaration> Admin::declarations() {
    std::vector<Declaration> all;
    for (const std::span<const Declaration> subject :
         {loop_commands(), player_commands(), entity_commands(), saved_player_commands(),
          std::span<const Declaration>(world_source_commands)}) {
        std::ranges::copy(subject, std::back_inserter(all));
    }
    return all;
}

Admin::Admin(const Parts& parts) : parts_(parts) {
    const std::vector<Declaration> declared = declarations();
    for (const Declaration& command : declared) {
        LPL_CHECK(std::ranges::count(declared, command.name, &Declaration::name) == 1);
        if (command.answer != nullptr) {
            commands_.push_back({command.name, command.arguments, command.least_arguments,
                                 command.most_arguments, std::bind_front(command.answer, std::cref(parts_))});
        }
    }
    for (AdminCommand& command : parts_.source.commands()) {
        const auto declaration = std::ranges::find(declared, command.name, &Declaration::name);
        LPL_CHECK(declaration != declared.end() && declaration->answer == nullptr);
        commands_.push_back(std::move(command));
    }
}

AdminAnswer Admin::answer(AdminRequest& request) const {
    LPL_ASSERT(!request.words.empty());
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
