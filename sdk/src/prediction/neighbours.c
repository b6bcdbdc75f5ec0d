#include "neighbours.h"

#include "movement.h"
#include "pushed_bodies.h"
#include "scenery.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_HALF_SIZE = 512 * LPL_FIXED_ONE };
/* A game's function that moves the steered body further than this in a tick has teleported it. */
enum { MAX_DISPLACEMENT = 128 * LPL_FIXED_ONE };
/* Offsets count from a new origin once the avatar is this far from the old. */
enum { MAX_DRIFT = 256 * LPL_FIXED_ONE };
/* How far a body that is no longer listed may be from its keyframe, in motion and at rest. */
enum { MOVING_TOLERANCE = LPL_FIXED_ONE / 10, RESTING_TOLERANCE = LPL_FIXED_ONE / 256 };

void lpl_neighbours_free(lpl_neighbours* neighbours) {
    free(neighbours->ring);
    neighbours->ring = NULL;
    neighbours->body_count = neighbours->pushed_count = 0;
}

bool lpl_neighbours_receive(lpl_client* client, const lpl_section* section, uint64_t sequence) {
    lpl_neighbours* neighbours = &client->predictor.neighbours;
    if (client->replicas.welcome == NULL) {
        return false;
    }
    if (client->replicas.headers_only || sequence < neighbours->received_sequence) {
        return true;
    }
    neighbours->received_sequence = sequence;
    neighbours->has_received =
        lpl_neighbours_read(section, &client->replicas.welcome->physics, &neighbours->received);
    return neighbours->has_received;
}

/* False if the place is too far from the origin. */
static bool offset_from(const int64_t origin[3], const int64_t position[3], int64_t limit,
                        int32_t offset[3]) {
    for (int axis = 0; axis < 3; ++axis) {
        const int64_t way = lpl_wrapping_subtract(position[axis], origin[axis]);
        if (way < -limit || way > limit) {
            return false;
        }
        offset[axis] = (int32_t)way;
    }
    return true;
}

static uint32_t find_shape(const lpl_local_shape* shapes, uint32_t count, uint64_t id) {
    uint32_t index = 0;
    while (index < count && shapes[index].id != id) {
        ++index;
    }
    return index;
}

static lpl_local_shape shape_of(const lpl_replicas* replicas, uint32_t handle) {
    lpl_local_shape shape = {.id = lpl_replicas_id(replicas, handle),
                             .layers = (uint32_t)lpl_replicas_value(replicas, handle, LPL_FIELD_LAYERS)};
    for (uint32_t axis = 0; axis < 3; ++axis) {
        shape.half_size[axis] = (int32_t)lpl_min(
            lpl_max(lpl_replicas_value(replicas, handle, LPL_FIELD_HALF_SIZE + axis), 0), MAX_HALF_SIZE);
    }
    return shape;
}

/* `from` is the place that the body's offset counts from. */
static void add_known(const lpl_replicas* replicas, const lpl_neighbour_body* body, const int64_t from[3],
                      lpl_known_neighbours* known) {
    const uint64_t id = lpl_replicas_id(replicas, body->handle);
    if (id == 0 || known->body_count == LPL_MOST_LOCAL_BODIES ||
        find_shape(known->shapes, known->body_count, id) != known->body_count) {
        return;
    }
    const int64_t position[3] = {from[0] + body->offset[0], from[1] + body->offset[1],
                                 from[2] + body->offset[2]};
    lpl_neighbour_body* added = &known->bodies[known->body_count];
    *added = *body;
    if (offset_from(known->origin_q16, position, LPL_NEIGHBOUR_MAX_OFFSET, added->offset)) {
        known->shapes[known->body_count++] = shape_of(replicas, body->handle);
    }
}

/* A pushed crate that slides out of the avatar's reach is no longer listed. It would jump back if it were
 * drawn in the view again, so its prediction goes on for as long as its keyframes bear that out. */
