// The host's functions that read and change how bodies move.

#include "plugin_host/game/api/command_api.hpp"
#include "plugin_host/game/edits/movement_edits.hpp"
#include "sdk/src/prediction/game_movement.h"
#include "world/hash.hpp"
#include "world/movement.hpp"

namespace lpl {
namespace {

// Tells these writes from all others, in the check for determinism.
constexpr uint64_t rules_write_tag = uint64_t{1} << 50;
constexpr uint64_t movement_field_write_tag = uint64_t{1} << 51;

constexpr std::string_view not_dynamic = "the body is static or kinematic";
constexpr std::string_view no_size = "its struct is null, or its size is not set";

bool is_fixture(lpl_actor me, uint64_t id) {
    const EntityView entity = me.call->world.find(EntityId{id});
    return entity && (entity[column::traits] & trait::fixture) != 0;
}

const lpl_character_rules& usual_rules(lpl_actor me) {
    return me.call->pass.simulation.settings().avatar.rules;
}

template <class T, class Read>
lpl_result fill_movement(lpl_actor me, std::string_view function, uint64_t id, T* target, Read read) {
    const EntityView body = me.call->world.find(EntityId{id});
    if (!write_sized(target, body ? read(body) : T{})) {
        return me.call->refuse(LPL_ERROR_ARGUMENT, function, no_size);
    }
    return !body ? LPL_ERROR_NOT_FOUND : is_fixture(me, id) ? LPL_ERROR_ACCESS : LPL_OK;
}

lpl_movement_info movement_info_of(const World& world, EntityView body) {
    const bool is_avatar = (body[column::traits] & trait::character) != 0;
    const EntityView partner = control_partner_of(world, body);
    const lpl_character_state state = movement_state_of(body);
    lpl_movement_info info = lpl_movement_info_default();
    info.flags = lpl_movement_flags(&state, (body[column::motion] & motion::supported) != 0);
    info.entity = static_cast<uint64_t>(body[column::id]);
    info.ride = is_avatar || partner ? state.ride : 0;
    (is_avatar ? info.controlled : info.controller) =
        partner ? static_cast<uint64_t>(partner[column::id]) : 0;
    std::ranges::copy(state.fields, info.fields);
    return info;
}

lpl_result change_rules(lpl_actor me, uint64_t id, const lpl_movement_rules* given) {
    constexpr std::string_view function = "set_movement_rules";
    const lpl_call& call = *me.call;
    plugin_edit::SetMovementRules change{usual_rules(me)};
    if (given != nullptr) {
        const auto rules = read_sized(given);
        if (!rules) {
            return call.refuse(LPL_ERROR_ARGUMENT, function, no_size);
        }
        change.rules = lpl_private_rules(&*rules);
    }
    if (const char* fault = lpl_rules_fault(&change.rules)) {
        return call.refuse(LPL_ERROR_ARGUMENT, function, fault);
    }
    if (is_fixture(me, id)) {
        return call.refuse(LPL_ERROR_ACCESS, function, not_dynamic);
    }
    const uint64_t digest = hash_text({reinterpret_cast<const char*>(&change), sizeof change});
    if (const EntityRow body = writable_now(me, id, rules_write_tag, digest)) {
        set_movement_rules(call.pass.simulation, body, change, call.pass.undo);
        return pass_on(me, body, change);
    }
    return command(me, id, change);
}

lpl_result change_movement_field(lpl_actor me, uint64_t id, uint32_t index, int32_t value) {
    constexpr std::string_view function = "set_movement_field";
    const lpl_call& call = *me.call;
    if (index >= LPL_MOVEMENT_FIELDS) {
        return call.refuse(LPL_ERROR_ARGUMENT, function, "its index must be from 0 to 7");
    }
    if (is_fixture(me, id)) {
        return call.refuse(LPL_ERROR_ACCESS, function, not_dynamic);
    }
    const plugin_edit::SetMovementField change{index, value};
    if (const EntityRow body =
            writable_now(me, id, movement_field_write_tag | index, static_cast<uint32_t>(value))) {
        set_movement_field(call.world, body, change, call.pass.undo);
        return pass_on(me, body, change);
    }
    return command(me, id, change);
}

lpl_result knock_back(lpl_actor me, uint64_t id, lpl_vec velocity, uint32_t ticks) {
    if (ticks > LPL_MOST_KNOCK_BACK_TICKS ||
        !lpl_is_within(velocity, -limits::max_speed, limits::max_speed)) {
        return me.call->refuse(LPL_ERROR_ARGUMENT, "knock_back",
                               "it takes at most 1,000 m/s on each axis, and at most 65,535 ticks");
    }
    return command_unless(me, trait::fixture, id, edit::KnockBack{from_abi(velocity), ticks});
}

lpl_result control(lpl_actor me, uint64_t player, uint64_t id) {
    const lpl_call& call = *me.call;
    const EntityId avatar = call.pass.simulation.players().avatar_of(PlayerId{player});
    if (avatar == EntityId::none || (id != 0 && !call.knows(EntityId{id}))) {
        return LPL_ERROR_NOT_FOUND;
    }
    if (const EntityView body = call.world.find(EntityId{id});
        body && (body[column::traits] & (trait::fixture | trait::character)) != 0) {
        return call.refuse(LPL_ERROR_ACCESS, "control", "the body is static, kinematic or an avatar");
    }
    // Control needs both commands, so it does not begin if only the first finds room.
    const lpl_result result = id != 0 ? command(me, id, edit::SetControlPartner{avatar}) : LPL_OK;
    return result != LPL_OK
               ? result
               : command(me, static_cast<uint64_t>(avatar), edit::SetControlPartner{EntityId{id}});
}

} // namespace

void add_movement_functions(lpl_host& host) {
    host.movement_rules = [](lpl_actor me, uint64_t id, lpl_movement_rules* target) {
        return fill_movement(me, "movement_rules", id, target, [&](EntityView body) {
            const lpl_character_rules rules = movement_rules_of(body, usual_rules(me));
            return lpl_public_rules(&rules);
        });
    };
    host.movement = [](lpl_actor me, uint64_t id, lpl_movement_info* target) {
        return fill_movement(me, "movement", id, target,
                             [&](EntityView body) { return movement_info_of(me.call->world, body); });
    };
    host.set_movement_rules = change_rules;
    host.set_movement_field = change_movement_field;
    host.knock_back = knock_back;
    host.control = control;
}

} // namespace lpl
