#include "lpl/fields.h"
#include "prediction/predictor.h"
#include "proto/messages/packed_rotation.h"
#include "sized.h"
#include "state.h"

#include <math.h>

_Static_assert((int)LPL_ENTITY_STATIC == (int)LPL_TRAIT_STATIC &&
                   (int)LPL_ENTITY_KINEMATIC == (int)LPL_TRAIT_KINEMATIC &&
                   (int)LPL_ENTITY_TRIGGER == (int)LPL_TRAIT_TRIGGER &&
                   (int)LPL_ENTITY_AVATAR == (int)LPL_TRAIT_CHARACTER,
               "the public flags are the wire's");
_Static_assert((int)LPL_FIELD_TYPE_UNSIGNED == (int)LPL_WIRE_UNSIGNED &&
                   (int)LPL_FIELD_TYPE_SIGNED == (int)LPL_WIRE_SIGNED &&
                   (int)LPL_FIELD_TYPE_FIXED == (int)LPL_WIRE_FIXED &&
                   (int)LPL_FIELD_TYPE_ROTATION == (int)LPL_WIRE_ROTATION,
               "the public types are the wire's");

static const double q16 = 65536;
static const double world_edge_m = 16e6;

static bool describe(const lpl_client* client, uint32_t handle, lpl_entity* out) {
    if (handle == LPL_NO_HANDLE) {
        return false;
    }
    const lpl_replicas* replicas = &client->replicas;
    const lpl_replica* replica = &replicas->by_handle[handle];
    lpl_entity entity = lpl_entity_default();
    entity.id = replica->id;
    entity.health = (int32_t)lpl_replicas_value(replicas, handle, LPL_FIELD_HEALTH);
    entity.flags = (uint32_t)lpl_replicas_value(replicas, handle, LPL_FIELD_TRAITS) &
                   (LPL_ENTITY_STATIC | LPL_ENTITY_KINEMATIC | LPL_ENTITY_TRIGGER | LPL_ENTITY_AVATAR);
    entity.is_own_avatar = handle == lpl_replicas_avatar(replicas);
    lpl_replicas_position(replicas, handle, entity.position_q16);
    for (uint32_t i = 0; i < replicas->header.state_count; ++i) {
        if (replicas->header.states[i].handle == handle) {
            memcpy(entity.position_q16, replicas->header.states[i].position_q16, sizeof entity.position_q16);
        }
    }

    const double tick_rate = client->clock.tick_rate;
    lpl_pose pose;
    lpl_replicas_pose(replicas, handle, lpl_clock_view_tick(&client->clock),
                      client->def.max_extrapolation_ms * tick_rate / 1000, &pose);
    lpl_predictor_pose(client, entity.id, &pose);
    const bool is_static = (entity.flags & LPL_ENTITY_STATIC) != 0;
    for (uint32_t axis = 0; axis < 3; ++axis) {
        entity.position[axis] = is_static ? (double)entity.position_q16[axis] / q16 : pose.position[axis];
        entity.velocity[axis] = is_static ? 0 : (float)(pose.per_tick[axis] * tick_rate);
        entity.half_size[axis] =
            (float)((double)lpl_replicas_value(replicas, handle, LPL_FIELD_HALF_SIZE + axis) / q16);
    }
    memcpy(entity.rotation, pose.rotation, sizeof entity.rotation);
    return lpl_sized_copy(out, &entity, LPL_SIZE_THROUGH(lpl_entity, velocity));
}

size_t lpl_client_entity_count(const lpl_client* client) {
    return client->replicas.count;
}

bool lpl_client_entity(const lpl_client* client, size_t index, lpl_entity* entity) {
    return index < client->replicas.count && describe(client, client->replicas.list[index], entity);
}

bool lpl_client_find_entity(const lpl_client* client, uint64_t id, lpl_entity* entity) {
    return describe(client, lpl_replicas_find(&client->replicas, id), entity);
}

bool lpl_client_avatar(const lpl_client* client, lpl_entity* entity) {
    return describe(client, lpl_replicas_avatar(&client->replicas), entity);
}

bool lpl_client_is_spectator(const lpl_client* client) {
    return client->replicas.spectator;
}

lpl_result lpl_client_set_camera(lpl_client* client, const double position[3]) {
    if (position == NULL || !(fabs(position[0]) <= world_edge_m && fabs(position[1]) <= world_edge_m &&
                              fabs(position[2]) <= world_edge_m)) {
        return LPL_ERROR_ARGUMENT;
    }
    for (int axis = 0; axis < 3; ++axis) {
        client->camera_q16[axis] = (int64_t)(position[axis] * q16);
    }
    return LPL_OK;
}

static uint32_t field_count(const lpl_client* client) {
    return client->replicas.welcome != NULL ? client->replicas.welcome->field_count : 0;
}

bool lpl_client_field(const lpl_client* client, uint32_t handle, lpl_field* field) {
    if (handle >= field_count(client)) {
        return false;
    }
    const lpl_field_spec* spec = &client->replicas.welcome->fields[handle];
    const lpl_field whole = {sizeof whole, (lpl_field_type)spec->type, spec->name};
    return lpl_sized_copy(field, &whole, LPL_SIZE_THROUGH(lpl_field, name));
}

lpl_result lpl_client_find_field(const lpl_client* client, const char* name, uint32_t* handle) {
    if (name == NULL || handle == NULL) {
        return LPL_ERROR_ARGUMENT;
    }
    for (uint32_t field = 0; field < field_count(client); ++field) {
        if (strcmp(client->replicas.welcome->fields[field].name, name) == 0) {
            *handle = field;
            return LPL_OK;
        }
    }
    return LPL_ERROR_NOT_FOUND;
}

lpl_result lpl_client_read_field(const lpl_client* client, uint64_t entity_id, uint32_t handle,
                                 int64_t* value) {
    if (value == NULL) {
        return LPL_ERROR_ARGUMENT;
    }
    const uint32_t entity = lpl_replicas_find(&client->replicas, entity_id);
    if (entity == LPL_NO_HANDLE || handle >= field_count(client)) {
        return LPL_ERROR_NOT_FOUND;
    }
    *value = lpl_replicas_value(&client->replicas, entity, handle);
    return LPL_OK;
}

void lpl_unpack_rotation(int64_t value, float rotation[4]) {
    int32_t parts[4];
    lpl_rotation_unpack((uint32_t)value, parts);
    for (int i = 0; i < 4; ++i) {
        rotation[i] = (float)(parts[i] / q16);
    }
}
