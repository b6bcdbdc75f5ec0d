#include "projectiles.h"

#include "../sized.h"
#include "lpl/projectiles.h"
#include "poses.h"

#include <math.h>
#include <stdlib.h>

/* For a server that has fallen silent. No longer a round trip can be predicted. */
static const double longest_unmatched_seconds = 2;
/* The server's limits. */
static const double furthest_m = 16e6;
static const double most_speed = 1000;
static const double most_half_size = 512;

static bool is_within(double value, double limit) {
    return fabs(value) <= limit;
}

static bool is_valid_projectile(const lpl_projectile_def* def) {
    bool valid = is_within(def->gravity, most_speed);
    double squared = 0;
    for (int part = 0; part < 4; ++part) {
        squared += (double)def->rotation[part] * def->rotation[part];
    }
    for (int axis = 0; axis < 3; ++axis) {
        valid = valid && is_within(def->position[axis], furthest_m) &&
                is_within(def->velocity[axis], most_speed) && def->half_size[axis] >= 0 &&
                def->half_size[axis] <= most_half_size;
    }
    return valid && is_within(squared - 1, 5e-4);
}

/* No server's id is in this range, but nothing rests on that. */
static uint64_t next_provisional_id(lpl_client* client) {
    uint64_t id = 0;
    do {
        id = UINT64_C(1) << 63 | ++client->projectiles_fired;
    } while (lpl_timeline_find(&client->replicas.timeline, id) != LPL_NO_INDEX);
    return id;
}

lpl_result lpl_client_predict_projectile(lpl_client* client, const lpl_projectile_def* def,
                                         uint64_t* entity_id) {
    lpl_projectile_def whole = lpl_projectile_def_default();
    if (!lpl_sized_copy(&whole, def, LPL_SIZE_THROUGH(lpl_projectile_def, padding)) ||
        !is_valid_projectile(&whole)) {
        return LPL_ERROR_ARGUMENT;
    }
    lpl_replicas* replicas = &client->replicas;
    lpl_shots* shots = &replicas->shots;
    if (lpl_replicas_avatar(replicas) == LPL_NO_HANDLE || client->inputs.newest_tick == 0) {
        return LPL_ERROR_STATE;
    }
    if (shots->count == LPL_MAX_PROJECTILES) {
        return LPL_ERROR_FULL;
    }
    shots->list = shots->list != NULL ? shots->list : malloc(LPL_MAX_PROJECTILES * sizeof *shots->list);
    const uint32_t index = shots->list != NULL
                               ? lpl_timeline_add(&replicas->timeline, next_provisional_id(client))
                               : LPL_NO_INDEX;
    if (index == LPL_NO_INDEX) {
        return LPL_ERROR_SYSTEM;
    }

    const double tick_rate = client->clock.tick_rate;
    lpl_shown* shown = &replicas->timeline.entities[index];
    lpl_shot* shot = &shots->list[shots->count];
    shown->shot = shots->count++;
    *shot = (lpl_shot){.shown = index,
                       .tag = whole.tag,
                       .input_tick = (int64_t)client->inputs.newest_tick,
                       .fired_at = client->clock.now,
                       .updated_at = client->clock.now,
                       .collides_with = whole.collides_with,
                       .gravity = whole.gravity / (tick_rate * tick_rate)};
    for (int axis = 0; axis < 3; ++axis) {
        shot->pose.position[axis] = whole.position[axis];
        shot->pose.per_tick[axis] = whole.velocity[axis] / tick_rate;
        shown->built_in[LPL_FIELD_HALF_SIZE + axis] = lpl_zigzag((int64_t)(whole.half_size[axis] * 65536));
    }
    memcpy(shot->pose.rotation, whole.rotation, sizeof whole.rotation);
    lpl_timeline_show(&replicas->timeline, index);
    if (entity_id != NULL) {
        *entity_id = shown->id;
    }
    return LPL_OK;
}

static void fall(lpl_pose* pose, double gravity, double ticks) {
    pose->position[1] -= gravity * ticks * ticks / 2;
    pose->per_tick[1] -= gravity * ticks;
}

