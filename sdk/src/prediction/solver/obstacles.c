#include "obstacles.h"

#include "relative_motion.h"

typedef struct obstacle {
    int32_t centre[3];
    int32_t half_size[3];
    int32_t velocity[3];
    int32_t displacement[3];
    int32_t friction;
    uint64_t id;
    bool is_static;
    bool sleeps;
} obstacle;

typedef struct verdict {
    bool hit;
    bool rests_on_body;
} verdict;

static void start_body(const lpl_local_world* world, lpl_solver_body* body) {
    const lpl_free_motion* free = &body->free;
    for (int axis = 0; axis < 3; ++axis) {
        const int32_t displacement = free->displacement[axis];
        body->axes[axis] = (lpl_axis_state){.displacement = displacement,
                                            .velocity = free->velocity[axis],
                                            .walls = {{body->margin + max32(-displacement, 0), YIELDING},
                                                      {body->margin + max32(displacement, 0), YIELDING}}};
    }
    const int32_t ground = to_ground(world, body);
    if (-ground <= body->axes[Y].walls[BELOW].room) {
        body->axes[Y].walls[BELOW] = (lpl_wall){-ground, 0};
    }
    body->support = free->on_level
                        ? (lpl_support){.height = free->displacement[Y],
                                        .flags = LPL_NEIGHBOUR_SUPPORTED | LPL_NEIGHBOUR_ON_LEVEL,
                                        .velocity = {free->velocity[X], free->velocity[Y], free->velocity[Z]}}
                        : (lpl_support){.height = ground,
                                        .flags = LPL_NEIGHBOUR_SUPPORTED,
                                        .friction = world->rules->ground_friction};
}

static bool is_within_bounds(const lpl_solver_body* body, const obstacle* met) {
    bool within = true;
    for (int axis = 0; axis < 3; ++axis) {
        const int32_t way = met->displacement[axis];
        within = within && met->centre[axis] - met->half_size[axis] + min32(way, 0) <= body->max[axis] &&
                 met->centre[axis] + met->half_size[axis] + max32(way, 0) >= body->min[axis];
    }
    return within;
}

static void stand_over(lpl_solver_body* body, const obstacle* met, int32_t room, bool firm, bool moves) {
    const lpl_support offer = {-room,
                               (firm ? LPL_NEIGHBOUR_SUPPORTED : 0U) |
                                   (met->is_static ? 0U : LPL_NEIGHBOUR_ON_BODY) |
                                   (moves ? LPL_NEIGHBOUR_CARRIED : 0U),
                               met->id,
                               {met->velocity[X], met->velocity[Y], met->velocity[Z]},
                               met->displacement[X],
                               met->displacement[Z],
                               met->friction};
    offer_support(&body->support, &offer);
}

static verdict meet_obstacle(const lpl_local_world* world, lpl_solver_body* body, const obstacle* met) {
    /* A controller has taken a character around fixtures, so they only hem it in where it ends up. */
    const bool steered_clear = is_a(body, LPL_NEIGHBOUR_CHARACTER) && !met->sleeps;
    lpl_relative_motion relative = {.above_on_ties = met->id > body->shape->id};
    for (int axis = 0; axis < 3; ++axis) {
        const int32_t way = met->displacement[axis] - body->axes[axis].displacement;
        relative.offset[axis] = met->centre[axis] - body->start->offset[axis] + (steered_clear ? way : 0);
        relative.displacement[axis] = steered_clear ? 0 : way;
        relative.span[axis] = body->shape->half_size[axis] + met->half_size[axis];
    }
    verdict found = {false, false};
    const int axis = lpl_contact_axis(&relative);
    if (axis == NO_AXIS) {
        return found;
    }
    lpl_axis_state* state = &body->axes[axis];
    const int side = b_is_above(&relative, axis) ? ABOVE : BELOW;
    const int32_t outward = side == ABOVE ? 1 : -1;
    const bool is_floor = axis == Y && side == BELOW;
    const int32_t gap = gap_on(&relative, axis);
    const int32_t room = steered_clear ? (gap > 0 ? gap : 0) + outward * state->displacement
                                       : gap + outward * met->displacement[axis];

    bool firm = true;
    if (met->sleeps) {
        const int32_t gentle = is_floor ? world->rules->sleep_speed + body->start->material.gravity_step : 0;
        found.hit =
            (closing_on(&relative, axis) >= gap && outward * state->velocity > gentle) || gap < -LPL_SKIN;
        found.rests_on_body = b_is_above(&relative, Y) && abs32(gap_on(&relative, Y)) <= LPL_SKIN &&
                              gap_on(&relative, X) < 0 && gap_on(&relative, Z) < 0;
        firm = is_floor && !found.hit;
    }
    add_wall(&state->walls[side],
             (lpl_wall){room, firm && !steered_clear ? outward * met->velocity[axis] : YIELDING});
    const bool moves = (met->velocity[X] | met->velocity[Y] | met->velocity[Z]) != 0;
    if (is_floor && steered_clear) {
        const lpl_support offer = {.height = -room,
                                   .flags = LPL_NEIGHBOUR_SUPPORTED | (moves ? LPL_NEIGHBOUR_CARRIED : 0U),
                                   .id = met->id,
                                   .velocity = {0, body->free.velocity[Y], 0}};
        offer_support(&body->support, &offer);
    } else if (is_floor) {
        stand_over(body, met, room, firm, moves);
    } else if (moves && room < 0) {
        body->flags |= LPL_NEIGHBOUR_CARRIED;
    }
    return found;
}

