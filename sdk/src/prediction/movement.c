/* The default prediction: the server's character controller, or the game's function, on the client's copy of
 * the scenery. */
#include "movement.h"

#include "game_movement.h"
#include "scenery.h"

enum { MAX_HALF_SIZE = 512 * LPL_FIXED_ONE };

/* Whatever came from outside is cut to the server's bounds, so that no sum overflows. */
static void clamp_motion(const int64_t position[3], const int32_t velocity[3], lpl_character* out) {
    lpl_clamp_position(position, out->position);
    for (int axis = 0; axis < 3; ++axis) {
        out->velocity[axis] = lpl_cut_to(velocity[axis], LPL_MAX_SPEED);
    }
}

uint32_t lpl_movement_steered(const lpl_client* client) {
    const lpl_replicas* replicas = &client->replicas;
    const uint32_t handle = replicas->header.states[replicas->header.movement.steered].handle;
    return lpl_replicas_avatar(replicas) != LPL_NO_HANDLE && lpl_replicas_id(replicas, handle) != 0
               ? handle
               : LPL_NO_HANDLE;
}

lpl_predicted_movement lpl_movement_known(const lpl_client* client, lpl_character_rules* rules) {
    const lpl_replicas* replicas = &client->replicas;
    const lpl_own_movement* movement = &replicas->header.movement;
    const lpl_exact_state* exact = &replicas->header.states[movement->steered];
    lpl_predicted_movement known = {.on_dynamic_body = exact->on_body};
    lpl_own_movement_unpack(movement, &replicas->welcome->avatar, rules, known.half_size, &known.state);
    known.state.ride = movement->rides ? lpl_replicas_id(replicas, movement->platforms[0].handle) : 0;
    /* No header says so. The first predicted tick finds out. */
    known.grounded = exact->on_body || movement->rides ||
                     (exact->velocity_q16[1] == 0 && known.state.mode == LPL_MODE_WALKING);
    return known;
}

lpl_predicted_movement lpl_movement_at(const lpl_client* client, uint64_t tick) {
    const lpl_predictor* predictor = &client->predictor;
    if (predictor->body_count != 0 && tick >= predictor->known_tick && tick <= predictor->predicted_tick) {
        return *lpl_predicted_at(client, tick);
    }
    lpl_character_rules unused;
    return lpl_movement_known(client, &unused);
}

