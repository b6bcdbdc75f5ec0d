/* The default prediction: the server's character controller, on the client's copy of the static boxes. */
#include "proto/fixed.h"
#include "state.h"

/* The server's bounds, to which whatever came from outside is cut, so that no sum overflows. */
enum {
    MAX_SPEED = 1000 * LPL_FIXED_ONE,
    MAX_HALF_SIZE = 512 * LPL_FIXED_ONE,
    MAX_FIXTURE_HALF_SIZE = 4096 * LPL_FIXED_ONE,
    TOP = 16000 * LPL_FIXED_ONE
};

/* Within one tick's reach. Any more are not seen, and the server's correction makes up for them. */
enum { MAX_SOLIDS = 128 };

static int32_t clamp(int64_t value, int32_t low, int32_t high) {
    return value < low ? low : value > high ? high : (int32_t)value;
}

static bool layers_meet(uint32_t a, uint32_t b) {
    return (a & b >> 16) != 0 && (b & a >> 16) != 0;
}

/* False if it is out of reach. */
static bool read_solid(const lpl_replicas* replicas, uint32_t handle, const lpl_body* body,
                       const int32_t reach[3], lpl_solid* solid) {
    int64_t centre[3];
    solid->kind = LPL_SOLID_BOX;
    lpl_replicas_position(replicas, handle, centre);
    for (uint32_t axis = 0; axis < 3; ++axis) {
        const int64_t offset = lpl_wrapping_subtract(centre[axis], body->position_q16[axis]);
        const int64_t half =
            clamp(lpl_replicas_value(replicas, handle, LPL_FIELD_HALF_SIZE + axis), 0, MAX_FIXTURE_HALF_SIZE);
        if (offset > half + reach[axis] || offset < -half - reach[axis]) {
            return false;
        }
        solid->min[axis] = (int32_t)(offset - half);
        solid->max[axis] = (int32_t)(offset + half);
    }
    return true;
}

static size_t find_solids(const lpl_replicas* replicas, uint32_t layers, const lpl_body* body,
                          const int32_t reach[3], lpl_solid solids[MAX_SOLIDS]) {
    size_t count = 0;
    for (uint32_t index = 0; index < replicas->static_count && count < MAX_SOLIDS; ++index) {
        const uint32_t handle = replicas->list[index];
        count += read_solid(replicas, handle, body, reach, &solids[count]) &&
                 (lpl_replicas_value(replicas, handle, LPL_FIELD_TRAITS) & LPL_TRAIT_TRIGGER) == 0 &&
                 layers_meet(layers, (uint32_t)lpl_replicas_value(replicas, handle, LPL_FIELD_LAYERS));
    }
    return count;
}

void lpl_client_move_avatar(const lpl_client* client, const lpl_tick_input* input, lpl_body* body) {
    const lpl_replicas* replicas = &client->replicas;
    const uint32_t handle =
        input == NULL || body == NULL ? LPL_NO_HANDLE : lpl_replicas_find(replicas, body->id);
    if (handle == LPL_NO_HANDLE) {
        return;
    }
    lpl_character_rules rules = replicas->welcome->rules;
    rules.tick_length = lpl_tick_length(client->stats.tick_rate);
    lpl_character character = {.on_body = body->on_body};
    character.position[1] = clamp(body->position_q16[1], LPL_LEVEL_BOTTOM, TOP);
    for (uint32_t axis = 0; axis < 3; ++axis) {
        rules.half_size[axis] =
            clamp(lpl_replicas_value(replicas, handle, LPL_FIELD_HALF_SIZE + axis), 0, MAX_HALF_SIZE);
        character.velocity[axis] = clamp(body->velocity_q16[axis], -MAX_SPEED, MAX_SPEED);
    }
    const int32_t margin = lpl_character_reach(&rules, &character);
    const int32_t reach[3] = {rules.half_size[0] + margin, rules.half_size[1] + margin,
                              rules.half_size[2] + margin};
    lpl_solid solids[MAX_SOLIDS];
    const size_t solid_count = find_solids(
        replicas, (uint32_t)lpl_replicas_value(replicas, handle, LPL_FIELD_LAYERS), body, reach, solids);

    const lpl_player_input moves = {.move_x = input->move_x,
                                    .move_z = input->move_z,
                                    .flags = input->jump ? LPL_PLAYER_JUMP : 0,
                                    .concentration = input->concentration};
    int32_t stride[3];
    const lpl_scenery scenery = {NULL, 0, solids, (uint32_t)solid_count};
    lpl_character_step(&rules, &moves, &scenery, &character, stride);
    /* Only the server's solver knows what it stands on. The best guess is that this goes on holding it. */
    body->on_body = body->on_body && character.velocity[1] <= 0;
    if (body->on_body && stride[1] < 0) {
        stride[1] = character.velocity[1] = 0;
    }
    for (int axis = 0; axis < 3; ++axis) {
        body->position_q16[axis] = lpl_wrapping_add(body->position_q16[axis], stride[axis]);
        body->velocity_q16[axis] = clamp(character.velocity[axis], -MAX_SPEED, MAX_SPEED);
    }
}

void lpl_predict_default(void* user, const lpl_client* client, const lpl_tick_input* input, lpl_body* bodies,
                         size_t body_count) {
    (void)user;
    lpl_client_move_avatar(client, input, body_count != 0 ? &bodies[0] : NULL);
    for (size_t index = 1; index < body_count; ++index) {
        for (int axis = 0; axis < 3; ++axis) {
            const int32_t shift =
                lpl_per_tick(bodies[index].velocity_q16[axis], lpl_tick_length(client->stats.tick_rate));
            bodies[index].position_q16[axis] = lpl_wrapping_add(bodies[index].position_q16[axis], shift);
        }
    }
}
