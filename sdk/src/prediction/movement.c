/* The default prediction: the server's character controller, on the client's copy of the level and of the
 * static boxes. */
#include "movement.h"

#include "../state.h"
#include "proto/fixed.h"

#include <string.h>

/* The server's bounds, to which whatever came from outside is cut, so that no sum overflows. */
enum {
    MAX_SPEED = 1000 * LPL_FIXED_ONE,
    MAX_HALF_SIZE = 512 * LPL_FIXED_ONE,
    MAX_FIXTURE_HALF_SIZE = 4096 * LPL_FIXED_ONE
};
static const int64_t world_edge = (int64_t)LPL_TILE_MAX_COORDINATE * LPL_TILE_SIDE;

/* Boxes within one tick's swept bounds. Any more are ignored, and the server's correction makes up for them.
 */
enum { MAX_SOLIDS = 128 };

static int32_t clamp(int64_t value, int32_t low, int32_t high) {
    return value < low ? low : value > high ? high : (int32_t)value;
}

static bool layers_meet(uint32_t a, uint32_t b) {
    return (a & b >> 16) != 0 && (b & a >> 16) != 0;
}

static void clamp_motion(const int64_t position[3], const int32_t velocity[3], lpl_character* out) {
    for (int axis = 0; axis < 3; ++axis) {
        out->position[axis] = axis == 1 ? clamp(position[axis], LPL_LEVEL_BOTTOM, LPL_LEVEL_TOP)
                                        : lpl_min(lpl_max(position[axis], -world_edge), world_edge);
        out->velocity[axis] = clamp(velocity[axis], -MAX_SPEED, MAX_SPEED);
    }
}

/* False if the box is further than `range` from the body. */
static bool read_solid(const lpl_replicas* replicas, uint32_t handle, const lpl_body* body,
                       const int32_t range[3], lpl_solid* solid) {
    int64_t offset[3];
    int32_t half_size[3];
    lpl_replicas_position(replicas, handle, offset);
    for (uint32_t axis = 0; axis < 3; ++axis) {
        offset[axis] = lpl_wrapping_subtract(offset[axis], body->position_q16[axis]);
        half_size[axis] =
            clamp(lpl_replicas_value(replicas, handle, LPL_FIELD_HALF_SIZE + axis), 0, MAX_FIXTURE_HALF_SIZE);
    }
    /* However it is rotated. Most boxes end here, before the divisions that make their shape. */
    const int64_t furthest = lpl_taxicab(half_size) + range[0];
    if (offset[0] > furthest || offset[0] < -furthest) {
        return false;
    }
    int16_t rotation[4];
    lpl_replicas_exact_rotation(replicas, handle, rotation);
    lpl_make_box(solid, half_size, rotation);
    int32_t centre[3];
    for (int axis = 0; axis < 3; ++axis) {
        if (offset[axis] > solid->max[axis] + range[axis] || offset[axis] < solid->min[axis] - range[axis]) {
            return false;
        }
        centre[axis] = (int32_t)offset[axis];
    }
    lpl_move_box(solid, centre);
    return true;
}

static size_t find_solids(const lpl_replicas* replicas, uint32_t layers, const lpl_body* body,
                          const int32_t range[3], lpl_solid solids[MAX_SOLIDS]) {
    size_t count = 0;
    for (uint32_t index = 0; index < replicas->static_count && count < MAX_SOLIDS; ++index) {
        const uint32_t handle = replicas->list[index];
        count += read_solid(replicas, handle, body, range, &solids[count]) &&
                 (lpl_replicas_value(replicas, handle, LPL_FIELD_TRAITS) & LPL_TRAIT_TRIGGER) == 0 &&
                 layers_meet(layers, (uint32_t)lpl_replicas_value(replicas, handle, LPL_FIELD_LAYERS));
    }
    return count;
}