static void meet_walls(lpl_solver_body* body) {
    for (int axis = 0; axis < 3; ++axis) {
        lpl_axis_state* state = &body->axes[axis];
        const int32_t low = state->walls[BELOW].room;
        const int32_t high = state->walls[ABOVE].room;
        if (low + high < 0) {
            const int32_t clear = is_a(body, LPL_NEIGHBOUR_CHARACTER) ? state->displacement : 0;
            state->walls[BELOW].room = max32(low, -max32(high, clear));
            state->walls[ABOVE].room = max32(high, -max32(low, -clear));
        }
        keep_within_walls(state, restitution_on(body, axis));
    }
}

static void meet_fixtures(const lpl_local_world* world, lpl_solver_body* body) {
    for (uint32_t index = 0; index < world->fixture_count; ++index) {
        const lpl_local_fixture* fixture = &world->fixtures[index];
        if (fixture->solid.kind != LPL_SOLID_BOX || !layers_collide(body->shape->layers, fixture->layers)) {
            continue;
        }
        /* A client is not told a fixture's friction, and most grip at least as well as what lies on them. */
        obstacle met = {.friction = UINT8_MAX, .id = fixture->id, .is_static = !fixture->is_kinematic};
        for (int axis = 0; axis < 3; ++axis) {
            met.half_size[axis] = (fixture->solid.max[axis] - fixture->solid.min[axis]) / 2;
            met.centre[axis] = fixture->solid.min[axis] + met.half_size[axis];
            met.velocity[axis] = fixture->velocity[axis];
            met.displacement[axis] = lpl_per_tick(met.velocity[axis], lpl_tick_length(world->tick_rate));
        }
        if (is_within_bounds(body, &met)) {
            (void)meet_obstacle(world, body, &met);
        }
    }
}

lpl_sleepers_met lpl_wall_in(const lpl_local_world* world, lpl_solver_body* body,
                             const lpl_solver_body* bodies, uint32_t count) {
    start_body(world, body);
    meet_fixtures(world, body);
    lpl_sleepers_met sleepers = {0, 0};
    for (uint32_t index = 0; index < count; ++index) {
        const lpl_solver_body* other = &bodies[index];
        if (!is_a(other, LPL_NEIGHBOUR_ASLEEP) ||
            !layers_collide(body->shape->layers, other->shape->layers)) {
            continue;
        }
        obstacle met = {.friction = other->start->material.friction, .id = other->shape->id, .sleeps = true};
        for (int axis = 0; axis < 3; ++axis) {
            met.centre[axis] = other->start->offset[axis];
            met.half_size[axis] = other->shape->half_size[axis];
        }
        if (is_within_bounds(body, &met)) {
            const verdict found = meet_obstacle(world, body, &met);
            sleepers.hit |= (uint32_t)found.hit << index;
            sleepers.resting |= (uint32_t)found.rests_on_body << index;
        }
    }
    meet_walls(body);
    return sleepers;
}
