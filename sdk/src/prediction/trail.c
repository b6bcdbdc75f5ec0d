#include "trail.h"

#include "proto/fixed.h"
#include "proto/messages/packed_rotation.h"

#include <assert.h>
#include <math.h>
#include <string.h>

static const double metres_per_q16 = 1.0 / 65536;
/* A keyframe that is further than this from the line before it is a teleport, even if the server has not
 * said so. */
static const uint64_t teleport_q16 = UINT64_C(64) << 16;
/* After a longer silence, an entity is taken to have left its line only lately. */
enum { MOST_BLENDED_INTERVALS = 4 };

static const lpl_segment* segment_at(const lpl_trail* trail, unsigned age) {
    return &trail->ring[(trail->newest + LPL_TRAIL_SEGMENTS - age) % LPL_TRAIL_SEGMENTS];
}

static int64_t along(const lpl_segment* segment, int64_t tick, int axis) {
    return lpl_wrapping_add(segment->position_q16[axis], (int64_t)((uint64_t)segment->velocity_q16[axis] *
                                                                   (uint64_t)(tick - segment->tick)));
}

static void move_start(lpl_segment* segment, int64_t tick) {
    for (int axis = 0; axis < 3; ++axis) {
        segment->position_q16[axis] = along(segment, tick, axis);
    }
    segment->tick = tick;
}

static int64_t larger(int64_t a, int64_t b) {
    return a > b ? a : b;
}

/* A keyframe can come twice, and the two may have been given different starts. */
static bool is_same_line(const lpl_segment* a, const lpl_segment* b, bool* is_far) {
    bool same = a->rotation == b->rotation;
    for (int axis = 0; axis < 3; ++axis) {
        const int64_t apart = lpl_wrapping_subtract(along(a, b->tick, axis), b->position_q16[axis]);
        same = same && apart == 0 && a->velocity_q16[axis] == b->velocity_q16[axis];
        *is_far = *is_far || lpl_zigzag(apart) > 2 * teleport_q16;
    }
    return same;
}

static lpl_segment segment_of(const lpl_keyframe* keyframe, uint64_t snapshot_tick) {
    lpl_segment segment = {.tick = lpl_keyframe_tick(keyframe, snapshot_tick),
                           .rotation = keyframe->rotation};
    memcpy(segment.position_q16, keyframe->position_q16, sizeof segment.position_q16);
    memcpy(segment.velocity_q16, keyframe->velocity_q16, sizeof segment.velocity_q16);
    return segment;
}

static void append(lpl_trail* trail, const lpl_segment* segment) {
    trail->newest = (uint8_t)((trail->newest + 1) % LPL_TRAIL_SEGMENTS);
    trail->count = (uint8_t)(trail->count + (trail->count < LPL_TRAIL_SEGMENTS));
    trail->ring[trail->newest] = *segment;
}

void lpl_trail_jump(lpl_trail* trail, const lpl_waypoint* origin, const lpl_keyframe* keyframe,
                    uint64_t snapshot_tick) {
    lpl_segment added = segment_of(keyframe, snapshot_tick);
    lpl_segment start = {.tick = (int64_t)snapshot_tick - origin->age, .rotation = added.rotation};
    const int64_t ticks = added.tick - start.tick;
    if (ticks <= 0) {
        move_start(&added, start.tick);
    } else {
        for (int axis = 0; axis < 3; ++axis) {
            start.position_q16[axis] = origin->position_q16[axis];
            start.velocity_q16[axis] = lpl_saturate(
                lpl_wrapping_subtract(added.position_q16[axis], start.position_q16[axis]) / ticks);
        }
        append(trail, &start);
        added.blend_ticks = (uint32_t)ticks;
    }
    append(trail, &added);
}

void lpl_trail_end(lpl_trail* trail, const lpl_waypoint* end, const lpl_arrival* arrival) {
    assert(trail->count != 0);
    const lpl_segment* last = segment_at(trail, 0);
    lpl_segment added = *last;
    added.tick = (int64_t)arrival->snapshot_tick - end->age;
    memcpy(added.position_q16, end->position_q16, sizeof added.position_q16);
    const int64_t drawn = (int64_t)ceil(fmin(arrival->view_tick, (double)added.tick));
    const int64_t start = larger(larger(added.tick - arrival->interval_ticks, drawn), last->tick);
    added.blend_ticks = (uint32_t)larger(added.tick - start, 0);
    append(trail, &added);
}

