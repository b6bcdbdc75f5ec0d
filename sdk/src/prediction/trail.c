#include "trail.h"

#include "proto/messages/packed_rotation.h"
#include "proto/messages/snapshot.h"

#include <assert.h>
#include <math.h>

static const double metres_per_step = (1 << LPL_GRID_SHIFT) / 65536.0;

static const lpl_sample* sample_at(const lpl_trail* trail, const lpl_sample* older, unsigned age) {
    return age == 0 ? &trail->newest
                    : &older[(trail->last_older + LPL_TRAIL_SAMPLES + 1 - age) % LPL_TRAIL_SAMPLES *
                             LPL_TRAIL_STRIDE];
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

void lpl_trail_pose(const lpl_trail* trail, const lpl_sample* older, double tick,
                    double max_extrapolation_ticks, lpl_pose* out) {
    assert(trail->count != 0);
    unsigned age = 0;
    while (age + 2 < trail->count && (double)sample_at(trail, older, age + 1)->tick > tick) {
        ++age;
    }
    const lpl_sample* to = sample_at(trail, older, age);
    const lpl_sample* from = sample_at(trail, older, trail->count > 1 ? age + 1 : 0);
    const double span = from == to ? 1 : (double)(to->tick - from->tick);
    const double shown = fmax(fmin(tick, (double)to->tick + (trail->resting ? 0 : max_extrapolation_ticks)),
                              (double)from->tick);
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
