#include "scenery.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_FIXTURE_HALF_SIZE = 4096 * LPL_FIXED_ONE };

void lpl_clamp_position(const int64_t position_q16[3], int64_t out[3]) {
    const int64_t edge = (int64_t)LPL_TILE_MAX_COORDINATE * LPL_TILE_SIDE;
    for (int axis = 0; axis < 3; ++axis) {
        out[axis] = lpl_min(lpl_max(position_q16[axis], axis == 1 ? LPL_LEVEL_BOTTOM : -edge),
                            axis == 1 ? LPL_LEVEL_TOP : edge);
    }
}

static bool layers_meet(uint32_t a, uint32_t b) {
    return (a & b >> 16) != 0 && (b & a >> 16) != 0;
}

/* False if there is no memory. The box is then left out, and the server's correction makes up for it. */
static bool make_room(lpl_client_scenery* scenery) {
    lpl_fixtures* found = &scenery->found;
    if (found->count < scenery->capacity) {
        return true;
    }
    const uint32_t capacity =
        scenery->client->replicas.static_count + scenery->client->predictor.platforms.count;
    lpl_fixture* details = malloc(capacity * (sizeof *found->details + sizeof *found->solids));
    if (details == NULL) {
        return false;
    }
    lpl_solid* solids = (lpl_solid*)(details + capacity);
    memcpy(details, found->details, found->count * sizeof *details);
    memcpy(solids, found->solids, found->count * sizeof *solids);
    *found = (lpl_fixtures){solids, details, found->count};
    scenery->capacity = capacity;
    return true;
}

/* Lists the entity, whose centre is at `offset`, if it is a solid or a volume within `reach`. */
static void offer(lpl_client_scenery* scenery, uint32_t handle, const int64_t offset[3],
                  const int32_t reach[3], lpl_fixture fixture) {
    const lpl_replicas* replicas = &scenery->client->replicas;
    int32_t half_size[3];
    for (uint32_t axis = 0; axis < 3; ++axis) {
        half_size[axis] =
            (int32_t)lpl_min(lpl_max(lpl_replicas_value(replicas, handle, LPL_FIELD_HALF_SIZE + axis), 0),
                             MAX_FIXTURE_HALF_SIZE);
    }
    /* However it is rotated. Most boxes end here, before the divisions that make their shape. */
    const int64_t furthest = lpl_taxicab(half_size) + reach[0];
    if (offset[0] > furthest || offset[0] < -furthest) {
        return;
    }
    lpl_solid solid;
    int16_t rotation[4];
    lpl_replicas_exact_rotation(replicas, handle, rotation);
    lpl_make_box(&solid, half_size, rotation);
    int32_t centre[3];
    for (int axis = 0; axis < 3; ++axis) {
        if (offset[axis] > (int64_t)solid.max[axis] + reach[axis] ||
            offset[axis] < (int64_t)solid.min[axis] - reach[axis]) {
            return;
        }
        centre[axis] = (int32_t)offset[axis];
    }
    const uint64_t traits = (uint64_t)lpl_replicas_value(replicas, handle, LPL_FIELD_TRAITS);
    fixture.id = lpl_replicas_id(replicas, handle);
    fixture.volume = lpl_volume_of(traits);
    if (((traits & LPL_TRAIT_TRIGGER) == 0 || fixture.volume != 0) &&
        layers_meet(scenery->layers, (uint32_t)lpl_replicas_value(replicas, handle, LPL_FIELD_LAYERS)) &&
        make_room(scenery)) {
        lpl_move_box(&solid, centre);
        scenery->found.solids[scenery->found.count] = solid;
        scenery->found.details[scenery->found.count++] = fixture;
    }
}

static lpl_fixtures gather(void* context, const int64_t centre[3], const int32_t reach[3]) {
    lpl_client_scenery* scenery = context;
    const lpl_client* client = scenery->client;
    const lpl_replicas* replicas = &client->replicas;
    scenery->found.count = 0;
    int64_t offset[3];
    for (uint32_t index = 0; index < replicas->static_count; ++index) {
        lpl_replicas_position(replicas, replicas->list[index], offset);
        for (int axis = 0; axis < 3; ++axis) {
            offset[axis] = lpl_wrapping_subtract(offset[axis], centre[axis]);
        }
        offer(scenery, replicas->list[index], offset, reach, (lpl_fixture){0});
    }
    const lpl_platforms* platforms = &client->predictor.platforms;
    for (const lpl_platform* platform = platforms->all; platform != platforms->all + platforms->count;
         ++platform) {
        const uint32_t handle =
            platform->is_listed ? lpl_replicas_find(replicas, platform->id) : LPL_NO_HANDLE;
        if (handle == LPL_NO_HANDLE) {
            continue;
        }
        const lpl_platform_motion motion = lpl_platform_at(platform, scenery->tick, client->stats.tick_rate);
        lpl_fixture fixture = {.is_kinematic = true};
        int32_t swept_reach[3];
        for (int axis = 0; axis < 3; ++axis) {
            const int32_t travel = lpl_per_tick(motion.velocity_q16[axis], scenery->scenery.tick_length);
            offset[axis] = lpl_wrapping_subtract(motion.position_q16[axis], centre[axis] + travel);
            fixture.velocity[axis] = motion.velocity_q16[axis];
            swept_reach[axis] = lpl_saturate(reach[axis] + lpl_abs(travel));
        }
        offer(scenery, handle, offset, swept_reach, fixture);
    }
    return scenery->found;
}

void lpl_scenery_open(lpl_client_scenery* out, const lpl_client* client, uint64_t tick, uint32_t layers) {
    out->scenery = (lpl_scenery){.level = &client->tiles.level,
                                 .ground = client->tiles.summary.ground,
                                 .gravity = client->replicas.welcome->gravity,
                                 .tick_length = lpl_tick_length(client->stats.tick_rate),
                                 .gather = gather,
                                 .context = out};
    out->client = client;
    out->tick = tick;
    out->layers = layers;
    out->found = (lpl_fixtures){out->solids, out->details, 0};
    out->capacity = LPL_USUAL_FIXTURES;
}

void lpl_scenery_close(lpl_client_scenery* scenery) {
    if (scenery->found.details != scenery->details) {
        free(scenery->found.details);
    }
}
