#include "predictor.h"

#include "movement.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(LPL_MAX_PREDICTED == LPL_MAX_EXACT_STATES, "the public limit is the wire's");

static const double q16 = 65536;
/* An error falls to a third in this time. */
static const double fade_seconds = 0.1;
/* A larger error is a teleport, and is not smoothed. */
static const double largest_error_m = 4;

static lpl_body* bodies_at(const lpl_client* client, uint64_t tick) {
    return client->predictor.ring + (size_t)(tick % client->inputs.ring_size) * client->predictor.body_count;
}

static void drop_bodies(lpl_predictor* predictor) {
    free(predictor->ring);
    predictor->ring = NULL;
    predictor->movements = NULL;
    predictor->body_count = 0;
}

void lpl_predictor_free(lpl_predictor* predictor) {
    drop_bodies(predictor);
    memset(predictor, 0, sizeof *predictor);
}

static uint32_t find_mark(const lpl_predictor* predictor, uint64_t id) {
    uint32_t index = 0;
    while (index < predictor->mark_count && predictor->marks[index] != id) {
        ++index;
    }
    return index;
}

static uint32_t find_body(const lpl_body* bodies, uint32_t count, uint64_t id) {
    uint32_t index = 0;
    while (index < count && bodies[index].id != id) {
        ++index;
    }
    return index;
}

static void predict_to(lpl_client* client, uint64_t last_tick, bool is_replay) {
    lpl_predictor* predictor = &client->predictor;
    assert(predictor->known_tick <= predictor->predicted_tick);
    assert(predictor->predicted_tick - predictor->known_tick < client->inputs.ring_size);
    while (predictor->predicted_tick < last_tick &&
           predictor->predicted_tick - predictor->known_tick + 1 < client->inputs.ring_size &&
           lpl_movement_has_level(client, bodies_at(client, predictor->predicted_tick))) {
        const uint64_t tick = predictor->predicted_tick + 1;
        /* For a tick without an input, the server stands the avatar still, or soon does. */
        const lpl_saved_input* saved = lpl_inputs_find(&client->inputs, tick);
        const lpl_player_input given = saved != NULL ? saved->input : (lpl_player_input){0};
        lpl_tick_input input = {.size = sizeof input,
                                .is_replay = is_replay,
                                .jump = (given.flags & LPL_PLAYER_JUMP) != 0,
                                .tick = tick,
                                .move_x = given.move_x,
                                .move_z = given.move_z,
                                .yaw = given.yaw,
                                .pitch = given.pitch,
                                .buttons = given.buttons,
                                .concentration = given.concentration,
                                .blink = (given.flags & LPL_PLAYER_BLINK) != 0,
                                .sprint = (given.flags & LPL_PLAYER_SPRINT) != 0,
                                .crouch = (given.flags & LPL_PLAYER_CROUCH) != 0};
        memcpy(input.axes, given.axes, sizeof input.axes);
        lpl_body* bodies = bodies_at(client, tick);
        memcpy(bodies, bodies_at(client, tick - 1), predictor->body_count * sizeof *bodies);
        *lpl_predicted_at(client, tick) = *lpl_predicted_at(client, tick - 1);
        lpl_predicted_at(client, tick)->lift = 0;
        lpl_platforms_seek(&predictor->platforms, tick, client->stats.tick_rate);
        predictor->is_stepping = true;
        client->predict(client->predict_user, client, &input, bodies, predictor->body_count);
        predictor->is_stepping = false;
        predictor->predicted_tick = tick;
    }
}

void lpl_predictor_advance(lpl_client* client) {
    lpl_predictor* predictor = &client->predictor;
    if (predictor->body_count == 0) {
        return;
    }
    if (predictor->predicted_tick > client->inputs.newest_tick) {
        /* The clock has jumped back. */
        predictor->predicted_tick = predictor->known_tick;
    }
    predict_to(client, client->inputs.newest_tick, false);
}

