/* What keyframes cannot say: where an entity's path began and ended, and what it moves with. A record carries
 * these only when they are news, so the common record pays nothing for them. */
#ifndef LPL_PROTO_MOTION_EVENTS_H
#define LPL_PROTO_MOTION_EVENTS_H

#include "proto/messages/keyframe.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct lpl_waypoint {
    int64_t position_q16[3]; /* it travels on the grid */
    /* The snapshot's tick less the waypoint's, at most LPL_MAX_KEYFRAME_AGE. */
    uint32_t age;
} lpl_waypoint;

/* The longest chain of bases is the longest chain of attachments, whose root rides on something. */
enum { LPL_ALL_AXES = 7, LPL_MAX_BASE_DEPTH = 17 };

/* An entity's *base* is what it is attached to, or rides on. All zeros is no base. */
typedef struct lpl_base {
    uint64_t id;
    /* From the base's centre to the entity's. It travels only for the pinned axes. */
    int32_t offset_q16[3];
    /* A bit for each axis, x lowest, on which the entity keeps that offset. */
    uint8_t pinned_axes;
    bool is_parent;
    /* The entity takes the base's rotation, and the offset turns with it. */
    bool turns;
} lpl_base;

static inline bool lpl_same_base(const lpl_base* a, const lpl_base* b) {
    bool same = a->id == b->id && a->pinned_axes == b->pinned_axes && a->is_parent == b->is_parent &&
                a->turns == b->turns;
    for (int axis = 0; axis < 3; ++axis) {
        same = same && ((a->pinned_axes >> axis & 1) == 0 || a->offset_q16[axis] == b->offset_q16[axis]);
    }
    return same;
}

typedef struct lpl_motion_events {
    /* The entity was spawned at `origin`, or jumped there. */
    bool has_origin;
    /* It was despawned after the tick of `end`. */
    bool has_end;
    bool has_end_position;
    /* It is the projectile that this client has predicted under `tag`. */
    bool has_tag;
    uint32_t tag;
    lpl_waypoint origin;
    lpl_waypoint end;
    lpl_base base;
} lpl_motion_events;

/* Null takes one bit. */
void lpl_motion_events_put(lpl_bit_writer* bits, const lpl_keyframe_context* context,
                           const lpl_motion_events* events);
/* False if null was written. Any bits give events, or set `bits->failed`. */
bool lpl_motion_events_get(lpl_bit_reader* bits, const lpl_keyframe_context* context,
                           lpl_motion_events* events);

#ifdef __cplusplus
}
#endif

#endif