static bool slides_on(const lpl_client* client, uint64_t id, const lpl_neighbour_body* body) {
    const lpl_neighbours* neighbours = &client->predictor.neighbours;
    if (!lpl_pushed_is_predicted(neighbours, id)) {
        return false;
    }
    const bool rests = (body->velocity[0] | body->velocity[1] | body->velocity[2]) == 0;
    int64_t position[3];
    lpl_replicas_position(&client->replicas, body->handle, position);
    for (int axis = 0; axis < 3; ++axis) {
        position[axis] = lpl_wrapping_subtract(position[axis], body->offset[axis]);
    }
    int32_t unused[3];
    return offset_from(neighbours->origin_q16, position, rests ? RESTING_TOLERANCE : MOVING_TOLERANCE,
                       unused);
}

static bool was_foreseen(const lpl_neighbours* neighbours, const lpl_neighbour_body* saved,
                         const lpl_known_neighbours* known) {
    bool same = known->body_count == neighbours->body_count &&
                memcmp(known->origin_q16, neighbours->origin_q16, sizeof known->origin_q16) == 0 &&
                known->shapes[0].id == neighbours->shapes[0].id &&
                known->shapes[0].layers == neighbours->shapes[0].layers &&
                ((known->bodies[0].flags ^ saved[0].flags) & LPL_NEIGHBOUR_CARRIED) == 0 &&
                memcmp(&known->bodies[0].material, &saved[0].material, sizeof saved->material) == 0;
    for (uint32_t index = 1; same && index < known->body_count; ++index) {
        const uint32_t old = find_shape(neighbours->shapes, neighbours->body_count, known->shapes[index].id);
        same = old != neighbours->body_count &&
               memcmp(&known->shapes[index], &neighbours->shapes[old], sizeof *known->shapes) == 0 &&
               memcmp(&known->bodies[index], &saved[old], sizeof *saved) == 0;
    }
    return same;
}

bool lpl_neighbours_read_known(lpl_client* client, bool was_predicted, lpl_known_neighbours* known) {
    lpl_neighbours* neighbours = &client->predictor.neighbours;
    const lpl_replicas* replicas = &client->replicas;
    const lpl_snapshot_header* header = &replicas->header;
    const lpl_neighbour_list* list = &neighbours->received;
    const bool has_list =
        header->has_neighbours && neighbours->has_received && list->tick == (uint8_t)header->tick;
    const lpl_neighbour_body* saved =
        was_predicted && neighbours->body_count != 0 ? lpl_neighbours_at(client, header->tick) : NULL;
    neighbours->has_received = false;
    known->body_count = 0;
    if (!has_list && saved == NULL) {
        return neighbours->body_count == 0;
    }

    int64_t avatar[3];
    int32_t drift[3];
    lpl_clamp_position(header->states[0].position_q16, avatar);
    const bool keeps_origin = saved != NULL && offset_from(neighbours->origin_q16, avatar, MAX_DRIFT, drift);
    memcpy(known->origin_q16, keeps_origin ? neighbours->origin_q16 : avatar, sizeof avatar);
    known->shapes[0] = shape_of(replicas, lpl_movement_steered(client));
    known->bodies[0] = has_list
                           ? (lpl_neighbour_body){.flags = list->own_is_carried ? LPL_NEIGHBOUR_CARRIED : 0,
                                                  .material = list->own}
                           : saved[0];
    known->body_count = 1;
    for (uint32_t index = 0; has_list && index < list->count; ++index) {
        add_known(replicas, &list->bodies[index], avatar, known);
    }
    /* Only a snapshot's first datagram has the list, and that one may be lost or taken already. */
    const bool keeps_all = header->has_neighbours && !has_list;
    for (uint32_t index = 1; saved != NULL && index < neighbours->body_count; ++index) {
        const uint64_t id = neighbours->shapes[index].id;
        if (lpl_replicas_id(replicas, saved[index].handle) == id &&
            (keeps_all || slides_on(client, id, &saved[index]))) {
            add_known(replicas, &saved[index], neighbours->origin_q16, known);
        }
    }
    if (known->body_count == 1) {
        known->body_count = 0;
        return neighbours->body_count == 0;
    }
    return saved != NULL && was_foreseen(neighbours, saved, known);
}

