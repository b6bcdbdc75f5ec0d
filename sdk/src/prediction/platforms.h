/* The kinematic bodies near the steered body, predicted from the exact states in the snapshots' headers. They
 * are drawn at the predicted tick too, so that the avatar is never shown inside one or off its deck. */
#ifndef LPL_SDK_PLATFORMS_H
#define LPL_SDK_PLATFORMS_H

#include "../replicas.h"

/* Where a platform is after a tick, and the velocity that it had in that tick. */
typedef struct lpl_platform_motion {
    uint64_t tick;
    int64_t position_q16[3];
    int32_t velocity_q16[3];
    lpl_route_plan route;
} lpl_platform_motion;

typedef struct lpl_platform {
    uint64_t id;
    /* The newest header has it. One that is not listed is only on its way back to the view's time. */
    bool is_listed;
    lpl_platform_motion known;
    /* Some later tick, from which the next is one step. */
    lpl_platform_motion latest;
    /* From 0, for drawing it at the view's time, to 1, for the predicted tick. */
    double share;
    /* From where it now is to where it would have been shown without corrections, in metres. */
    double error[3];
} lpl_platform;

/* All zeros is an empty one. */
typedef struct lpl_platforms {
    uint32_t count;
    lpl_platform all[2 * LPL_MAX_PLATFORMS];
} lpl_platforms;

/* Null if there is none. */
const lpl_platform* lpl_platforms_find(const lpl_platforms* platforms, uint64_t id);
lpl_platform_motion lpl_platform_at(const lpl_platform* platform, uint64_t tick, uint32_t tick_rate);
/* Makes lpl_platform_at() quick for this tick and the next. */
void lpl_platforms_seek(lpl_platforms* platforms, uint64_t tick, uint32_t tick_rate);

/* Takes in the newest header. What that changes at `shown_tick` goes into the errors. Returns whether any
 * platform will move otherwise than was predicted. */
bool lpl_platforms_update(lpl_platforms* platforms, const lpl_replicas* replicas, uint64_t shown_tick,
                          uint32_t tick_rate);
/* Has a body that is no longer predicted go back to the view's time as a platform does. */
void lpl_platforms_ease_out(lpl_platforms* platforms, uint64_t id, const lpl_platform_motion* motion);
/* Lets time pass, in which each error falls to `kept` of itself. */
void lpl_platforms_fade(lpl_platforms* platforms, double seconds, double kept);

#endif
