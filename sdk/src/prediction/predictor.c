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
/* A larger error is not smoothed. */
static const double largest_error_m = 4;

static lpl_body* bodies_at(const lpl_client* client, uint64_t tick) {
    return client->predictor.ring + (size_t)(tick % client->inputs.ring_size) * client->predictor.body_count;
}

static void drop_bodies(lpl_predictor* predictor) {
    free(predictor->ring);
    predictor->ring = NULL;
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
        lpl_tick_input input = {sizeof input, is_replay,           (given.flags & LPL_PLAYER_JUMP) != 0,
                                tick,         given.move_x,        given.move_z,
                                given.yaw,    given.pitch,         given.buttons,
                                {0},          given.concentration, (given.flags & LPL_PLAYER_BLINK) != 0};
        memcpy(input.axes, given.axes, sizeof input.axes);
        lpl_body* bodies = bodies_at(client, tick);
        memcpy(bodies, bodies_at(client, tick - 1), predictor->body_count * sizeof *bodies);
        const bool read_newest = client->replicas.reads_newest;
        client->replicas.reads_newest = true;
        client->predict(client->predict_user, client, &input, bodies, predictor->body_count);
        client->replicas.reads_newest = read_newest;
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

/* The avatar and the marked entities as the newest snapshot has them. Returns how many. */
static uint32_t read_known(const lpl_client* client, lpl_body known[LPL_MAX_PREDICTED]) {
    const lpl_snapshot_header* header = &client->replicas.header;
    const bool predicts = client->predict != NULL && lpl_replicas_avatar(&client->replicas) != LPL_NO_HANDLE;
    uint32_t count = 0;
    for (uint32_t i = 0; predicts && i < header->state_count; ++i) {
        const lpl_exact_state* state = &header->states[i];
        const uint64_t id = lpl_replicas_id(&client->replicas, state->handle);
        if (i == 0 || find_mark(&client->predictor, id) < client->predictor.mark_count) {
            known[count] = (lpl_body){.id = id, .on_body = state->on_body};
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
        predictor->ring = malloc((size_t)client->inputs.ring_size * count * sizeof *known);
        if (predictor->ring == NULL) {
            return false;
        }
        predictor->body_count = count;
    }
    predictor->known_tick = predictor->predicted_tick = tick;
    memcpy(bodies_at(client, tick), known, count * sizeof *known);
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
    const uint32_t handle = lpl_replicas_avatar(replicas);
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
        return true;
    }
    if (awaited_level) {
        return take_over_from_interpolation(client, known, count, tick);
    }
    const bool was_predicted =
        predictor->body_count != 0 && tick >= predictor->known_tick && tick <= predictor->predicted_tick;
    const lpl_body* saved = predictor->body_count == 0
                                ? NULL
                                : bodies_at(client, was_predicted ? tick : predictor->predicted_tick);
    bool same_bodies = count == predictor->body_count;
    bool wrong = false;
    for (uint32_t index = 0; index < count; ++index) {
        const uint32_t old = find_body(saved, predictor->body_count, known[index].id);
        same_bodies = same_bodies && old == index;
        if (old < predictor->body_count) {
            memcpy(known[index].game, saved[old].game, sizeof known[index].game);
            wrong = wrong || !moves_alike(&known[index], &saved[old]);
        }
    }
    client->stats.corrections += was_predicted && wrong;
    if (was_predicted && same_bodies && !wrong) {
        predictor->known_tick = tick;
        return true;
    }
    return replay(client, known, count, tick);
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

void lpl_predictor_pose(const lpl_client* client, uint64_t id, lpl_pose* pose) {
    const lpl_predictor* predictor = &client->predictor;
    if (predictor->body_count == 0) {
        return;
    }
    const uint64_t tick = predictor->predicted_tick;
    const lpl_body* after = bodies_at(client, tick);
    const lpl_body* before = bodies_at(client, tick > predictor->known_tick ? tick - 1 : tick);
    const uint32_t index = find_body(after, predictor->body_count, id);
    /* A client that gives no inputs has nothing to predict from. */
    if (index == predictor->body_count ||
        client->inputs.newest_tick + (uint64_t)client->clock.tick_rate < tick ||
        client->inputs.newest_tick == 0) {
        return;
    }
    const double share = fmin(fmax(lpl_clock_input_tick(&client->clock) - (double)tick, 0), 1);
    for (int axis = 0; axis < 3; ++axis) {
        const double start = (double)before[index].position_q16[axis] / q16;
        pose->per_tick[axis] = (double)after[index].position_q16[axis] / q16 - start;
        pose->position[axis] = start + pose->per_tick[axis] * share + predictor->errors[index][axis];
    }
}

void lpl_predictor_snap(lpl_client* client, uint64_t id) {
    lpl_predictor* predictor = &client->predictor;
    for (uint32_t index = 0; index < predictor->body_count; ++index) {
        if (bodies_at(client, predictor->predicted_tick)[index].id == id) {
            memset(predictor->errors[index], 0, sizeof predictor->errors[index]);
        }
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
