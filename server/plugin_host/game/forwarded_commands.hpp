#pragma once

// The commands that a node of a mesh cannot carry out alone. Every node gets them between two ticks, in the
// same order, and applies them to whatever copy of the target it has.

#include "plugin_host/game/command_buffer.hpp"

namespace lpl {

/// Forwards the command if it is for a ghost or for world-wide state, and says whether it was.
[[nodiscard]] bool forward_command(Simulation& simulation, SystemId self, EntityId target,
                                   const Request& request);

/// Carries out one node's forwarded commands, and flushes the world.
void apply_forwarded_commands(Simulation& simulation, const Declarations& declarations, ByteReader& in);

} // namespace lpl