bool lpl_neighbours_restart(lpl_client* client, const lpl_known_neighbours* known) {
    lpl_neighbours* neighbours = &client->predictor.neighbours;
    lpl_pushed_before_replay(client);
    neighbours->body_count = 0;
    if (known->body_count == 0) {
        return true;
    }
    if (neighbours->ring == NULL) {
        neighbours->ring = malloc((size_t)client->inputs.ring_size * sizeof known->bodies);
        if (neighbours->ring == NULL) {
            return false;
        }
    }
    neighbours->body_count = known->body_count;
    memcpy(neighbours->origin_q16, known->origin_q16, sizeof known->origin_q16);
    memcpy(neighbours->shapes, known->shapes, known->body_count * sizeof *known->shapes);
    memcpy(lpl_neighbours_at(client, client->replicas.header.tick), known->bodies,
           known->body_count * sizeof *known->bodies);
    return true;
}

/* The solid boxes that any of the bodies can meet in a tick. */
static uint32_t find_fixtures(const lpl_client* client, uint64_t tick, const lpl_neighbour_body* bodies,
                              lpl_local_fixture fixtures[LPL_MOST_LOCAL_FIXTURES]) {
    const lpl_neighbours* neighbours = &client->predictor.neighbours;
    if (client->replicas.static_count == 0 && client->predictor.platforms.count == 0) {
        return 0;
    }
    int64_t centre[3];
    int32_t reach[3] = {0};
    for (int axis = 0; axis < 3; ++axis) {
        centre[axis] = neighbours->origin_q16[axis] + bodies[0].offset[axis];
        for (uint32_t index = 0; index < neighbours->body_count; ++index) {
            const int64_t travel = lpl_taxicab(bodies[index].velocity) / client->stats.tick_rate;
            reach[axis] = (int32_t)lpl_max(
                reach[axis], lpl_abs(bodies[index].offset[axis] - bodies[0].offset[axis]) +
                                 neighbours->shapes[index].half_size[axis] + travel + LPL_FIXED_ONE);
        }
    }
    lpl_client_scenery scenery;
    lpl_scenery_open(&scenery, client, tick, UINT32_MAX);
    const lpl_fixtures found = scenery.scenery.gather(scenery.scenery.context, centre, reach);
    uint32_t count = 0;
    for (uint32_t index = 0; index < found.count && count < LPL_MOST_LOCAL_FIXTURES; ++index) {
        const lpl_fixture* details = &found.details[index];
        if (details->volume == 0) {
            const uint32_t handle = lpl_replicas_find(&client->replicas, details->id);
            fixtures[count] =
                (lpl_local_fixture){found.solids[index],
                                    {details->velocity[0], details->velocity[1], details->velocity[2]},
                                    (uint32_t)lpl_replicas_value(&client->replicas, handle, LPL_FIELD_LAYERS),
                                    details->id,
                                    details->is_kinematic};
            lpl_move_box(&fixtures[count++].solid, bodies[0].offset);
        }
    }
    lpl_scenery_close(&scenery);
    return count;
}

/* Gives the solver the steered body as its controller has left it. False if it is to meet nothing. */
static bool enter_steered(lpl_client* client, const lpl_body* before, const lpl_body* after,
                          lpl_neighbour_body* own, int32_t displacement[3]) {
    lpl_predictor* predictor = &client->predictor;
    const lpl_predicted_movement* movement = lpl_predicted_at(client, predictor->predicted_tick + 1);
    const int64_t start[3] = {before->position_q16[0],
                              lpl_wrapping_add(before->position_q16[1], movement->lift),
                              before->position_q16[2]};
    own->flags |= LPL_NEIGHBOUR_CHARACTER;
    for (int axis = 0; axis < 3; ++axis) {
        predictor->neighbours.shapes[0].half_size[axis] = movement->half_size[axis];
        own->velocity[axis] = (int32_t)lpl_min(lpl_max(after->velocity_q16[axis], -LPL_NEIGHBOUR_MAX_SPEED),
                                               LPL_NEIGHBOUR_MAX_SPEED);
    }
    return !predictor->is_held &&
           offset_from(predictor->neighbours.origin_q16, start, LPL_NEIGHBOUR_MAX_OFFSET, own->offset) &&
           offset_from(start, after->position_q16, MAX_DISPLACEMENT, displacement);
}

