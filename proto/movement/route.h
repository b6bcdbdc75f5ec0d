/* How a platform follows its route. The server steers by this, and a client predicts by it. Lengths are Q16.
 */
#ifndef LPL_PROTO_ROUTE_H
#define LPL_PROTO_ROUTE_H

#include "proto/movement/scenery.h"

/* The velocity that goes `step` toward a goal in one tick, or onto the goal if that is nearer. Physics turns
 * it back into exactly that displacement. */
static inline void lpl_route_velocity(const int64_t to_goal[3], int32_t step, uint32_t tick_rate,
                                      int32_t velocity[3]) {
    int64_t way[3] = {to_goal[0], to_goal[1], to_goal[2]};
    /* A way across the world is too long to square, and only its direction matters. */
    while (lpl_max(lpl_abs(way[0]), lpl_max(lpl_abs(way[1]), lpl_abs(way[2]))) > INT32_MAX / 2) {
        for (int axis = 0; axis < 3; ++axis) {
            way[axis] /= 2;
        }
    }
    const int64_t distance = lpl_isqrt((uint64_t)(way[0] * way[0] + way[1] * way[1] + way[2] * way[2]));
    for (int axis = 0; axis < 3; ++axis) {
        if (distance > step) {
            /* To the nearest, so that even the shortest step moves on some axis. */
            way[axis] = (way[axis] * step + (way[axis] < 0 ? -distance : distance) / 2) / distance;
        }
        velocity[axis] = (int32_t)lpl_min(lpl_max(way[axis] * tick_rate, -LPL_MAX_SPEED), LPL_MAX_SPEED);
    }
}

enum { LPL_MOST_GOALS = 4 };

/* What a platform is about to do. */
typedef struct lpl_route_plan {
    /* How far it goes in a tick. With 0 it has no route, and keeps its velocity. */
    int32_t step;
    /* The ticks for which it still stands, and for which it will at each goal. */
    uint32_t pause_ticks;
    uint32_t wait_ticks;
    /* From the platform to its next few waypoints. There is at least one. */
    uint32_t goal_count;
    int64_t goals[LPL_MOST_GOALS][3];
} lpl_route_plan;

/* Gives the velocity of the next tick, and takes the plan through that tick. It stays at the last goal. */
static inline void lpl_follow_route(lpl_route_plan* plan, uint32_t tick_rate, int32_t velocity[3]) {
    if ((plan->goals[0][0] | plan->goals[0][1] | plan->goals[0][2]) == 0 && plan->goal_count > 1) {
        plan->pause_ticks = plan->wait_ticks;
        --plan->goal_count;
        for (uint32_t place = 0; place < 3 * plan->goal_count; ++place) {
            plan->goals[place / 3][place % 3] = plan->goals[place / 3 + 1][place % 3];
        }
    }
    if (plan->pause_ticks != 0) {
        --plan->pause_ticks;
        velocity[0] = velocity[1] = velocity[2] = 0;
        return;
    }
    lpl_route_velocity(plan->goals[0], plan->step, tick_rate, velocity);
    for (uint32_t place = 0; place < 3 * plan->goal_count; ++place) {
        plan->goals[place / 3][place % 3] -= lpl_per_tick(velocity[place % 3], lpl_tick_length(tick_rate));
    }
}

#endif
