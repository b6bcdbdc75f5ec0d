/* An entity's last few keyframes, and where it is drawn between and after them. */
#ifndef LPL_SDK_TRAIL_H
#define LPL_SDK_TRAIL_H

#include "proto/messages/motion_events.h"

enum { LPL_TRAIL_SEGMENTS = 6 };

/* From `tick` on, the entity moves in a straight line. In the `blend_ticks` before that, it curves over from
 * the line of the segment before. */
typedef struct lpl_segment {
    int64_t tick;
    int64_t position_q16[3];
    int32_t velocity_q16[3]; /* in a tick */
    uint32_t rotation;
    uint32_t blend_ticks;
} lpl_segment;

/* With a count of 0 it is empty. */
typedef struct lpl_trail {
    uint8_t count;
    uint8_t newest;
    lpl_segment ring[LPL_TRAIL_SEGMENTS];
} lpl_trail;

/* What a keyframe arrives with. */
typedef struct lpl_arrival {
    uint64_t snapshot_tick;
    /* The snapshot that came before. Its silence about an entity means that the entity kept to its line. */
    uint64_t previous_tick;
    /* What is being drawn now. The picture up to here is not changed, so that nothing jumps. */
    double view_tick;
    uint32_t interval_ticks; /* from one snapshot to the next */
} lpl_arrival;

static inline int64_t lpl_keyframe_tick(const lpl_keyframe* keyframe, uint64_t snapshot_tick) {
    return (int64_t)snapshot_tick - (uint32_t)((uint32_t)snapshot_tick - keyframe->tick);
}

void lpl_trail_add(lpl_trail* trail, const lpl_keyframe* keyframe, const lpl_arrival* arrival);
/* The entity keeps to its old path until the tick of `origin`, and goes from there to the keyframe. */
void lpl_trail_jump(lpl_trail* trail, const lpl_waypoint* origin, const lpl_keyframe* keyframe,
                    uint64_t snapshot_tick);

/* The trail must not be empty, here and below. Bends it so that it passes through `end`. */
void lpl_trail_end(lpl_trail* trail, const lpl_waypoint* end, const lpl_arrival* arrival);
/* Until the tick of its newest keyframe, the entity will be drawn at that keyframe. */
void lpl_trail_forget_past(lpl_trail* trail);
/* Gives the place at a tick by the newest keyframe. */
void lpl_trail_position(const lpl_trail* trail, uint64_t tick, int64_t position_q16[3]);

static inline uint32_t lpl_trail_rotation(const lpl_trail* trail) {
    return trail->ring[trail->newest].rotation;
}

typedef struct lpl_pose {
    double position[3];
    double per_tick[3];
    float rotation[4];
} lpl_pose;

/* In metres. Past `last_tick` the entity stands still. */
void lpl_trail_pose(const lpl_trail* trail, double tick, double last_tick, lpl_pose* out);

#endif