/* The steered body and the marked entities as the newest snapshot has them. Returns how many. */
static uint32_t read_known(const lpl_client* client, lpl_body known[LPL_MAX_PREDICTED]) {
    const lpl_snapshot_header* header = &client->replicas.header;
    const bool predicts = client->predict != NULL && lpl_movement_steered(client) != LPL_NO_HANDLE;
    uint32_t count = 0;
    for (uint32_t i = header->movement.steered; predicts && i < header->state_count; ++i) {
        const lpl_exact_state* state = &header->states[i];
        const uint64_t id = lpl_replicas_id(&client->replicas, state->handle);
        if (count == 0 || find_mark(&client->predictor, id) < client->predictor.mark_count) {
            known[count] =
                (lpl_body){.id = id, .on_body = state->on_body || (count == 0 && header->movement.rides)};
            memcpy(known[count].position_q16, state->position_q16, sizeof state->position_q16);
            memcpy(known[count++].velocity_q16, state->velocity_q16, sizeof state->velocity_q16);
        }
    }
    return count;
}

static bool moves_alike(const lpl_body* a, const lpl_body* b) {
    return memcmp(a->position_q16, b->position_q16, sizeof a->position_q16) == 0 &&
           memcmp(a->velocity_q16, b->velocity_q16, sizeof a->velocity_q16) == 0 && a->on_body == b->on_body;
}

/* Whether the steered body was predicted rightly for the newest header's tick. A rider is judged from its
 * ride, since the two are drawn together whatever the ride does. The platforms must not have that header yet.
 */
static bool was_foreseen(const lpl_client* client, const lpl_body* known,
                         const lpl_predicted_movement* movement) {
    const lpl_snapshot_header* header = &client->replicas.header;
    const lpl_predicted_movement* saved = lpl_predicted_at(client, header->tick);
    lpl_body expected = *bodies_at(client, header->tick);
    lpl_character_state state = saved->state;
    const lpl_platform* ride = state.ride == movement->state.ride
                                   ? lpl_platforms_find(&client->predictor.platforms, state.ride)
                                   : NULL;
    if (ride != NULL) {
        const lpl_platform_motion motion = lpl_platform_at(ride, header->tick, client->stats.tick_rate);
        for (int axis = 0; axis < 3; ++axis) {
            const int64_t actual =
                lpl_wrapping_add(known->position_q16[axis], header->movement.platforms[0].offset[axis]);
            expected.position_q16[axis] = lpl_wrapping_add(
                expected.position_q16[axis], lpl_wrapping_subtract(actual, motion.position_q16[axis]));
            expected.velocity_q16[axis] = lpl_saturate((int64_t)expected.velocity_q16[axis] +
                                                       movement->state.carry[axis] - state.carry[axis]);
            state.carry[axis] = movement->state.carry[axis];
        }
    }
    /* The ride has no id until it is in view. */
    state.ride = movement->state.ride;
    return moves_alike(known, &expected) && memcmp(&state, &movement->state, sizeof state) == 0 &&
           memcmp(saved->half_size, movement->half_size, sizeof saved->half_size) == 0;
}

/* Starts again from the server's state, and takes the jump that this causes into the errors. */
static bool replay(lpl_client* client, const lpl_body* known, uint32_t count, uint64_t tick) {
    lpl_predictor* predictor = &client->predictor;
    const uint64_t shown_tick = predictor->predicted_tick;
    const uint32_t old_count = shown_tick > tick ? predictor->body_count : 0;
    lpl_body shown[LPL_MAX_PREDICTED];
    double old_errors[LPL_MAX_PREDICTED][3];
    memcpy(old_errors, predictor->errors, sizeof old_errors);
    if (old_count != 0) {
        memcpy(shown, bodies_at(client, shown_tick), old_count * sizeof shown[0]);
    }
    if (count != predictor->body_count) {
        drop_bodies(predictor);
        const size_t ticks = client->inputs.ring_size;
        predictor->ring = malloc(ticks * (count * sizeof *known + sizeof *predictor->movements));
        if (predictor->ring == NULL) {
            return false;
        }
        predictor->movements = (lpl_predicted_movement*)(predictor->ring + ticks * count);
        predictor->body_count = count;
    }
    predictor->known_tick = predictor->predicted_tick = tick;
    memcpy(bodies_at(client, tick), known, count * sizeof *known);
    *lpl_predicted_at(client, tick) = lpl_movement_known(client, &predictor->rules);
    predictor->is_held = client->replicas.header.movement.is_held;
    predict_to(client, old_count != 0 ? shown_tick : tick, true);

    const lpl_body* bodies = bodies_at(client, predictor->predicted_tick);
    memset(predictor->errors, 0, sizeof predictor->errors);
    for (uint32_t index = 0; index < count; ++index) {
        const uint32_t old = find_body(shown, old_count, bodies[index].id);
        double error[3] = {0};
        for (int axis = 0; old < old_count && axis < 3; ++axis) {
            error[axis] =
                old_errors[old][axis] +
                ((double)shown[old].position_q16[axis] - (double)bodies[index].position_q16[axis]) / q16;
        }
        if (hypot(hypot(error[0], error[1]), error[2]) <= largest_error_m) {
            memcpy(predictor->errors[index], error, sizeof error);
        }
    }
    lpl_predictor_advance(client);
    return true;
}

