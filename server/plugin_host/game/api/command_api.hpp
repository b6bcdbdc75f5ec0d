#pragma once

// What the host's functions share, to give a command or to act at once.

#include "plugin_host/game/call.hpp"

namespace lpl {

/// Queues the request for an entity that exists, or that this call has spawned.
lpl_result command(lpl_actor me, uint64_t target, const Request& request);

/// Declines the command for a body with any of these traits. A blast pushes whatever is near, so that is no
/// mistake of the plugin's.
lpl_result command_unless(lpl_actor me, uint32_t traits, uint64_t target, const Request& request);

/// The row, if this is a handler's call and the entity has one. A handler has the world to itself. `what` and
/// `value` describe the write, for the check for determinism.
EntityRow writable_now(lpl_actor me, uint64_t id, uint64_t what, uint64_t value);

/// What has been written to a ghost must reach its owner too.
lpl_result pass_on(lpl_actor me, EntityRow entity, const Request& request);

} // namespace lpl
