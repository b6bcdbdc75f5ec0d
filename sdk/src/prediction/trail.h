/* An entity's last few places, and where it is between and after them. */
#ifndef LPL_SDK_TRAIL_H
#define LPL_SDK_TRAIL_H

#include <stdbool.h>
#include <stdint.h>

enum { LPL_TRAIL_SAMPLES = 8 };

/* On the grid. */
typedef struct lpl_sample {
    uint64_t tick;
    int64_t x;
    int64_t z;
    int32_t y;
    uint32_t rotation;
} lpl_sample;

/* With a count of 0 it is empty. */
typedef struct lpl_trail {
    lpl_sample newest;
    uint8_t count; /* the newest included */
    uint8_t last_older;
    /* The server has said so with the newest. */
    bool resting;
} lpl_trail;

/* A trail's other samples are a ring, whose places lie this many samples apart with those of other trails
 * between them. Trails that move start at the same place, so a snapshot writes memory in order. */
enum { LPL_TRAIL_STRIDE = 64 };

static inline void lpl_trail_retire_newest(lpl_trail* trail, lpl_sample* older) {
    trail->last_older = (trail->last_older + 1) % LPL_TRAIL_SAMPLES;
    trail->count += trail->count <= LPL_TRAIL_SAMPLES;
    older[trail->last_older * LPL_TRAIL_STRIDE] = trail->newest;
}

/* `interval_ticks` is the time from one snapshot to the next. */
static inline void lpl_trail_add(lpl_trail* trail, lpl_sample* older, lpl_sample sample, bool at_rest,
                                 uint32_t interval_ticks) {
    const lpl_sample* last = &trail->newest;
    if (trail->count == 0 || sample.tick <= last->tick) {
        trail->count = 1;
        trail->last_older = (uint8_t)(sample.tick / interval_ticks % LPL_TRAIL_SAMPLES);
    } else {
        if (trail->resting && sample.tick - last->tick > interval_ticks) {
            /* Nothing is sent of what rests, so it was still there one snapshot ago. */
            lpl_trail_retire_newest(trail, older);
            trail->newest.tick = sample.tick - interval_ticks;
        }
        lpl_trail_retire_newest(trail, older);
    }
    trail->newest = sample;
    trail->resting = at_rest;
}

typedef struct lpl_pose {
    double position[3];
    double per_tick[3];
    float rotation[4];
} lpl_pose;

/* In metres. The trail must not be empty. */
void lpl_trail_pose(const lpl_trail* trail, const lpl_sample* older, double tick,
                    double max_extrapolation_ticks, lpl_pose* out);

#endif