/* The prediction is a round trip ahead of where the avatar has been shown, and that gap fades like an error.
 */
static bool take_over_from_interpolation(lpl_client* client, const lpl_body* known, uint32_t count,
                                         uint64_t tick) {
    if (!replay(client, known, count, tick)) {
        return false;
    }
    const lpl_replicas* replicas = &client->replicas;
    const uint32_t handle = lpl_movement_steered(client);
    lpl_pose shown;
    lpl_replicas_pose(replicas, handle, lpl_clock_view_tick(&client->clock), 0, &shown);
    lpl_pose predicted = shown;
    lpl_predictor_pose(client, known[0].id, &predicted);
    double error[3];
    for (int axis = 0; axis < 3; ++axis) {
        error[axis] = shown.position[axis] - predicted.position[axis];
    }
    if (hypot(hypot(error[0], error[1]), error[2]) <= largest_error_m) {
        memcpy(client->predictor.errors[0], error, sizeof error);
    }
    return true;
}

/* For the body that was steered until now. */
static void hand_back_to_interpolation(lpl_client* client) {
    const lpl_body* last = bodies_at(client, client->predictor.predicted_tick);
    lpl_platform_motion motion = {.tick = client->predictor.predicted_tick};
    memcpy(motion.position_q16, last->position_q16, sizeof motion.position_q16);
    memcpy(motion.velocity_q16, last->velocity_q16, sizeof motion.velocity_q16);
    lpl_platforms_ease_out(&client->predictor.platforms, last->id, &motion);
}

static bool reconcile(lpl_client* client) {
    lpl_predictor* predictor = &client->predictor;
    const uint64_t tick = client->replicas.header.tick;
    lpl_body known[LPL_MAX_PREDICTED];
    const uint32_t count = read_known(client, known);
    /* Without its floor the avatar would be predicted to fall, so it is interpolated like the rest. */
    const bool awaited_level = predictor->awaits_level;
    predictor->awaits_level = count != 0 && !lpl_movement_has_level(client, &known[0]);
    if (count == 0 || predictor->awaits_level) {
        drop_bodies(predictor);
        predictor->platforms.count = 0;
        return true;
    }
    const bool was_predicted =
        predictor->body_count != 0 && tick >= predictor->known_tick && tick <= predictor->predicted_tick;
    const lpl_body* saved = predictor->body_count == 0
                                ? NULL
                                : bodies_at(client, was_predicted ? tick : predictor->predicted_tick);
    const bool is_held = client->replicas.header.movement.is_held;
    const bool steers_another = saved != NULL && saved[0].id != known[0].id;
    lpl_character_rules rules;
    const lpl_predicted_movement movement = lpl_movement_known(client, &rules);
    bool wrong = was_predicted && !steers_another && !is_held && !predictor->is_held &&
                 !was_foreseen(client, &known[0], &movement);
    bool same_start = count == predictor->body_count && is_held == predictor->is_held &&
                      memcmp(&rules, &predictor->rules, sizeof rules) == 0;
    for (uint32_t index = 0; index < count; ++index) {
        const uint32_t old = find_body(saved, predictor->body_count, known[index].id);
        same_start = same_start && old == index && moves_alike(&known[index], &saved[old]);
        if (old < predictor->body_count) {
            memcpy(known[index].game, saved[old].game, sizeof known[index].game);
            wrong = wrong || (index != 0 && !moves_alike(&known[index], &saved[old]));
        }
    }
    client->stats.corrections += was_predicted && wrong;
    const bool same_platforms = !lpl_platforms_update(&predictor->platforms, &client->replicas,
                                                      predictor->predicted_tick, client->stats.tick_rate);
    if (steers_another &&
        client->replicas.header.states[0].handle != lpl_replicas_find(&client->replicas, saved[0].id)) {
        hand_back_to_interpolation(client);
    }
    if (awaited_level || steers_another) {
        return take_over_from_interpolation(client, known, count, tick);
    }
    if (was_predicted && same_start && same_platforms && !wrong) {
        predictor->known_tick = tick;
        return true;
    }
    const bool was_held = predictor->is_held;
    if (!replay(client, known, count, tick)) {
        return false;
    }
    /* What was held was not drawn from the ring. */
    if (was_held) {
        memset(predictor->errors[0], 0, sizeof predictor->errors[0]);
    }
    return true;
}

