#pragma once

#include "replication/settings.hpp"
#include "session/settings.hpp"
#include "tick/rollback_settings.hpp"

namespace lpl {

struct ServerSettings {
    /// How often the caller runs Server::tick(). It must be the simulation's rate.
    uint32_t tick_rate = 60;
    SessionSettings session;
    ReplicationSettings replication;
    RollbackSettings rollback;
};

} // namespace lpl
