#pragma once

#include "daemon/run/sources/world_source.hpp"
#include "tick/server.hpp"

namespace lpl {

class Bans;
class Reloader;
class Simulation;
class TickLoop;

/// Answers `lplserverd ctl`.
class Admin {
public:
    /// What the commands work on. Each must outlive the Admin.
    struct Parts {
        const Clock& clock;
        Log& log;
        TickLoop& loop;
        Server& server;
        Simulation& simulation;
        WorldSource& source;
        Bans& bans;
        Reloader& reloader;
    };

    /// The one declaration of a `ctl` command. The dispatch, the check of the arguments and `ctl --help` all
    /// work from it.
    struct Declaration {
        std::string_view name;
        /// As in a usage line.
        std::string_view arguments;
        std::string_view help;
        size_t least_arguments = 0;
        size_t most_arguments = 0;
        /// Runs on the tick's thread, between ticks, so it must not wait. It is null for a command that only
        /// some kinds of world have, which WorldSource::commands() supplies.
        AdminAnswer (*answer)(const Parts& parts, AdminRequest& request) = nullptr;
    };

    /// Every command that any daemon has, in the order of the help.
    [[nodiscard]] static std::vector<Declaration> declarations();

    explicit Admin(const Parts& parts);
    Admin(const Admin&) = delete;
    Admin& operator=(const Admin&) = delete;

    [[nodiscard]] AdminAnswer answer(AdminRequest& request) const;

private:
    Parts parts_;
    AdminCommands commands_;
};

// entities.cpp, loop.cpp, players.cpp and saved_players.cpp each declare the commands on one subject.
[[nodiscard]] std::span<const Admin::Declaration> loop_commands();
[[nodiscard]] std::span<const Admin::Declaration> player_commands();
[[nodiscard]] std::span<const Admin::Declaration> entity_commands();
[[nodiscard]] std::span<const Admin::Declaration> saved_player_commands();

/// The next tick's frame, if an operator can add an edit to it.
[[nodiscard]] Result<Frame*> open_frame(const Admin::Parts& parts);

/// An argument that is a whole number. An error starts with `what`.
[[nodiscard]] Result<uint64_t> read_argument(std::string_view what, std::string_view text, uint64_t least = 0,
                                             uint64_t most = UINT64_MAX);

} // namespace lpl
