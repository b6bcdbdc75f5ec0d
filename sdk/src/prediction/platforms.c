#include "platforms.h"

#include <assert.h>
#include <math.h>
#include <string.h>

static const double q16 = 65536;
/* From the view's time to the predicted tick. The server lists a platform for longer than this before the
 * avatar can reach it. */
static const double easing_seconds = 0.4;
/* A larger error is a teleport, and is not smoothed. */
static const double largest_error_m = 4;
/* More than the ring of inputs spans at any tick rate. */
enum { MOST_TICKS_AHEAD = 4096 };

const lpl_platform* lpl_platforms_find(const lpl_platforms* platforms, uint64_t id) {
    for (uint32_t index = 0; index < platforms->count; ++index) {
        if (platforms->all[index].id == id) {
            return &platforms->all[index];
        }
    }
    return NULL;
}

lpl_platform_motion lpl_platform_at(const lpl_platform* platform, uint64_t tick, uint32_t tick_rate) {
    lpl_platform_motion motion = platform->latest.tick <= tick ? platform->latest : platform->known;
    for (uint32_t steps = 0; motion.tick < tick && steps < MOST_TICKS_AHEAD; ++motion.tick, ++steps) {
        if (motion.route.step != 0) {
            lpl_follow_route(&motion.route, tick_rate, motion.velocity_q16);
        }
        for (int axis = 0; axis < 3; ++axis) {
            motion.position_q16[axis] =
                lpl_wrapping_add(motion.position_q16[axis],
                                 lpl_per_tick(motion.velocity_q16[axis], lpl_tick_length(tick_rate)));
        }
    }
    return motion;
}

void lpl_platforms_seek(lpl_platforms* platforms, uint64_t tick, uint32_t tick_rate) {
    for (uint32_t index = 0; index < platforms->count; ++index) {
        platforms->all[index].latest = lpl_platform_at(&platforms->all[index], tick, tick_rate);
    }
}

/* In place of the unlisted one that is nearest to the view's time, if there is no room. */
static lpl_platform* add(lpl_platforms* platforms, uint64_t id, const lpl_platform_motion* motion) {
    lpl_platform* added = NULL;
    if (platforms->count < sizeof platforms->all / sizeof platforms->all[0]) {
        added = &platforms->all[platforms->count++];
    } else {
        for (lpl_platform* other = platforms->all; other != platforms->all + platforms->count; ++other) {
            added = !other->is_listed && (added == NULL || other->share < added->share) ? other : added;
        }
    }
    if (added != NULL) {
        *added = (lpl_platform){.id = id, .known = *motion, .latest = *motion};
    }
    return added;
}

static bool goes_alike(const lpl_platform_motion* a, const lpl_platform_motion* b) {
    return memcmp(a->position_q16, b->position_q16, sizeof a->position_q16) == 0 &&
           memcmp(a->velocity_q16, b->velocity_q16, sizeof a->velocity_q16) == 0 &&
           a->route.step == b->route.step && a->route.pause_ticks == b->route.pause_ticks &&
           a->route.wait_ticks == b->route.wait_ticks && a->route.goal_count == b->route.goal_count &&
           memcmp(a->route.goals, b->route.goals, a->route.goal_count * sizeof a->route.goals[0]) == 0;
}

/* Returns whether it was mispredicted. */
static bool correct(lpl_platform* platform, const lpl_platform_motion* known, uint64_t shown_tick,
                    uint32_t tick_rate) {
    const lpl_platform_motion expected = lpl_platform_at(platform, known->tick, tick_rate);
    if (expected.tick == known->tick && goes_alike(&expected, known)) {
        platform->known = *known;
        platform->latest = platform->latest.tick < known->tick ? *known : platform->latest;
        return false;
    }
    const lpl_platform_motion shown = lpl_platform_at(platform, shown_tick, tick_rate);
    platform->known = platform->latest = *known;
    platform->latest = lpl_platform_at(platform, shown_tick, tick_rate);
    double* error = platform->error;
    for (int axis = 0; axis < 3; ++axis) {
        error[axis] += ((double)shown.position_q16[axis] - (double)platform->latest.position_q16[axis]) / q16;
    }
    if (shown_tick <= known->tick || hypot(hypot(error[0], error[1]), error[2]) > largest_error_m) {
        memset(platform->error, 0, sizeof platform->error);
    }
    return true;
}

bool lpl_platforms_update(lpl_platforms* platforms, const lpl_replicas* replicas, uint64_t shown_tick,
                          uint32_t tick_rate) {
    const lpl_snapshot_header* header = &replicas->header;
    const lpl_own_movement* movement = &header->movement;
    bool changed = false;
    for (uint32_t index = 0; index < platforms->count; ++index) {
        lpl_platform* platform = &platforms->all[index];
        bool stays = false;
        for (uint32_t listed = 0; listed < movement->platform_count; ++listed) {
            stays = stays || lpl_replicas_id(replicas, movement->platforms[listed].handle) == platform->id;
        }
        changed = changed || platform->is_listed != stays;
        platform->is_listed = stays;
    }
    for (uint32_t listed = 0; listed < movement->platform_count; ++listed) {
        const lpl_platform_state* state = &movement->platforms[listed];
        const uint64_t id = lpl_replicas_id(replicas, state->handle);
        lpl_platform_motion known = {.tick = header->tick, .route = state->route};
        for (int axis = 0; axis < 3; ++axis) {
            known.position_q16[axis] =
                lpl_wrapping_add(header->states[movement->steered].position_q16[axis], state->offset[axis]);
            known.velocity_q16[axis] = state->velocity[axis];
        }
        lpl_platform* platform = (lpl_platform*)lpl_platforms_find(platforms, id);
        if (platform != NULL) {
            changed = correct(platform, &known, shown_tick, tick_rate) || changed;
        } else if (id != 0) {
            platform = add(platforms, id, &known);
            /* At most half of the places are listed. */
            assert(platform != NULL);
            platform->is_listed = changed = true;
        }
        /* An avatar that is put on a platform has not seen it come near. */
        if (platform != NULL && listed == 0 && movement->rides) {
            platform->share = 1;
        }
    }
    return changed;
}

void lpl_platforms_ease_out(lpl_platforms* platforms, uint64_t id, const lpl_platform_motion* motion) {
    lpl_platform* platform = lpl_platforms_find(platforms, id) == NULL ? add(platforms, id, motion) : NULL;
    if (platform != NULL) {
        platform->share = 1;
    }
}

void lpl_platforms_fade(lpl_platforms* platforms, double seconds, double kept) {
    for (uint32_t index = platforms->count; index-- > 0;) {
        lpl_platform* platform = &platforms->all[index];
        platform->share =
            fmin(platform->share + (platform->is_listed ? seconds : -seconds) / easing_seconds, 1);
        for (int axis = 0; axis < 3; ++axis) {
            platform->error[axis] = fabs(platform->error[axis]) * q16 < 1 ? 0 : platform->error[axis] * kept;
        }
        if (!platform->is_listed && platform->share <= 0) {
            *platform = platforms->all[--platforms->count];
        }
    }
}