bool lpl_predictor_update(lpl_client* client, uint64_t elapsed_ns) {
    lpl_predictor* predictor = &client->predictor;
    const double kept = exp((double)elapsed_ns * -1e-9 / fade_seconds);
    for (uint32_t index = 0; index < predictor->body_count; ++index) {
        for (int axis = 0; axis < 3; ++axis) {
            double* error = &predictor->errors[index][axis];
            *error = fabs(*error) * q16 < 1 ? 0 : *error * kept;
        }
    }
    lpl_platforms_fade(&predictor->platforms, (double)elapsed_ns * 1e-9, kept);
    if (predictor->snapshot_sequence == client->replicas.header_sequence) {
        return true;
    }
    predictor->snapshot_sequence = client->replicas.header_sequence;
    for (uint32_t index = predictor->mark_count; index-- > 0;) {
        if (lpl_replicas_find(&client->replicas, predictor->marks[index]) == LPL_NO_HANDLE) {
            predictor->marks[index] = predictor->marks[--predictor->mark_count];
        }
    }
    return reconcile(client);
}

/* The two ticks between which predicted entities are drawn, and how far from the first to the second. */
typedef struct moment {
    uint64_t before;
    uint64_t after;
    double share;
} moment;

/* False if nothing is being predicted. A client that gives no inputs has nothing to predict from. */
static bool find_moment(const lpl_client* client, moment* out) {
    const lpl_predictor* predictor = &client->predictor;
    const uint64_t tick = predictor->predicted_tick;
    if (predictor->body_count == 0 || client->inputs.newest_tick == 0 ||
        client->inputs.newest_tick + (uint64_t)client->clock.tick_rate < tick) {
        return false;
    }
    *out = (moment){tick > predictor->known_tick ? tick - 1 : tick, tick,
                    fmin(fmax(lpl_clock_input_tick(&client->clock) - (double)tick, 0), 1)};
    return true;
}

static void platform_pose(const lpl_client* client, const lpl_platform* platform, moment now,
                          lpl_pose* pose) {
    const uint32_t tick_rate = client->stats.tick_rate;
    const lpl_platform_motion motion = lpl_platform_at(platform, now.after, tick_rate);
    /* With no jump in its speed at either end. */
    const double weight = platform->share * platform->share * (3 - 2 * platform->share);
    for (int axis = 0; axis < 3; ++axis) {
        const double per_tick =
            now.before != now.after
                ? lpl_per_tick(motion.velocity_q16[axis], lpl_tick_length(tick_rate)) / q16
                : 0;
        const double position =
            (double)motion.position_q16[axis] / q16 - per_tick * (1 - now.share) + platform->error[axis];
        pose->position[axis] += (position - pose->position[axis]) * weight;
        pose->per_tick[axis] += (per_tick - pose->per_tick[axis]) * weight;
    }
}

