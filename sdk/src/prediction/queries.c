/* What a game can ask of the predicted movement and of the scenery. */
#include "../sized.h"
#include "game_movement.h"
#include "movement.h"
#include "scenery.h"

enum { LONGEST = 1000 * LPL_FIXED_ONE };

bool lpl_client_movement(const lpl_client* client, lpl_movement_info* info) {
    const lpl_replicas* replicas = &client->replicas;
    const uint32_t handle = lpl_movement_steered(client);
    if (handle == LPL_NO_HANDLE) {
        return false;
    }
    const lpl_predicted_movement now = lpl_movement_at(client, client->predictor.predicted_tick);
    lpl_movement_info result = lpl_movement_info_default();
    result.flags = lpl_movement_flags(&now.state, now.grounded);
    result.entity = lpl_replicas_id(replicas, handle);
    result.ride = now.state.ride;
    result.controller =
        replicas->header.movement.steered != 0 ? lpl_replicas_id(replicas, lpl_replicas_avatar(replicas)) : 0;
    memcpy(result.fields, now.state.fields, sizeof result.fields);
    return lpl_sized_copy(info, &result, LPL_SIZE_THROUGH(lpl_movement_info, fields));
}

bool lpl_client_movement_rules(const lpl_client* client, lpl_movement_rules* rules) {
    if (lpl_movement_steered(client) == LPL_NO_HANDLE) {
        return false;
    }
    lpl_character_rules known;
    lpl_movement_known(client, &known);
    const lpl_movement_rules result = lpl_public_rules(&known);
    return lpl_sized_copy(rules, &result, LPL_SIZE_THROUGH(lpl_movement_rules, concentration_effect));
}

/* False, with nothing to close, if the query cannot be made. */
static bool open_for_query(lpl_client_scenery* scenery, const lpl_client* client, lpl_point from,
                           lpl_vec half_size, lpl_vec way, uint16_t layers) {
    const int64_t place[3] = {from.x, from.y, from.z};
    int64_t in_world[3];
    lpl_clamp_position(place, in_world);
    if (client->replicas.welcome == NULL || memcmp(place, in_world, sizeof place) != 0 ||
        !lpl_is_within(half_size, 0, LONGEST) || !lpl_is_within(way, -LONGEST, LONGEST)) {
        return false;
    }
    lpl_scenery_open(scenery, client, client->predictor.predicted_tick, (uint32_t)layers << 16 | UINT16_MAX);
    return true;
}

bool lpl_client_sweep(const lpl_client* client, lpl_point from, lpl_vec half_size, lpl_vec way,
                      uint16_t layers, lpl_movement_hit* hit) {
    lpl_client_scenery scenery;
    if (!open_for_query(&scenery, client, from, half_size, way, layers)) {
        return false;
    }
    const bool hits = lpl_public_cast(&scenery.scenery, from, half_size, way, hit);
    lpl_scenery_close(&scenery);
    return hits;
}

bool lpl_client_ray(const lpl_client* client, lpl_point from, lpl_vec way, uint16_t layers,
                    lpl_movement_hit* hit) {
    return lpl_client_sweep(client, from, (lpl_vec){0, 0, 0}, way, layers, hit);
}

uint32_t lpl_client_volumes(const lpl_client* client, lpl_point centre, lpl_vec half_size, uint16_t layers) {
    lpl_client_scenery scenery;
    if (!open_for_query(&scenery, client, centre, half_size, (lpl_vec){0, 0, 0}, layers)) {
        return 0;
    }
    const uint32_t volumes = lpl_public_volumes(&scenery.scenery, centre, half_size);
    lpl_scenery_close(&scenery);
    return volumes;
}
