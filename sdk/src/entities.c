#include "prediction/predictor.h"
#include "sized.h"
#include "state.h"

#include <math.h>

_Static_assert((int)LPL_ENTITY_STATIC == (int)LPL_TRAIT_STATIC &&
                   (int)LPL_ENTITY_KINEMATIC == (int)LPL_TRAIT_KINEMATIC &&
                   (int)LPL_ENTITY_TRIGGER == (int)LPL_TRAIT_TRIGGER &&
                   (int)LPL_ENTITY_AVATAR == (int)LPL_TRAIT_CHARACTER,
               "the public flags are the wire's");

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
    const uint8_t volume = lpl_volume_of((uint64_t)lpl_replicas_value(replicas, handle, LPL_FIELD_TRAITS));
    entity.flags |= volume == LPL_LADDER ? LPL_ENTITY_LADDER : volume == LPL_WATER ? LPL_ENTITY_WATER : 0U;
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
    lpl_predictor_half_height(client, entity.id, &entity.half_size[1]);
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
