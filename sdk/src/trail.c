#include "trail.h"

#include "proto/packed_rotation.h"
#include "proto/snapshot.h"

#include <math.h>

static const double metres_per_step = (1 << LPL_GRID_SHIFT) / 65536.0;

static const lpl_sample* sample_at(const lpl_trail* trail, unsigned age) {
    return &trail->samples[(trail->newest + LPL_TRAIL_SAMPLES - age) % LPL_TRAIL_SAMPLES];
}

static void push(lpl_trail* trail, const lpl_sample* sample) {
    trail->newest = (trail->newest + 1) % LPL_TRAIL_SAMPLES;
    trail->count += trail->count < LPL_TRAIL_SAMPLES;
    trail->samples[trail->newest] = *sample;
}

void lpl_trail_add(lpl_trail* trail, const lpl_sample* sample, uint32_t interval_ticks) {
    if (trail->count == 0 || sample->tick <= sample_at(trail, 0)->tick) {
        trail->count = 0;
        trail->resting = true;
        push(trail, sample);
        return;
    }
    lpl_sample last = *sample_at(trail, 0);
    if (trail->resting && sample->tick - last.tick > interval_ticks) {
        /* Nothing is sent of what rests, so it was still there one snapshot ago. */
        last.tick = sample->tick - interval_ticks;
        push(trail, &last);
    }
    trail->resting = sample->x == last.x && sample->y == last.y && sample->z == last.z;
    push(trail, sample);
}

static void blend_rotations(uint32_t from, uint32_t to, double share, float out[4]) {
    int32_t a[4];
    int32_t b[4];
    lpl_rotation_unpack(from, a);
    lpl_rotation_unpack(to, b);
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

void lpl_trail_pose(const lpl_trail* trail, double tick, double max_extrapolation_ticks, lpl_pose* out) {
    unsigned age = 0;
    while (age + 2 < trail->count && (double)sample_at(trail, age + 1)->tick > tick) {
        ++age;
    }
    const lpl_sample* to = sample_at(trail, age);
    const lpl_sample* from = sample_at(trail, trail->count > 1 ? age + 1 : 0);
    const double span = from == to ? 1 : (double)(to->tick - from->tick);
    const double shown = fmax(fmin(tick, (double)to->tick + max_extrapolation_ticks), (double)from->tick);
    const double share = (shown - (double)from->tick) / span;

    const double starts[3] = {(double)from->x, from->y, (double)from->z};
    const double ends[3] = {(double)to->x, to->y, (double)to->z};
    for (int axis = 0; axis < 3; ++axis) {
        const double way = ends[axis] - starts[axis];
        out->position[axis] = (starts[axis] + way * share) * metres_per_step;
        out->per_tick[axis] = shown == tick ? way / span * metres_per_step : 0;
    }
    blend_rotations(from->rotation, to->rotation, fmin(share, 1), out->rotation);
}