/* The server's path, continued past its newest keyframe by the shot's own gravity. */
static void server_pose(const lpl_client* client, const lpl_shot* shot, double tick, lpl_pose* pose) {
    const lpl_shown* shown = &client->replicas.timeline.entities[shot->shown];
    if (shown->remains != NULL) {
        lpl_interpolated_pose(client, shown, tick, pose);
        return;
    }
    const lpl_trail* trail = &client->replicas.by_handle[shown->handle].trail;
    const lpl_segment* newest = &trail->ring[trail->newest];
    lpl_trail_pose(trail, tick, tick, pose);
    /* One that lies or rolls on the ground has no speed on y. */
    if (newest->velocity_q16[1] != 0) {
        fall(pose, shot->gravity, fmax(tick - (double)newest->tick, 0));
    }
}

/* Cuts the move from `from` short where it meets the level or a box. */
static bool stop_at_scenery(const lpl_client* client, const lpl_shot* shot, const double from[3],
                            double to[3]) {
    int64_t start[3];
    int32_t way[3];
    for (int axis = 0; axis < 3; ++axis) {
        if (!is_within(from[axis], furthest_m) || !is_within(to[axis] - from[axis], most_speed)) {
            return false;
        }
        start[axis] = (int64_t)(from[axis] * 65536);
        way[axis] = (int32_t)((to[axis] - from[axis]) * 65536);
    }
    lpl_movement_hit hit;
    if (!lpl_client_ray(client, (lpl_point){start[0], start[1], start[2]}, (lpl_vec){way[0], way[1], way[2]},
                        shot->collides_with, &hit)) {
        return false;
    }
    for (int axis = 0; axis < 3; ++axis) {
        to[axis] = from[axis] + (to[axis] - from[axis]) * hit.fraction / 65536;
    }
    return true;
}

static void fly(const lpl_client* client, lpl_shot* shot, double elapsed) {
    const double view_age = client->stats.view_tick - (double)shot->origin_tick;
    const double ticks = shot->is_matched ? fmax(elapsed * LPL_MATCHED_PACE, view_age - shot->age) : elapsed;
    lpl_pose pose = shot->pose;
    for (int axis = 0; axis < 3; ++axis) {
        pose.position[axis] += pose.per_tick[axis] * ticks;
    }
    fall(&pose, shot->gravity, ticks);
    shot->age += ticks;
    const double tick = (double)shot->origin_tick + shot->age;
    if (shot->is_matched) {
        const lpl_pose guess = pose;
        const double kept = exp(-elapsed / client->clock.tick_rate / LPL_FADE_SECONDS);
        server_pose(client, shot, tick, &pose);
        for (int axis = 0; axis < 3; ++axis) {
            pose.position[axis] += (guess.position[axis] - pose.position[axis]) * kept;
        }
    }
    const bool is_guess = !shot->is_matched || tick > (double)client->replicas.header.tick;
    shot->is_stopped = is_guess && shot->collides_with != 0 &&
                       stop_at_scenery(client, shot, shot->pose.position, pose.position);
    shot->pose = pose;
    if (shot->is_stopped) {
        memset(shot->pose.per_tick, 0, sizeof shot->pose.per_tick);
    }
}

static void advance_shot(lpl_client* client, uint32_t index) {
    lpl_replicas* replicas = &client->replicas;
    lpl_shot* shot = &replicas->shots.list[index];
    lpl_shown* shown = &replicas->timeline.entities[shot->shown];
    const lpl_clock* clock = &client->clock;
    if (!shot->is_matched &&
        (lpl_replicas_settled_tick(replicas) > shot->input_tick + lpl_shot_tolerance(replicas->tick_rate) ||
         clock->now - shot->fired_at > longest_unmatched_seconds * clock->tick_rate)) {
        lpl_replicas_unshow(replicas, shot->shown);
        return;
    }
    if (!shot->is_stopped ||
        (shot->is_matched && (double)shot->origin_tick + shot->age <= (double)replicas->header.tick)) {
        fly(client, shot, clock->now - shot->updated_at);
    }
    shot->updated_at = clock->now;

    const double tick = (double)shot->origin_tick + shot->age;
    if (shown->remains != NULL && tick >= (double)shown->remains->last_tick) {
        server_pose(client, shot, tick, &shot->pose);
        shown->despawn_tick = LPL_AT_ONCE;
    } else if (shot->is_matched && tick <= client->stats.view_tick + 1e-3) {
        const lpl_pose before = shot->pose;
        lpl_shots_release(&replicas->shots, &replicas->timeline, index);
        lpl_fade_from(client, shown, &before);
    }
}

void lpl_projectiles_advance(lpl_client* client) {
    /* Backward, since a shot that ends is replaced by the last. */
    for (uint32_t index = client->replicas.shots.count; index-- != 0;) {
        advance_shot(client, index);
    }
}
