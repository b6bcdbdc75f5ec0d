// The host's functions that decide who sees what.

#include "plugin_host/game/api/command_api.hpp"
#include "plugin_host/game/edits/sight_edits.hpp"
#include "world/sight.hpp"

namespace lpl {
namespace {

using plugin_edit::SightRule;

static_assert(LPL_REVEAL_NAMES == reveal::names && LPL_REVEAL_PARENTS == reveal::parents &&
              LPL_REVEAL_PLAYERS == reveal::players);
static_assert(metres(LPL_MAX_VIEW_METRES) == limits::max_view_distance);

constexpr std::string_view provisional_group = "a provisional id cannot name a group or a player";

// Tells these writes from those to fields and components, in the check for determinism.
constexpr uint64_t sight_write_tag = uint64_t{1} << 48;
constexpr uint64_t share_write_tag = uint64_t{1} << 49;

/// How long the list would be with the change. A system is answered from the state in which its phase began.
size_t list_size_with(lpl_actor me, EntityId id, const SightList& list, const plugin_edit::SetSight& change) {
    if (const EntityView entity = me.call->world.find(id)) {
        const IdSet members(entity.blob(list.place));
        return members.contains(change.value) ? 0 : members.size() + 1;
    }
    // The entity is yet to be spawned, so its list is what this call has queued.
    return me.call->batch == nullptr ? me.call->pass.command_buffer.admission().note_hiding(
                                           id, change.rule == SightRule::hidden_from_group)
                                     : 1;
}

lpl_result change_sight(lpl_actor me, std::string_view function, uint64_t id,
                        const plugin_edit::SetSight& change) {
    const lpl_call& call = *me.call;
    if (const std::string_view fault =
            call.has_spawned(change.value) ? provisional_group : sight_fault(change);
        !fault.empty()) {
        return call.refuse(LPL_ERROR_ARGUMENT, function, fault);
    }
    if (!call.knows(EntityId{id})) {
        return LPL_ERROR_NOT_FOUND;
    }
    if (const SightList* list = list_of(change.rule);
        list != nullptr && change.present != 0 &&
        list_size_with(me, EntityId{id}, *list, change) > list->limit) {
        return call.refuse(LPL_ERROR_FULL, function, list->when_full);
    }
    const uint64_t what = sight_write_tag | uint64_t{std::to_underlying(change.rule)} << 1 | change.present;
    if (const EntityRow entity = writable_now(me, id, what, change.value)) {
        return set_sight(call.world, entity, change, call.pass.undo) ? pass_on(me, entity, change)
                                                                     : LPL_ERROR_FULL;
    }
    return command(me, id, change);
}

/// A player's rules are kept on the avatar, and so last while the player is offline. 0 if the player is not
/// in.
uint64_t avatar_id_of(lpl_actor me, uint64_t player) {
    return static_cast<uint64_t>(me.call->pass.simulation.players().avatar_of(PlayerId{player}));
}

/// A negative number becomes one that no rule takes.
plugin_edit::SetSight number_rule(SightRule rule, lpl_fixed number) {
    return {rule, 1, static_cast<uint32_t>(number)};
}

lpl_result share_with_group(lpl_actor me, uint64_t id, lpl_component_id handle, uint64_t group) {
    const lpl_call& call = *me.call;
    const Component* component = call.declarations[handle];
    if (component == nullptr || call.has_spawned(group)) {
        return call.refuse(LPL_ERROR_ARGUMENT, "share",
                           component == nullptr ? bad_handle : provisional_group);
    }
    if (!component->group_column) {
        return call.refuse(LPL_ERROR_ACCESS, "share", "nothing is LPL_GROUP_ONLY in the component ",
                           component->name);
    }
    const plugin_edit::Share change{handle, 0, group};
    if (const EntityRow entity = writable_now(me, id, share_write_tag | handle.index, group)) {
        return share_component(call.world, *component, entity, group, call.pass.undo)
                   ? pass_on(me, entity, change)
                   : LPL_ERROR_NOT_FOUND;
    }
    return command(me, id, change);
}

} // namespace

void add_sight_functions(lpl_host& host) {
    host.join_group = [](lpl_actor me, uint64_t player, uint64_t group) {
        return change_sight(me, "join_group", avatar_id_of(me, player), {SightRule::member_of, 1, group});
    };
    host.leave_group = [](lpl_actor me, uint64_t player, uint64_t group) {
        return change_sight(me, "leave_group", avatar_id_of(me, player), {SightRule::member_of, 0, group});
    };
    host.in_group = [](lpl_actor me, uint64_t player, uint64_t group) {
        const EntityView avatar = me.call->world.find(EntityId{avatar_id_of(me, player)});
        return avatar && IdSet(avatar.blob(column::groups)).contains(group);
    };
    host.share = share_with_group;
    host.hide_from_player = [](lpl_actor me, uint64_t id, uint64_t player, bool hidden) {
        return change_sight(me, "hide_from_player", id,
                            {SightRule::hidden_from_player, hidden ? 1U : 0U, player});
    };
    host.hide_from_group = [](lpl_actor me, uint64_t id, uint64_t group, bool hidden) {
        return change_sight(me, "hide_from_group", id,
                            {SightRule::hidden_from_group, hidden ? 1U : 0U, group});
    };
    host.show_only_to = [](lpl_actor me, uint64_t id, uint64_t group) {
        return change_sight(me, "show_only_to", id, {SightRule::shown_only_to, 1, group});
    };
    host.set_view_distance = [](lpl_actor me, uint64_t id, lpl_fixed distance) {
        return change_sight(me, "set_view_distance", id, number_rule(SightRule::view_distance, distance));
    };
    host.set_priority = [](lpl_actor me, uint64_t id, lpl_fixed priority) {
        return change_sight(me, "set_priority", id, number_rule(SightRule::priority, priority));
    };
    host.set_view_radius = [](lpl_actor me, uint64_t player, lpl_fixed radius) {
        return change_sight(me, "set_view_radius", avatar_id_of(me, player),
                            number_rule(SightRule::view_radius, radius));
    };
}

} // namespace lpl
