#pragma once

// What the commands that change a body's rules and fields of movement do.

#include "plugin_host/game/command_buffer.hpp"

namespace lpl {

/// Both need the world to themselves, and a change that is in range. With `undo`, they note what they
/// overwrite. False for a static or kinematic body.
bool set_movement_rules(Simulation& simulation, EntityRow body, const plugin_edit::SetMovementRules& change,
                        Scratch<Overwritten>* undo);
bool set_movement_field(World& world, EntityRow body, const plugin_edit::SetMovementField& change,
                        Scratch<Overwritten>* undo);

} // namespace lpl
