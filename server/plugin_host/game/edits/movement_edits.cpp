#include "plugin_host/game/edits/movement_edits.hpp"

#include "core/check.hpp"
#include "sim/simulation.hpp"
#include "world/movement.hpp"

namespace lpl {

bool set_movement_rules(Simulation& simulation, EntityRow body, const plugin_edit::SetMovementRules& change,
                        Scratch<Overwritten>* undo) {
    LPL_ASSERT(lpl_rules_fault(&change.rules) == nullptr);
    if ((body[column::traits] & trait::fixture) != 0) {
        return false;
    }
    World& world = simulation.world();
    write_built_in(world, body, column::movement_rules,
                   intern_rules(world.blobs(), change.rules, simulation.settings().avatar.rules), undo);
    return true;
}

bool set_movement_field(World& world, EntityRow body, const plugin_edit::SetMovementField& change,
                        Scratch<Overwritten>* undo) {
    if ((body[column::traits] & trait::fixture) != 0) {
        return false;
    }
    write_built_in(world, body, column::movement_fields[change.index], change.value, undo);
    return true;
}

} // namespace lpl
