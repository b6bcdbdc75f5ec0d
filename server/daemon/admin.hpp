#pragma once

#include "daemon/world_source.hpp"

namespace lpl {

class TickLoop;

/// Answers `lplserverd ctl`.
class Admin {
public:
    /// Both must outlive it.
    Admin(TickLoop& loop, WorldSource& source);

    [[nodiscard]] AdminAnswer answer(AdminRequest& request) const;

private:
    std::vector<WorldSource::Command> commands_;
};

} // namespace lpl
