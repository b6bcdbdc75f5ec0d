#include "prediction/predictor.h"
#include "sized.h"
#include "timeline/poses.h"

#include <math.h>

_Static_assert((int)LPL_ENTITY_STATIC == (int)LPL_TRAIT_STATIC &&
                   (int)LPL_ENTITY_KINEMATIC == (int)LPL_TRAIT_KINEMATIC &&
                   (int)LPL_ENTITY_TRIGGER == (int)LPL_TRAIT_TRIGGER &&
                   (int)LPL_ENTITY_AVATAR == (int)LPL_TRAIT_CHARACTER,
               "the public flags are the wire's");

static const double q16 = 65536;
static const double world_edge_m = 16e6;

static uint64_t own_avatar_id(const lpl_replicas* replicas) {
    return lpl_replicas_id(replicas, lpl_replicas_avatar(replicas));
}

static void read_newest_position(const lpl_replicas* replicas, const lpl_entity_source* source,
                                 const lpl_pose* drawn, int64_t position_q16[3]) {
    if (source->handle != LPL_NO_HANDLE) {
        lpl_replicas_position(replicas, source->handle, position_q16);
        for (uint32_t i = 0; i < replicas->header.state_count; ++i) {
            if (replicas->header.states[i].handle == source->handle) {
                memcpy(position_q16, replicas->header.states[i].position_q16, 3 * sizeof *position_q16);
            }
        }
    } else if (source->trail != NULL) {
        lpl_trail_position(source->trail, (uint64_t)source->shown->remains->last_tick, position_q16);
        lpl_refine_position(source->built_in, position_q16);
    } else {
        for (int axis = 0; axis < 3; ++axis) {
            position_q16[axis] =
                (int64_t)(fmin(fmax(drawn->position[axis], -world_edge_m), world_edge_m) * q16);
        }
    }
}

static bool describe(const lpl_client* client, const lpl_entity_source* source, lpl_entity* out) {
    const lpl_replicas* replicas = &client->replicas;
    lpl_entity entity = lpl_entity_default();
    entity.id = source->id;
    entity.health = (int32_t)lpl_source_value(replicas, source, LPL_FIELD_HEALTH);
    const uint32_t traits = (uint32_t)lpl_source_value(replicas, source, LPL_FIELD_TRAITS);
    entity.flags =
        traits & (LPL_ENTITY_STATIC | LPL_ENTITY_KINEMATIC | LPL_ENTITY_TRIGGER | LPL_ENTITY_AVATAR);
    const uint8_t volume = lpl_volume_of(traits);
    entity.flags |= volume == LPL_LADDER ? LPL_ENTITY_LADDER : volume == LPL_WATER ? LPL_ENTITY_WATER : 0U;
    entity.flags |= source->trail == NULL ? LPL_ENTITY_PROVISIONAL : 0;
    entity.is_own_avatar = entity.id == own_avatar_id(replicas);

    const double tick_rate = client->clock.tick_rate;
    lpl_pose pose;
    if (source->shown != NULL) {
        lpl_drawn_pose(client, source->shown, &pose);
    } else {
        lpl_replicas_pose(replicas, source->handle, client->stats.view_tick,
                          client->def.max_extrapolation_ms * tick_rate / 1000, &pose);
        lpl_predictor_pose(client, entity.id, &pose);
    }
    read_newest_position(replicas, source, &pose, entity.position_q16);
    const bool is_static = (entity.flags & LPL_ENTITY_STATIC) != 0;
    for (uint32_t axis = 0; axis < 3; ++axis) {
        entity.position[axis] = is_static && source->shown == NULL ? (double)entity.position_q16[axis] / q16
                                                                   : pose.position[axis];
        entity.velocity[axis] = is_static ? 0 : (float)(pose.per_tick[axis] * tick_rate);
        entity.half_size[axis] =
            (float)((double)lpl_source_value(replicas, source, LPL_FIELD_HALF_SIZE + axis) / q16);
    }
    lpl_predictor_half_height(client, entity.id, &entity.half_size[1]);
    memcpy(entity.rotation, pose.rotation, sizeof entity.rotation);
    return lpl_sized_copy(out, &entity, LPL_SIZE_THROUGH(lpl_entity, velocity));
}

size_t lpl_client_entity_count(const lpl_client* client) {
    return lpl_replicas_count_in_view(&client->replicas);
}

bool lpl_client_entity(const lpl_client* client, size_t index, lpl_entity* entity) {
    if (index >= lpl_replicas_count_in_view(&client->replicas)) {
        return false;
    }
    const lpl_entity_source source = lpl_replicas_source_at(&client->replicas, index);
    return describe(client, &source, entity);
}

bool lpl_client_find_entity(const lpl_client* client, uint64_t id, lpl_entity* entity) {
    lpl_entity_source source;
    return lpl_replicas_source_of(&client->replicas, id, &source) && describe(client, &source, entity);
}

bool lpl_client_avatar(const lpl_client* client, lpl_entity* entity) {
    return lpl_client_find_entity(client, own_avatar_id(&client->replicas), entity);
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