static void steered_rotation(const lpl_client* client, moment now, float rotation[4]) {
    const lpl_predicted_movement* before = lpl_predicted_at(client, now.before);
    const lpl_predicted_movement* after = lpl_predicted_at(client, now.after);
    if (after->has_facing) {
        const double turn = before->has_facing ? (double)(int32_t)(after->facing - before->facing) : 0;
        const double half_angle =
            ((double)(int32_t)after->facing - turn * (1 - now.share)) * (3.141592653589793 / 0x1p32);
        rotation[0] = rotation[2] = 0;
        rotation[1] = (float)sin(half_angle);
        rotation[3] = (float)cos(half_angle);
    }
}

bool lpl_predictor_pose(const lpl_client* client, uint64_t id, lpl_pose* pose) {
    const lpl_predictor* predictor = &client->predictor;
    moment now;
    if (!find_moment(client, &now)) {
        return false;
    }
    const lpl_body* before = bodies_at(client, now.before);
    const lpl_body* after = bodies_at(client, now.after);
    const uint32_t index = find_body(after, predictor->body_count, id);
    if (index == predictor->body_count) {
        const lpl_platform* platform = lpl_platforms_find(&predictor->platforms, id);
        if (platform != NULL) {
            platform_pose(client, platform, now, pose);
        }
        return platform != NULL;
    }
    if (index == 0 && predictor->is_held) {
        return false;
    }
    for (int axis = 0; axis < 3; ++axis) {
        const double start = (double)before[index].position_q16[axis] / q16;
        pose->per_tick[axis] = (double)after[index].position_q16[axis] / q16 - start;
        pose->position[axis] = start + pose->per_tick[axis] * now.share + predictor->errors[index][axis];
    }
    if (index == 0) {
        /* Crouching is no fall. */
        pose->per_tick[1] -= now.before != now.after ? lpl_predicted_at(client, now.after)->lift / q16 : 0;
        steered_rotation(client, now, pose->rotation);
    }
    return true;
}

void lpl_predictor_half_height(const lpl_client* client, uint64_t id, float* half_height) {
    moment now;
    if (client->predictor.body_count != 0 && bodies_at(client, client->predictor.known_tick)->id == id &&
        !client->predictor.is_held && find_moment(client, &now)) {
        const double before = lpl_predicted_at(client, now.before)->half_size[1] / q16;
        const double after = lpl_predicted_at(client, now.after)->half_size[1] / q16;
        *half_height = (float)(before + (after - before) * now.share);
    }
}

void lpl_predictor_handles(const lpl_client* client, lpl_predicted_handles* out) {
    out->count = 0;
    for (uint32_t index = 0; index < client->predictor.mark_count; ++index) {
        const uint32_t handle = lpl_replicas_find(&client->replicas, client->predictor.marks[index]);
        if (handle != LPL_NO_HANDLE) {
            out->handles[out->count++] = (uint16_t)handle;
        }
    }
}

void lpl_client_set_predictor(lpl_client* client, lpl_predict_fn* predict, void* user) {
    client->predict = predict;
    client->predict_user = user;
    drop_bodies(&client->predictor);
    client->predictor.platforms.count = 0;
}

lpl_result lpl_client_set_predicted(lpl_client* client, uint64_t entity_id, bool predicted) {
    lpl_predictor* predictor = &client->predictor;
    const uint32_t handle = lpl_replicas_find(&client->replicas, entity_id);
    if (handle == LPL_NO_HANDLE) {
        return LPL_ERROR_NOT_FOUND;
    }
    if (handle == lpl_replicas_avatar(&client->replicas)) {
        return LPL_ERROR_ARGUMENT;
    }
    const uint32_t index = find_mark(predictor, entity_id);
    if (predicted && index == predictor->mark_count) {
        if (index == LPL_MAX_PREDICTED_HANDLES) {
            return LPL_ERROR_FULL;
        }
        predictor->marks[predictor->mark_count++] = entity_id;
    } else if (!predicted && index < predictor->mark_count) {
        predictor->marks[index] = predictor->marks[--predictor->mark_count];
    }
    return LPL_OK;
}
