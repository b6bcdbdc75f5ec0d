#pragma once

// What the commands that decide who sees what do to an entity.

#include "plugin_host/game/command_buffer.hpp"

namespace lpl {

/// A rule whose value is a set of players or of groups.
struct SightList {
    Column<uint64_t> place;
    /// A call that would add to a list of this size is refused. Commands that are already queued still apply,
    /// up to IdSet::max_size, since to drop one would show what a game has hidden.
    size_t limit;
    /// Says so to the plugin.
    std::string_view when_full;
};

/// Null if the rule's value is a number.
[[nodiscard]] const SightList* list_of(plugin_edit::SightRule rule);

/// Why no entity can take the change. Empty if one can.
[[nodiscard]] std::string_view sight_fault(const plugin_edit::SetSight& change);

/// Both need the world to themselves. With `undo`, they note what they overwrite. This one takes a change
/// with no fault, and gives false if a list has no room for it.
bool set_sight(World& world, EntityRow entity, const plugin_edit::SetSight& change,
               Scratch<Overwritten>* undo);
/// The component must have a group column. False if the entity lacks the component.
bool share_component(World& world, const Component& component, EntityRow entity, uint64_t group,
                     Scratch<Overwritten>* undo);

} // namespace lpl
