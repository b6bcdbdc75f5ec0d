#include "solver.h"

#include "contacts.h"
#include "free_motion.h"
#include "obstacles.h"

#include <assert.h>
#include <string.h>

enum { LEAST_CARRIED_MARGIN = LPL_FIXED_ONE / 2 };

static void turn(lpl_neighbour_body* body) {
    if (body->ticks_to_turn != 0 && --body->ticks_to_turn == 0) {
        memcpy(body->wish, body->next_wish, sizeof body->wish);
        memset(body->next_wish, 0, sizeof body->next_wish);
    }
}

static void sweep(const lpl_local_world* world, lpl_solver_body* body) {
    const int32_t* half = body->shape->half_size;
    body->margin =
        is_a(body, LPL_NEIGHBOUR_CARRIED)
            ? max32(LEAST_CARRIED_MARGIN * LPL_TUNING_RATE / (int32_t)world->tick_rate, LEAST_CARRIED_MARGIN)
            : min32(NORMAL_MARGIN, min32(half[X], min32(half[Y], half[Z])) >> 1);
    const int32_t margin = is_a(body, LPL_NEIGHBOUR_ASLEEP) ? 0 : body->margin;
    for (int axis = 0; axis < 3; ++axis) {
        const int32_t way = body->free.displacement[axis];
        body->min[axis] = body->start->offset[axis] - half[axis] + min32(way, 0) - margin;
        body->max[axis] = body->start->offset[axis] + half[axis] + max32(way, 0) + margin;
    }
}

static bool is_resting(const lpl_local_world* world, const lpl_solver_body* body) {
    const lpl_physics_rules* rules = world->rules;
    const bool is_supported = (body->flags & LPL_NEIGHBOUR_SUPPORTED) != 0;
    bool resting = !is_a(body, LPL_NEIGHBOUR_WALKER | LPL_NEIGHBOUR_SLEEPLESS) && rules->sleep_ticks != 0 &&
                   (body->flags & LPL_NEIGHBOUR_CARRIED) == 0 &&
                   (is_supported ? (body->support.displacement_x | body->support.displacement_z) == 0
                                 : body->start->material.gravity_step == 0);
    for (int axis = 0; axis < 3; ++axis) {
        resting = resting && abs32(body->axes[axis].velocity) < rules->sleep_speed &&
                  abs32(body->axes[axis].displacement) <=
                      lpl_per_tick(rules->sleep_speed, lpl_tick_length(world->tick_rate));
    }
    return resting;
}

static void finish(const lpl_local_world* world, const lpl_solver_body* body, lpl_neighbour_body* state) {
    state->rest_ticks = is_resting(world, body) ? state->rest_ticks + 1 : 0;
    const bool sleeps = state->rest_ticks != 0 && state->rest_ticks >= world->rules->sleep_ticks;
    const uint32_t dropped = is_a(body, LPL_NEIGHBOUR_WALKER) ? 0 : LPL_NEIGHBOUR_CARRIED;
    state->flags = (state->flags & (LPL_NEIGHBOUR_WALKER | LPL_NEIGHBOUR_SLEEPLESS)) |
                   (sleeps ? LPL_NEIGHBOUR_ASLEEP : body->flags & ~dropped);
    state->rest_ticks = sleeps ? 0 : state->rest_ticks;
    for (int axis = 0; axis < 3; ++axis) {
        state->offset[axis] = clamp32(state->offset[axis] + body->axes[axis].displacement,
                                      -LPL_NEIGHBOUR_MAX_OFFSET, LPL_NEIGHBOUR_MAX_OFFSET);
        state->velocity[axis] = sleeps ? 0 : limit_speed(body->axes[axis].velocity);
    }
}

/* The bodies that a chain of pressed contacts joins to the avatar. */
static uint32_t pushed_by_avatar(const uint32_t pressed[LPL_MOST_LOCAL_BODIES], uint32_t count) {
    uint32_t pushed = pressed[0];
    for (uint32_t known = 0; known != pushed;) {
        known = pushed;
        for (uint32_t index = 1; index < count; ++index) {
            pushed |= (known >> index & 1) != 0 ? pressed[index] : 0;
        }
    }
    return pushed & ~1U;
}

