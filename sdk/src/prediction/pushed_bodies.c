#include "pushed_bodies.h"

#include <math.h>
#include <string.h>

static const double q16 = 65536;
/* A body that is further than this from where the view has it, such as a bullet, stays in the view. */
static const double largest_lead_m = 2;
/* A larger error is a teleport, and is not smoothed. */
static const double largest_error_m = 4;
static const double caught_up_m = 0.008;

static double length_of(const double way[3]) {
    return sqrt(way[0] * way[0] + way[1] * way[1] + way[2] * way[2]);
}

static uint32_t find_pushed(const lpl_neighbours* neighbours, uint64_t id) {
    uint32_t index = 0;
    while (index < neighbours->pushed_count && neighbours->pushed[index].id != id) {
        ++index;
    }
    return index;
}

/* False if the entity is no neighbour. */
static bool predicted_place(const lpl_client* client, uint64_t id, uint64_t tick, double place[3]) {
    const lpl_neighbours* neighbours = &client->predictor.neighbours;
    for (uint32_t index = 1; index < neighbours->body_count; ++index) {
        if (neighbours->shapes[index].id == id) {
            const int32_t* offset = lpl_neighbours_at(client, tick)[index].offset;
            for (int axis = 0; axis < 3; ++axis) {
                place[axis] = (double)(neighbours->origin_q16[axis] + offset[axis]) / q16;
            }
            return true;
        }
    }
    return false;
}

/* False if the entity is not in view. */
static bool viewed_place(const lpl_client* client, uint64_t id, double place[3]) {
    const uint32_t handle = lpl_replicas_find(&client->replicas, id);
    if (handle == LPL_NO_HANDLE) {
        return false;
    }
    lpl_pose pose;
    lpl_replicas_pose(&client->replicas, handle, lpl_clock_view_tick(&client->clock), 0, &pose);
    memcpy(place, pose.position, sizeof pose.position);
    return true;
}

/* From where the entity is predicted to where the view has it. False if either lacks it. */
static bool way_to_view(const lpl_client* client, uint64_t id, uint64_t tick, double way[3]) {
    double predicted[3];
    if (!predicted_place(client, id, tick, predicted) || !viewed_place(client, id, way)) {
        return false;
    }
    for (int axis = 0; axis < 3; ++axis) {
        way[axis] -= predicted[axis];
    }
    return true;
}

bool lpl_pushed_is_predicted(const lpl_neighbours* neighbours, uint64_t id) {
    const uint32_t index = find_pushed(neighbours, id);
    return index != neighbours->pushed_count && neighbours->pushed[index].is_predicted;
}

void lpl_pushed_add(lpl_client* client, uint32_t pushed) {
    lpl_neighbours* neighbours = &client->predictor.neighbours;
    const uint64_t tick = client->predictor.predicted_tick;
    for (; pushed != 0; pushed &= pushed - 1) {
        const uint32_t body = lpl_lowest_bit(pushed);
        const uint64_t id = neighbours->shapes[body].id;
        const uint32_t index = find_pushed(neighbours, id);
        double way[3];
        if ((lpl_neighbours_at(client, tick)[body].flags & LPL_NEIGHBOUR_WALKER) != 0 ||
            index == LPL_MAX_NEIGHBOURS || lpl_pushed_is_predicted(neighbours, id) ||
            !way_to_view(client, id, tick, way) || length_of(way) > largest_lead_m) {
            continue;
        }
        lpl_pushed_body* added = &neighbours->pushed[index];
        if (index == neighbours->pushed_count) {
            *added = (lpl_pushed_body){.id = id};
            ++neighbours->pushed_count;
        }
        added->is_predicted = true;
        for (int axis = 0; axis < 3; ++axis) {
            added->error[axis] += way[axis];
        }
    }
}

void lpl_pushed_before_replay(lpl_client* client) {
    lpl_neighbours* neighbours = &client->predictor.neighbours;
    for (uint32_t index = 0; index < neighbours->pushed_count; ++index) {
        lpl_pushed_body* body = &neighbours->pushed[index];
        double place[3];
        body->awaits_replay =
            body->is_predicted && predicted_place(client, body->id, client->predictor.predicted_tick, place);
        for (int axis = 0; body->awaits_replay && axis < 3; ++axis) {
            body->error[axis] += place[axis];
        }
    }
}

void lpl_pushed_after_replay(lpl_client* client) {
    lpl_neighbours* neighbours = &client->predictor.neighbours;
    for (uint32_t index = 0; index < neighbours->pushed_count; ++index) {
        lpl_pushed_body* body = &neighbours->pushed[index];
        if (!body->awaits_replay) {
            continue;
        }
        double place[3] = {0};
        body->awaits_replay = false;
        body->is_predicted = predicted_place(client, body->id, client->predictor.predicted_tick, place);
        const bool is_there = body->is_predicted || viewed_place(client, body->id, place);
        for (int axis = 0; axis < 3; ++axis) {
            body->error[axis] -= place[axis];
        }
        if (!is_there || length_of(body->error) > largest_error_m) {
            memset(body->error, 0, sizeof body->error);
        }
    }
}

void lpl_pushed_fade(lpl_client* client, double kept) {
    lpl_neighbours* neighbours = &client->predictor.neighbours;
    for (uint32_t index = neighbours->pushed_count; index-- > 0;) {
        lpl_pushed_body* body = &neighbours->pushed[index];
        double way[3] = {0};
        if (body->is_predicted && (!way_to_view(client, body->id, client->predictor.predicted_tick, way) ||
                                   length_of(way) <= caught_up_m)) {
            body->is_predicted = false;
        }
        for (int axis = 0; axis < 3; ++axis) {
            body->error[axis] = (body->error[axis] - (body->is_predicted ? 0 : way[axis])) * kept;
        }
        if (!body->is_predicted && length_of(body->error) * q16 < 1) {
            *body = neighbours->pushed[--neighbours->pushed_count];
        }
    }
}

bool lpl_pushed_pose(const lpl_client* client, uint64_t id, uint64_t before_tick, double share,
                     lpl_pose* pose) {
    const lpl_neighbours* neighbours = &client->predictor.neighbours;
    const uint32_t index = find_pushed(neighbours, id);
    if (index == neighbours->pushed_count) {
        return false;
    }
    const lpl_pushed_body* body = &neighbours->pushed[index];
    double before[3];
    double after[3];
    const bool is_predicted = body->is_predicted && predicted_place(client, id, before_tick, before) &&
                              predicted_place(client, id, client->predictor.predicted_tick, after);
    for (int axis = 0; axis < 3; ++axis) {
        if (is_predicted) {
            pose->per_tick[axis] = after[axis] - before[axis];
            pose->position[axis] = before[axis] + pose->per_tick[axis] * share;
        }
        pose->position[axis] += body->error[axis];
    }
    return is_predicted;
}
