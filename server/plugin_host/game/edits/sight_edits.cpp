#include "plugin_host/game/edits/sight_edits.hpp"

#include "core/check.hpp"
#include "world/sight.hpp"

namespace lpl {

const SightList* list_of(plugin_edit::SightRule rule) {
    using Rule = plugin_edit::SightRule;
    static constexpr SightList groups{column::groups, LPL_MAX_PLAYER_GROUPS,
                                      "a player is in at most 256 groups"};
    static constexpr SightList hidden_from_players{column::hidden_from_players, LPL_MAX_HIDDEN_FROM_PLAYERS,
                                                   "an entity is hidden from at most 1,024 players by id"};
    static constexpr SightList hidden_from_groups{column::hidden_from_groups, LPL_MAX_HIDDEN_FROM_GROUPS,
                                                  "an entity is hidden from at most 64 groups"};
    return rule == Rule::member_of            ? &groups
           : rule == Rule::hidden_from_player ? &hidden_from_players
           : rule == Rule::hidden_from_group  ? &hidden_from_groups
                                              : nullptr;
}

std::string_view sight_fault(const plugin_edit::SetSight& change) {
    using Rule = plugin_edit::SightRule;
    switch (change.rule) {
    case Rule::member_of:
    case Rule::hidden_from_group:
        return change.value != 0 ? "" : "0 is not a group";
    case Rule::hidden_from_player:
    case Rule::shown_only_to:
        return "";
    case Rule::view_distance:
    case Rule::view_radius:
        return change.value <= uint64_t{limits::max_view_distance} ? "" : "it must be from 0 to 4,096 m";
    case Rule::priority:
        return change.value >= uint64_t{limits::min_view_priority} &&
                       change.value <= uint64_t{limits::max_view_priority}
                   ? ""
                   : "it must be from 1/256 to 256";
    }
    return "there is no such rule";
}

bool set_sight(World& world, EntityRow entity, const plugin_edit::SetSight& change,
               Scratch<Overwritten>* undo) {
    using Rule = plugin_edit::SightRule;
    LPL_ASSERT(sight_fault(change).empty());
    if (const SightList* list = list_of(change.rule)) {
        const IdSet members(entity.blob(list->place));
        const bool adds = change.present != 0;
        if (members.contains(change.value) == adds) {
            return true;
        }
        if (members.size() + (adds ? 1 : 0) > IdSet::max_size) {
            return false;
        }
        write_built_in(world, entity, list->place, members.toggled(world.blobs(), change.value), undo);
    } else if (change.rule == Rule::shown_only_to) {
        write_built_in(world, entity, column::shown_only_to, change.value, undo);
    } else if (const auto number = static_cast<int32_t>(change.value); change.rule == Rule::priority) {
        // The usual priority has one form, so an entity that returns to it hashes as one that never left.
        write_built_in(world, entity, column::view_priority, number == LPL_FIXED_ONE ? 0 : number, undo);
    } else {
        write_built_in(world, entity,
                       change.rule == Rule::view_radius ? column::view_radius : column::view_distance, number,
                       undo);
    }
    return true;
}

bool share_component(World& world, const Component& component, EntityRow entity, uint64_t group,
                     Scratch<Overwritten>* undo) {
    LPL_ASSERT(component.group_column.has_value());
    if (entity.value(component.presence) == 0) {
        return false;
    }
    write_built_in(world, entity, *component.group_column, group, undo);
    return true;
}

} // namespace lpl