void lpl_trail_add(lpl_trail* trail, const lpl_keyframe* keyframe, const lpl_arrival* arrival) {
    lpl_segment added = segment_of(keyframe, arrival->snapshot_tick);
    const lpl_segment* last = segment_at(trail, 0);
    bool is_far = false;
    if (trail->count != 0 && is_same_line(last, &added, &is_far)) {
        return;
    }
    const int64_t interval = arrival->interval_ticks;
    /* Nothing is put that far ahead of a snapshot, unless the server's ticks have gone back. */
    if (trail->count == 0 ||
        last->tick > (int64_t)arrival->snapshot_tick + (MOST_BLENDED_INTERVALS + 2) * interval) {
        trail->count = 1;
        trail->ring[trail->newest] = added;
        return;
    }
    if (is_far) {
        append(trail, &added);
        return;
    }

    const int64_t previous = (int64_t)arrival->previous_tick;
    const int64_t left_line = previous < added.tick
                                  ? larger(previous, added.tick - MOST_BLENDED_INTERVALS * interval)
                                  : added.tick - interval;
    const int64_t drawn = (int64_t)ceil(fmin(arrival->view_tick, (double)arrival->snapshot_tick));
    const int64_t start = larger(larger(left_line, drawn), last->tick);
    /* A keyframe that is late, or whose detail is finer, is blended in from now on. */
    if (added.tick <= start) {
        move_start(&added, start + (start == drawn ? interval : 1));
    }
    added.blend_ticks = (uint32_t)(added.tick - start);
    append(trail, &added);
}

void lpl_trail_forget_past(lpl_trail* trail) {
    assert(trail->count != 0);
    trail->count = 1;
}

void lpl_trail_position(const lpl_trail* trail, uint64_t tick, int64_t position_q16[3]) {
    assert(trail->count != 0);
    for (int axis = 0; axis < 3; ++axis) {
        position_q16[axis] = along(segment_at(trail, 0), (int64_t)tick, axis);
    }
}

static void blend_rotations(uint32_t from, uint32_t to, double share, float out[4]) {
    if ((from | to) == 0) {
        memcpy(out, (const float[4]){0, 0, 0, 1}, 4 * sizeof *out);
        return;
    }
    int32_t a[4];
    int32_t b[4];
    lpl_rotation_unpack(to, b);
    if (from == to) {
        memcpy(a, b, sizeof a);
    } else {
        lpl_rotation_unpack(from, a);
    }
    double dot = 0;
    for (int i = 0; i < 4; ++i) {
        dot += (double)a[i] * b[i];
    }
    double blend[4];
    double squared = 0;
    for (int i = 0; i < 4; ++i) {
        /* A quaternion and its negative are one rotation, and the nearer of them turns the short way. */
        blend[i] = (1 - share) * (dot < 0 ? -a[i] : a[i]) + share * b[i];
        squared += blend[i] * blend[i];
    }
    for (int i = 0; i < 4; ++i) {
        out[i] = (float)(blend[i] / sqrt(squared));
    }
}

/* A tangent of over three times the way makes a cubic overshoot (Fritsch and Carlson, 1980), which would draw
 * a landing body in the floor. */
static double without_overshoot(double tangent, double way) {
    return tangent * way <= 0 ? 0 : fabs(tangent) > 3 * fabs(way) ? 3 * way : tangent;
}

/* A cubic Hermite curve, which is exact under constant acceleration. */
static void blend(const lpl_segment* from, const lpl_segment* to, double tick, lpl_pose* out) {
    const double span = to->blend_ticks;
    const int64_t start_tick = to->tick - to->blend_ticks;
    const double share = (tick - (double)start_tick) / span;
    for (int axis = 0; axis < 3; ++axis) {
        const double start = (double)along(from, start_tick, axis);
        const double way = (double)to->position_q16[axis] - start;
        double leaving = from->velocity_q16[axis] * span;
        double arriving = to->velocity_q16[axis] * span;
        if (leaving * arriving >= 0) {
            leaving = without_overshoot(leaving, way);
            arriving = without_overshoot(arriving, way);
        }
        const double square = 3 * way - 2 * leaving - arriving;
        const double cube = leaving + arriving - 2 * way;
        out->position[axis] = (start + share * (leaving + share * (square + share * cube))) * metres_per_q16;
        out->per_tick[axis] = (leaving + share * (2 * square + 3 * share * cube)) / span * metres_per_q16;
    }
    blend_rotations(from->rotation, to->rotation, share, out->rotation);
}

void lpl_trail_pose(const lpl_trail* trail, double tick, double last_tick, lpl_pose* out) {
    assert(trail->count != 0);
    /* Nothing is known of the time before the oldest segment. */
    const double shown = fmax(fmin(tick, last_tick), (double)segment_at(trail, trail->count - 1U)->tick);
    unsigned age = 0;
    while (age + 1 < trail->count &&
           shown < (double)(segment_at(trail, age)->tick - segment_at(trail, age)->blend_ticks)) {
        ++age;
    }
    const lpl_segment* segment = segment_at(trail, age);
    if (shown < (double)segment->tick) {
        blend(segment_at(trail, age + 1), segment, shown, out);
    } else {
        for (int axis = 0; axis < 3; ++axis) {
            out->per_tick[axis] = segment->velocity_q16[axis] * metres_per_q16;
            out->position[axis] = (double)segment->position_q16[axis] * metres_per_q16 +
                                  out->per_tick[axis] * (shown - (double)segment->tick);
        }
        blend_rotations(segment->rotation, segment->rotation, 0, out->rotation);
    }
    if (shown != tick) {
        memset(out->per_tick, 0, sizeof out->per_tick);
    }
}