void lpl_neighbours_step(lpl_client* client, const lpl_body* before, lpl_body* after) {
    lpl_neighbours* neighbours = &client->predictor.neighbours;
    if (neighbours->body_count == 0) {
        return;
    }
    const uint64_t tick = client->predictor.predicted_tick + 1;
    lpl_neighbour_body* bodies = lpl_neighbours_at(client, tick);
    memcpy(bodies, lpl_neighbours_at(client, tick - 1), neighbours->body_count * sizeof *bodies);
    int32_t displacement[3];
    const bool takes_part = enter_steered(client, before, after, &bodies[0], displacement);

    const int64_t* origin = neighbours->origin_q16;
    lpl_local_fixture fixtures[LPL_MOST_LOCAL_FIXTURES];
    const lpl_local_world world = {
        &client->replicas.welcome->physics,
        client->stats.tick_rate,
        {origin[0], origin[1], origin[2]},
        &client->tiles.level,
        (int32_t)lpl_min(lpl_max(client->tiles.summary.ground - origin[1], INT32_MIN / 4), INT32_MAX / 4),
        fixtures,
        find_fixtures(client, tick, bodies, fixtures)};
    const lpl_local_outcome outcome = lpl_local_step(
        &world, neighbours->shapes, bodies, neighbours->body_count, takes_part ? displacement : NULL);
    lpl_pushed_add(client, outcome.pushed);

    for (int axis = 0; outcome.met_avatar && axis < 3; ++axis) {
        after->position_q16[axis] = origin[axis] + bodies[0].offset[axis];
        after->velocity_q16[axis] = bodies[0].velocity[axis];
    }
    bodies[0].flags = outcome.met_avatar ? bodies[0].flags : 0;
    const bool is_on_neighbour = (bodies[0].flags & LPL_NEIGHBOUR_ON_BODY) != 0;
    if (is_on_neighbour || client->predictor.is_on_neighbour) {
        lpl_predicted_movement* movement = lpl_predicted_at(client, tick);
        movement->on_dynamic_body = is_on_neighbour;
        after->on_body = is_on_neighbour || movement->state.ride != 0;
    }
}

bool lpl_neighbours_are_under(const lpl_client* client, const lpl_body* body) {
    const lpl_neighbours* neighbours = &client->predictor.neighbours;
    int32_t centre[3];
    if (neighbours->body_count == 0 || !body->on_body ||
        !offset_from(neighbours->origin_q16, body->position_q16, LPL_NEIGHBOUR_MAX_OFFSET, centre)) {
        return false;
    }
    const lpl_neighbour_body* bodies = lpl_neighbours_at(client, client->predictor.predicted_tick);
    const int32_t* half_size = lpl_predicted_at(client, client->predictor.predicted_tick)->half_size;
    for (uint32_t index = 1; index < neighbours->body_count; ++index) {
        int64_t gaps[3];
        for (int axis = 0; axis < 3; ++axis) {
            gaps[axis] = lpl_abs(centre[axis] - bodies[index].offset[axis]) - half_size[axis] -
                         neighbours->shapes[index].half_size[axis];
        }
        /* The solver holds a body up for the whole tick in which it walks off an edge. */
        const int64_t overrun = lpl_taxicab(body->velocity_q16) / client->stats.tick_rate + LPL_FIXED_ONE / 2;
        if (centre[1] > bodies[index].offset[1] && gaps[1] <= LPL_SKIN && gaps[1] >= -LPL_FIXED_ONE / 4 &&
            lpl_max(gaps[0], gaps[2]) <= overrun) {
            return true;
        }
    }
    return false;
}