/* Gives the body's handle, or LPL_NO_HANDLE if it is not in view. */
static uint32_t read_character(const lpl_client* client, const lpl_body* body, lpl_character_rules* rules,
                               lpl_character* character) {
    const lpl_replicas* replicas = &client->replicas;
    const uint32_t handle = lpl_replicas_find(replicas, body->id);
    if (handle == LPL_NO_HANDLE) {
        return handle;
    }
    *rules = replicas->welcome->rules;
    rules->tick_length = lpl_tick_length(client->stats.tick_rate);
    for (uint32_t axis = 0; axis < 3; ++axis) {
        rules->half_size[axis] =
            clamp(lpl_replicas_value(replicas, handle, LPL_FIELD_HALF_SIZE + axis), 0, MAX_HALF_SIZE);
    }
    *character = (lpl_character){.on_body = body->on_body};
    clamp_motion(body->position_q16, body->velocity_q16, character);
    return handle;
}

bool lpl_movement_has_level(const lpl_client* client, const lpl_body* body) {
    lpl_character_rules rules;
    lpl_character character;
    if (lpl_tile_store_is_complete(&client->tiles) ||
        read_character(client, body, &rules, &character) == LPL_NO_HANDLE) {
        return true;
    }
    const int32_t half_width = (int32_t)lpl_max(rules.half_size[0], rules.half_size[2]);
    return lpl_tile_store_covers(&client->tiles, character.position,
                                 half_width + lpl_character_range(&rules, &character));
}

bool lpl_movement_viewer(const lpl_client* client, int64_t position_q16[3], int32_t velocity_q16[3]) {
    const lpl_replicas* replicas = &client->replicas;
    const lpl_exact_state* avatar = &replicas->header.states[0];
    const int32_t still[3] = {0};
    lpl_character viewer;
    clamp_motion(replicas->spectator ? client->camera_q16 : avatar->position_q16,
                 replicas->spectator ? still : avatar->velocity_q16, &viewer);
    memcpy(position_q16, viewer.position, sizeof viewer.position);
    memcpy(velocity_q16, viewer.velocity, sizeof viewer.velocity);
    return replicas->spectator || replicas->header.has_avatar;
}

void lpl_client_move_avatar(const lpl_client* client, const lpl_tick_input* input, lpl_body* body) {
    const lpl_replicas* replicas = &client->replicas;
    lpl_character_rules rules;
    lpl_character character;
    const uint32_t handle =
        input == NULL || body == NULL ? LPL_NO_HANDLE : read_character(client, body, &rules, &character);
    if (handle == LPL_NO_HANDLE) {
        return;
    }
    const int32_t margin = lpl_character_range(&rules, &character);
    const int32_t range[3] = {rules.half_size[0] + margin, rules.half_size[1] + margin,
                              rules.half_size[2] + margin};
    lpl_solid solids[MAX_SOLIDS];
    const size_t solid_count = find_solids(
        replicas, (uint32_t)lpl_replicas_value(replicas, handle, LPL_FIELD_LAYERS), body, range, solids);

    const lpl_player_input moves = {.move_x = input->move_x,
                                    .move_z = input->move_z,
                                    .flags = input->jump ? LPL_PLAYER_JUMP : 0,
                                    .concentration = input->concentration};
    int32_t displacement[3];
    const lpl_scenery scenery = {&client->tiles.level, client->tiles.summary.ground, solids,
                                 (uint32_t)solid_count};
    lpl_character_step(&rules, &moves, &scenery, &character, displacement);
    /* Only the server's solver knows what it stands on. The best guess is that this goes on holding it. */
    body->on_body = body->on_body && character.velocity[1] <= 0;
    if (body->on_body && displacement[1] < 0) {
        displacement[1] = character.velocity[1] = 0;
    }
    for (int axis = 0; axis < 3; ++axis) {
        body->position_q16[axis] = lpl_wrapping_add(body->position_q16[axis], displacement[axis]);
        body->velocity_q16[axis] = clamp(character.velocity[axis], -MAX_SPEED, MAX_SPEED);
    }
}

void lpl_predict_default(void* user, const lpl_client* client, const lpl_tick_input* input, lpl_body* bodies,
                         size_t body_count) {
    (void)user;
    lpl_client_move_avatar(client, input, body_count != 0 ? &bodies[0] : NULL);
    for (size_t index = 1; index < body_count; ++index) {
        for (int axis = 0; axis < 3; ++axis) {
            const int32_t displacement =
                lpl_per_tick(bodies[index].velocity_q16[axis], lpl_tick_length(client->stats.tick_rate));
            bodies[index].position_q16[axis] =
                lpl_wrapping_add(bodies[index].position_q16[axis], displacement);
        }
    }
}