bool lpl_movement_has_level(const lpl_client* client, const lpl_body* body) {
    if (lpl_tile_store_is_complete(&client->tiles) || lpl_movement_steered(client) == LPL_NO_HANDLE) {
        return true;
    }
    lpl_character_rules rules;
    const lpl_predicted_movement known = lpl_movement_known(client, &rules);
    lpl_character character;
    clamp_motion(body->position_q16, body->velocity_q16, &character);
    const lpl_scenery timing = {.gravity = client->replicas.welcome->gravity,
                                .tick_length = lpl_tick_length(client->stats.tick_rate)};
    return lpl_tile_store_covers(&client->tiles, character.position,
                                 (int32_t)lpl_max(known.half_size[0], known.half_size[2]) +
                                     lpl_character_range(&rules, &timing, character.velocity));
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

/* A game may pass a copy that it has made with an older header. That has the library's `size` but not the
 * later members, so those are never read. */
static lpl_player_input to_player_input(const lpl_client* client, const lpl_tick_input* given) {
    const lpl_saved_input* saved =
        client->inputs.ring != NULL ? lpl_inputs_find(&client->inputs, given->tick) : NULL;
    lpl_player_input input = {.move_x = given->move_x,
                              .move_z = given->move_z,
                              .yaw = given->yaw,
                              .pitch = given->pitch,
                              .buttons = given->buttons,
                              .flags = (uint8_t)((given->jump ? LPL_PLAYER_JUMP : 0) |
                                                 (given->blink ? LPL_PLAYER_BLINK : 0) |
                                                 (saved != NULL ? saved->input.flags & LPL_PLAYER_HELD : 0)),
                              .concentration = given->concentration};
    memcpy(input.axes, given->axes, sizeof input.axes);
    return input;
}

/* Of another body the client knows only the size, so it moves as a new avatar would. */
static lpl_predicted_movement guess_movement(const lpl_client* client, uint32_t handle,
                                             lpl_character_rules* rules) {
    lpl_predicted_movement guess = {0};
    *rules = client->replicas.welcome->avatar.rules;
    for (uint32_t axis = 0; axis < 3; ++axis) {
        guess.half_size[axis] = (int32_t)lpl_min(
            lpl_max(lpl_replicas_value(&client->replicas, handle, LPL_FIELD_HALF_SIZE + axis), 1),
            MAX_HALF_SIZE);
    }
    return guess;
}

static lpl_character_step take_step(const lpl_client* client, const lpl_tick_input* given, uint32_t handle,
                                    const lpl_character_rules* rules, const lpl_character* character) {
    const lpl_player_input input = to_player_input(client, given);
    lpl_client_scenery scenery;
    lpl_scenery_open(&scenery, client, given->tick,
                     (uint32_t)lpl_replicas_value(&client->replicas, handle, LPL_FIELD_LAYERS));
    lpl_controller controller;
    lpl_controller_begin(&controller, rules, &scenery.scenery, character);
    lpl_character_step step;
    if (client->move != NULL) {
        const lpl_movement_job job = {client->move, client->move_user, given->tick,
                                      lpl_replicas_id(&client->replicas, handle), client->stats.tick_rate};
        const char* mistake;
        step = lpl_run_movement(&job, &controller, &input, &mistake);
    } else {
        lpl_move_built_in(&controller, &input);
        step = lpl_controller_end(&controller, (uint32_t)input.yaw << 16);
    }
    lpl_scenery_close(&scenery);
    return step;
}

void lpl_client_move_avatar(const lpl_client* client, const lpl_tick_input* input, lpl_body* body) {
    const uint32_t handle =
        input == NULL || body == NULL ? LPL_NO_HANDLE : lpl_replicas_find(&client->replicas, body->id);
    const bool is_steered = handle == lpl_movement_steered(client);
    if (handle == LPL_NO_HANDLE || (is_steered && client->replicas.header.movement.is_held)) {
        return;
    }
    lpl_character_rules rules;
    lpl_predicted_movement movement =
        is_steered ? lpl_movement_known(client, &rules) : guess_movement(client, handle, &rules);
    if (is_steered) {
        movement = lpl_movement_at(client, input->tick - 1);
    }
    lpl_character character = {.on_body =
                                   body->on_body && (movement.state.ride == 0 || movement.on_dynamic_body),
                               .state = movement.state};
    clamp_motion(body->position_q16, body->velocity_q16, &character);
    memcpy(character.half_size, movement.half_size, sizeof character.half_size);

    lpl_character_step step = take_step(client, input, handle, &rules, &character);
    /* Only the server's solver knows which dynamic body it stands on. The best guess is that this goes on
     * holding it. */
    movement.on_dynamic_body = character.on_body && step.velocity[1] <= 0;
    if (movement.on_dynamic_body && step.state.ride == 0 && step.displacement[1] < 0) {
        step.displacement[1] = step.velocity[1] = 0;
    }
    body->on_body = movement.on_dynamic_body || step.state.ride != 0;
    for (int axis = 0; axis < 3; ++axis) {
        body->position_q16[axis] = lpl_wrapping_add(
            body->position_q16[axis], (int64_t)step.displacement[axis] + (axis == 1 ? step.lift : 0));
        body->velocity_q16[axis] = step.velocity[axis];
    }
    if (is_steered && client->predictor.is_stepping && input->tick == client->predictor.predicted_tick + 1) {
        movement.state = step.state;
        movement.half_size[1] = step.half_height;
        movement.lift = step.lift;
        movement.facing = step.facing;
        movement.has_facing = true;
        movement.grounded = step.grounded != 0;
        *lpl_predicted_at(client, input->tick) = movement;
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

void lpl_client_set_movement(lpl_client* client, lpl_movement_fn* move, void* user) {
    client->move = move;
    client->move_user = user;
}