/* A sleeper that wakes takes with it those that lie on it. */
static void wake(const lpl_local_shape* shapes, lpl_neighbour_body* bodies, uint32_t count, uint32_t index) {
    if ((bodies[index].flags & LPL_NEIGHBOUR_ASLEEP) == 0) {
        return;
    }
    bodies[index].flags &= ~(uint32_t)LPL_NEIGHBOUR_ASLEEP;
    for (uint32_t other = 1; other < count; ++other) {
        int32_t gaps[3];
        for (int axis = 0; axis < 3; ++axis) {
            gaps[axis] = abs32(bodies[other].offset[axis] - bodies[index].offset[axis]) -
                         shapes[other].half_size[axis] - shapes[index].half_size[axis];
        }
        if (bodies[other].offset[Y] > bodies[index].offset[Y] && abs32(gaps[Y]) <= LPL_SKIN && gaps[X] < 0 &&
            gaps[Z] < 0) {
            wake(shapes, bodies, count, other);
        }
    }
}

lpl_local_outcome lpl_local_step(const lpl_local_world* world, const lpl_local_shape* shapes,
                                 lpl_neighbour_body* bodies, uint32_t count, const int32_t displacement[3]) {
    assert(count >= 1 && count <= LPL_MOST_LOCAL_BODIES);
    lpl_solver_body solved[LPL_MOST_LOCAL_BODIES];
    lpl_local_outcome outcome = {false, 0};
    uint32_t awake = 0;
    for (uint32_t index = 0; index < count; ++index) {
        lpl_solver_body* body = &solved[index];
        *body = (lpl_solver_body){.shape = &shapes[index], .start = &bodies[index]};
        if (index == 0 && displacement != NULL) {
            memcpy(body->free.velocity, bodies[0].velocity, sizeof body->free.velocity);
            memcpy(body->free.displacement, displacement, sizeof body->free.displacement);
        } else if (index != 0 && !is_a(body, LPL_NEIGHBOUR_ASLEEP)) {
            turn(&bodies[index]);
            lpl_move_freely(world, body);
            awake |= 1U << index;
        }
        sweep(world, body);
        outcome.met_avatar =
            outcome.met_avatar || (index != 0 && displacement != NULL && bounds_meet(&solved[0], body));
    }
    if (outcome.met_avatar) {
        solved[0].free.on_level = lpl_ends_on_level(world, &solved[0]);
        awake |= 1;
    }

    lpl_sleepers_met sleepers[LPL_MOST_LOCAL_BODIES];
    uint32_t pressed[LPL_MOST_LOCAL_BODIES];
    for (uint32_t index = 0; index < count; ++index) {
        sleepers[index] = (awake >> index & 1) != 0 ? lpl_wall_in(world, &solved[index], solved, count)
                                                    : (lpl_sleepers_met){0};
        pressed[index] = sleepers[index].hit;
    }
    lpl_solve_contacts(world, solved, count, awake, pressed);
    outcome.pushed = pushed_by_avatar(pressed, count);

    uint32_t woken = 0;
    for (uint32_t index = 0; index < count; ++index) {
        lpl_solver_body* body = &solved[index];
        if ((awake >> index & 1) != 0) {
            lpl_divert_on_level(world, body);
            const lpl_axis_state* axes = body->axes;
            const bool moved = (axes[X].displacement | axes[Y].displacement | axes[Z].displacement) != 0;
            woken |= sleepers[index].hit | (moved ? sleepers[index].resting : 0);
            finish(world, body, &bodies[index]);
        }
    }
    for (uint32_t index = 1; index < count; ++index) {
        if ((woken >> index & 1) != 0) {
            wake(shapes, bodies, count, index);
        }
    }
    return outcome;
}
