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
    uint8_t count;
    uint8_t newest;
    /* Nothing is known of it having moved: it is new, or its last two samples are in one place. */
    bool resting;
    lpl_sample samples[LPL_TRAIL_SAMPLES];
} lpl_trail;

/* `interval_ticks` is the time from one snapshot to the next. */
void lpl_trail_add(lpl_trail* trail, const lpl_sample* sample, uint32_t interval_ticks);

typedef struct lpl_pose {
    double position[3];
    double per_tick[3];
    float rotation[4];
} lpl_pose;

/* In metres. The trail must not be empty. */
void lpl_trail_pose(const lpl_trail* trail, double tick, double max_extrapolation_ticks, lpl_pose* out);

#endif
