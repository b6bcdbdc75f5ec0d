#include "poses.h"

#include "../prediction/predictor.h"

#include <math.h>
#include <string.h>

static const uint64_t longest_fade_ns = 1000 * LPL_NS_PER_MS;

void lpl_interpolated_pose(const lpl_client* client, const lpl_shown* shown, double tick, lpl_pose* pose) {
    const lpl_replicas* replicas = &client->replicas;
    const double last_tick =
        (double)replicas->header.tick + client->def.max_extrapolation_ms * client->clock.tick_rate / 1000;
    if (shown->remains != NULL) {
        lpl_trail_pose(&shown->remains->trail, tick, (double)shown->remains->last_tick, pose);
    } else {
        lpl_trail_pose(&replicas->by_handle[shown->handle].trail, tick, last_tick, pose);
    }
    const uint64_t fine = shown->built_in[LPL_FIELD_FINE_POSITION];
    for (int axis = 0; fine != 0 && axis < 3; ++axis) {
        pose->position[axis] += (double)lpl_fine_to_q16(0, fine, axis) / 65536;
    }
}

/* v + 2 q × (q × v + w v), for the unit quaternion (q, w). */
static void turn_vector(const float rotation[4], double vector[3]) {
    double inner[3];
    for (int axis = 0; axis < 3; ++axis) {
        const int next = (axis + 1) % 3;
        const int last = (axis + 2) % 3;
        inner[axis] =
            rotation[next] * vector[last] - rotation[last] * vector[next] + rotation[3] * vector[axis];
    }
    for (int axis = 0; axis < 3; ++axis) {
        const int next = (axis + 1) % 3;
        const int last = (axis + 2) % 3;
        vector[axis] += 2 * (rotation[next] * inner[last] - rotation[last] * inner[next]);
    }
}

/* On an axis that is not pinned the entity follows its own trail, moved by as much as its base is drawn away
 * from the base's trail. */
static void follow_base(const lpl_base* base, const lpl_pose* on_trail, const lpl_pose* drawn,
                        lpl_pose* pose) {
    double offset[3];
    for (int axis = 0; axis < 3; ++axis) {
        offset[axis] = base->offset_q16[axis] / 65536.0;
    }
    if (base->turns) {
        turn_vector(drawn->rotation, offset);
        memcpy(pose->rotation, drawn->rotation, sizeof pose->rotation);
    }
    for (int axis = 0; axis < 3; ++axis) {
        const bool is_pinned = (base->pinned_axes >> axis & 1) != 0;
        pose->position[axis] = drawn->position[axis] +
                               (is_pinned ? offset[axis] : pose->position[axis] - on_trail->position[axis]);
        pose->per_tick[axis] =
            drawn->per_tick[axis] + (is_pinned ? 0 : pose->per_tick[axis] - on_trail->per_tick[axis]);
    }
}

static void find_poses(const lpl_client* client, const lpl_shown* shown, uint32_t depth, lpl_pose* on_trail,
                       lpl_pose* drawn) {
    if (shown->shot != LPL_NO_INDEX) {
        const lpl_shot* shot = &client->replicas.shots.list[shown->shot];
        *drawn = shot->pose;
        for (int axis = 0; shot->is_matched && axis < 3; ++axis) {
            drawn->per_tick[axis] *= LPL_MATCHED_PACE;
        }
        *on_trail = *drawn;
        return;
    }
    lpl_interpolated_pose(client, shown, client->stats.view_tick, on_trail);
    *drawn = *on_trail;
    const lpl_timeline* timeline = &client->replicas.timeline;
    const uint32_t base = shown->base.id != 0 && depth < LPL_MAX_BASE_DEPTH
                              ? lpl_timeline_find(timeline, shown->base.id)
                              : LPL_NO_INDEX;
    if (base != LPL_NO_INDEX) {
        lpl_pose base_on_trail;
        lpl_pose base_drawn;
        find_poses(client, &timeline->entities[base], depth + 1, &base_on_trail, &base_drawn);
        follow_base(&shown->base, &base_on_trail, &base_drawn, drawn);
    }
    if (shown->error_ns != 0 && client->now_ns - shown->error_ns < longest_fade_ns) {
        const double kept = exp((double)(client->now_ns - shown->error_ns) * -1e-9 / LPL_FADE_SECONDS);
        for (int axis = 0; axis < 3; ++axis) {
            drawn->position[axis] += shown->error[axis] * kept;
        }
    }
    lpl_predictor_pose(client, shown->id, drawn);
}

void lpl_drawn_pose(const lpl_client* client, const lpl_shown* shown, lpl_pose* pose) {
    lpl_pose on_trail;
    find_poses(client, shown, 0, &on_trail, pose);
}

void lpl_fade_from(const lpl_client* client, lpl_shown* shown, const lpl_pose* before) {
    lpl_pose after;
    shown->error_ns = 0;
    lpl_drawn_pose(client, shown, &after);
    for (int axis = 0; axis < 3; ++axis) {
        /* A wider gap is not worth hiding. The bound also keeps errors from piling up along a chain. */
        const double gap = before->position[axis] - after.position[axis];
        shown->error[axis] = fabs(gap) <= 16 ? (float)gap : 0;
    }
    shown->error_ns = client->now_ns;
}
