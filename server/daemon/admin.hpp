#pragma once

#include "daemon/world_source.hpp"
#include "tick/server.hpp"

namespace lpl {

class Bans;
class Reloader;
class Simulation;
class TickLoop;

/// Answers `lplserverd ctl`.
class Admin {
public:
    /// All must outlive it.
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

    explicit Admin(const Parts& parts);
    Admin(const Admin&) = delete;
    Admin& operator=(const Admin&) = delete;

    [[nodiscard]] AdminAnswer answer(AdminRequest& request) const;

private:
    Parts parts_;
    AdminCommands commands_;
};

// Each file admin_*.cpp has those on one subject. They keep `parts`.
[[nodiscard]] AdminCommands loop_commands(const Admin::Parts& parts);
[[nodiscard]] AdminCommands player_commands(const Admin::Parts& parts);
[[nodiscard]] AdminCommands entity_commands(const Admin::Parts& parts);
[[nodiscard]] AdminCommands saved_player_commands(const Admin::Parts& parts);

/// The next tick's frame, if an operator can add an edit to it.
[[nodiscard]] Result<Frame*> open_frame(const Admin::Parts& parts);

/// An argument that is a whole number. An error starts with `what`.
[[nodiscard]] Result<uint64_t> read_argument(std::string_view what, std::string_view text, uint64_t least = 0,
                                             uint64_t most = UINT64_MAX);

} // namespace lpl
