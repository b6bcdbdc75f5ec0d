#include "free_motion.h"

#include "proto/geometry/walk.h"

#include <string.h>

static const lpl_gait usual_gait = {LPL_DEFAULT_STEP_HEIGHT, LPL_DEFAULT_MAX_SLOPE};

typedef struct surroundings {
    lpl_mover mover;
    lpl_solid boxes[LPL_MOST_LOCAL_FIXTURES];
} surroundings;

/* False if there is only the ground plane. */
static bool surround(const lpl_local_world* world, const lpl_solver_body* body, bool with_upright,
                     surroundings* around) {
    lpl_mover* mover = &around->mover;
    *mover = (lpl_mover){.ground = to_ground(world, body), .level = world->level, .boxes = around->boxes};
    int32_t back[3];
    for (int axis = 0; axis < 3; ++axis) {
        mover->origin[axis] = world->origin[axis] + body->start->offset[axis];
        mover->half_size[axis] = body->shape->half_size[axis];
        back[axis] = -body->start->offset[axis];
    }
    for (uint32_t index = 0; index < world->fixture_count; ++index) {
        const lpl_local_fixture* fixture = &world->fixtures[index];
        if ((fixture->solid.kind != LPL_SOLID_BOX || with_upright) &&
            layers_collide(body->shape->layers, fixture->layers)) {
            around->boxes[mover->box_count] = fixture->solid;
            lpl_move_box(&around->boxes[mover->box_count++], back);
        }
    }
    return mover->box_count != 0 || world->level->tile_count != 0;
}

static bool is_level(int32_t met) {
    return met != LPL_MET_NOTHING && met != LPL_MET_GROUND;
}

static int32_t damp(int32_t velocity, uint32_t loss) {
    const int32_t lost = (int32_t)(((uint64_t)(uint32_t)abs32(velocity) * loss + UINT32_MAX) >> 32);
    return velocity < 0 ? velocity + lost : velocity - lost;
}

/* Takes out of a velocity what heads into a plane. Returns whether the body bounces. */
static bool strike(int32_t velocity[3], const int32_t normal[3], int32_t restitution, int32_t friction) {
    int32_t slip[3] = {velocity[X], velocity[Y], velocity[Z]};
    lpl_slide(slip, normal);
    const int32_t into[3] = {velocity[X] - slip[X], velocity[Y] - slip[Y], velocity[Z] - slip[Z]};
    const int32_t approach = (int32_t)lpl_isqrt((uint64_t)lpl_dot(into, into));
    const int64_t bounce = rebound(approach, restitution);
    const int64_t grip = (int64_t)approach * friction >> MATERIAL_BITS;
    const int64_t speed = grip == 0 ? 1 : lpl_max(lpl_isqrt((uint64_t)lpl_dot(slip, slip)), 1);
    for (int axis = 0; axis < 3; ++axis) {
        velocity[axis] = limit_speed(lpl_saturate(slip[axis] * lpl_max(speed - grip, 0) / speed -
                                                  (bounce == 0 ? 0 : into[axis] * bounce / approach)));
    }
    return bounce != 0;
}

/* Moves `at` out of what it is in, and finds what lies right under it. */
static void find_floor(const lpl_mover* mover, int32_t at[3], int32_t settled[3], lpl_bump* bump) {
    for (int round = 0; round < 2; ++round) {
        int32_t down[3] = {0, -lpl_probe_depth(4 * LPL_FIXED_ONE), 0};
        memcpy(settled, at, 3 * sizeof *at);
        lpl_move(mover, settled, down, bump);
        if (!bump->inside || round != 0) {
            return;
        }
        lpl_push_out(mover, at);
    }
}

static void coast(const lpl_local_world* world, const lpl_mover* mover, lpl_solver_body* body) {
    int32_t* const velocity = body->free.velocity;
    int32_t* const at = body->free.displacement;
    const int32_t friction = min32(body->start->material.friction, world->rules->ground_friction);
    int32_t way[3] = {at[X], at[Y], at[Z]};
    at[X] = at[Y] = at[Z] = 0;
    lpl_bump bump;
    int32_t settled[3];
    find_floor(mover, at, settled, &bump);

    lpl_planes planes = {.count = 0};
    const int32_t* const normal = bump.impact.normal;
    if (is_level(bump.met) && lpl_is_walkable(normal, LPL_STEEPEST_MAX_SLOPE) &&
        lpl_dot(velocity, normal) < 0) {
        body->free.on_level = !strike(velocity, normal, restitution_on(body, Y), friction);
        for (int axis = 0; axis < 3; ++axis) {
            at[axis] = settled[axis];
            way[axis] = lpl_per_tick(velocity[axis], lpl_tick_length(world->tick_rate));
        }
        lpl_add_plane(&planes, normal);
        lpl_slide(way, normal);
        lpl_regain_clearance(way, &bump, normal);
    }
    while (planes.count < LPL_MOST_BUMPS && !lpl_is_zero(way) && lpl_move(mover, at, way, &bump)) {
        lpl_add_plane(&planes, normal);
        lpl_slide_among(way, &planes);
        if (bump.met == LPL_MET_GROUND) {
            continue;
        }
        const bool lands = lpl_is_walkable(normal, LPL_STEEPEST_MAX_SLOPE);
        if (strike(velocity, normal, body->start->material.restitution, lands ? friction : 0)) {
            return;
        }
        lpl_slide_among(velocity, &planes);
        body->free.on_level = body->free.on_level || lands;
    }
}

static void drive(const lpl_local_world* world, const lpl_mover* mover, lpl_solver_body* body) {
    lpl_free_motion* free = &body->free;
    const bool keeps_feet =
        is_a(body, LPL_NEIGHBOUR_ON_LEVEL) && (is_a(body, LPL_NEIGHBOUR_ON_BODY) || free->velocity[Y] <= 0);
    const lpl_footing footing = keeps_feet                            ? LPL_STANDS
                                : is_a(body, LPL_NEIGHBOUR_SUPPORTED) ? LPL_PUSHES_OFF
                                                                      : LPL_AIRBORNE;
    const int32_t by[3] = {free->displacement[X],
                           lpl_per_tick(free->velocity[Y], lpl_tick_length(world->tick_rate)),
                           free->displacement[Z]};
    int32_t from[3] = {0};
    lpl_path path = lpl_walk(mover, &usual_gait, from, by, footing);
    if (path.inside) {
        lpl_push_out(mover, from);
        path = lpl_walk(mover, &usual_gait, from, by, footing);
    }
    if (path.floor == LPL_MET_GROUND && by[Y] > 0) {
        path = lpl_walk(mover, &usual_gait, from, by, LPL_PUSHES_OFF);
    } else if (path.floor == LPL_MET_GROUND) {
        path.at[Y] = max32(path.at[Y], from[Y] + by[Y]);
    }
    free->on_level = is_level(path.floor);
    path.floor = free->on_level ? path.floor : LPL_MET_NOTHING;
    lpl_clip_velocity(free->velocity, &path);
    memcpy(free->displacement, path.at, sizeof path.at);
}

/* Another player's avatar walks as its controller would with the last input held. */
static void walk(const lpl_local_world* world, lpl_solver_body* body) {
    const lpl_neighbour_body* start = body->start;
    const uint32_t tick_length = lpl_tick_length(world->tick_rate);
    int32_t change_x = start->wish[0] - start->velocity[X];
    int32_t change_z = start->wish[1] - start->velocity[Z];
    lpl_limit_length(&change_x, &change_z, lpl_per_tick(start->acceleration, tick_length));
    int32_t* const velocity = body->free.velocity;
    velocity[X] = start->velocity[X] + change_x;
    velocity[Y] = limit_speed(start->velocity[Y] - start->material.gravity_step);
    velocity[Z] = start->velocity[Z] + change_z;

    surroundings around;
    (void)surround(world, body, true, &around);
    const int32_t from[3] = {0};
    const int32_t by[3] = {lpl_per_tick(velocity[X], tick_length), lpl_per_tick(velocity[Y], tick_length),
                           lpl_per_tick(velocity[Z], tick_length)};
    const lpl_footing footing = !is_a(body, LPL_NEIGHBOUR_SUPPORTED) ? LPL_AIRBORNE
                                : is_a(body, LPL_NEIGHBOUR_ON_BODY)  ? LPL_PUSHES_OFF
                                                                     : LPL_STANDS;
    const lpl_path path = lpl_walk(&around.mover, &usual_gait, from, by, footing);
    lpl_clip_velocity(velocity, &path);
    memcpy(body->free.displacement, path.at, sizeof path.at);
    body->free.on_level =
        path.floor == LPL_MET_LEVEL || (path.floor >= 0 && around.boxes[path.floor].kind != LPL_SOLID_BOX);
}

static void integrate(const lpl_local_world* world, lpl_solver_body* body) {
    const lpl_neighbour_body* start = body->start;
    lpl_free_motion* free = &body->free;
    for (int axis = 0; axis < 3; ++axis) {
        const int32_t weight = axis == Y ? start->material.gravity_step : 0;
        free->velocity[axis] =
            axis != Y && is_a(body, LPL_NEIGHBOUR_DRIVEN)
                ? start->wish[axis / 2]
                : limit_speed(damp(start->velocity[axis] - weight, start->material.damping_loss));
        free->displacement[axis] = lpl_per_tick(free->velocity[axis], lpl_tick_length(world->tick_rate));
    }
    free->displacement[Y] = max32(free->displacement[Y], to_ground(world, body));
    body->is_pressed_down = start->velocity[Y] - free->velocity[Y] > BOUNCE_SPEED && free->velocity[Y] < 0 &&
                            (start->velocity[Y] >= 0 || is_a(body, LPL_NEIGHBOUR_SUPPORTED));
}

void lpl_move_freely(const lpl_local_world* world, lpl_solver_body* body) {
    if (is_a(body, LPL_NEIGHBOUR_CHARACTER)) {
        walk(world, body);
        return;
    }
    integrate(world, body);
    surroundings around;
    if (surround(world, body, false, &around)) {
        (is_a(body, LPL_NEIGHBOUR_DRIVEN) ? drive : coast)(world, &around.mover, body);
    }
}

bool lpl_ends_on_level(const lpl_local_world* world, const lpl_solver_body* body) {
    surroundings around;
    if (body->free.velocity[Y] != 0 || !surround(world, body, false, &around)) {
        return false;
    }
    const lpl_gait gait = {0, LPL_STEEPEST_MAX_SLOPE};
    lpl_path probe = lpl_path_from(body->free.displacement);
    lpl_fall(&around.mover, &gait, lpl_probe_depth(gait.max_slope), &probe);
    return is_level(probe.floor);
}

static bool is_within_walls(const lpl_solver_body* body, const int32_t at[3]) {
    bool within = true;
    for (int axis = 0; axis < 3; ++axis) {
        const lpl_wall* walls = body->axes[axis].walls;
        within =
            within && at[axis] >= min32(-walls[BELOW].room, 0) && at[axis] <= max32(walls[ABOVE].room, 0);
    }
    return within;
}

void lpl_divert_on_level(const lpl_local_world* world, lpl_solver_body* body) {
    lpl_axis_state* const axes = body->axes;
    const int32_t* const from = body->free.displacement;
    int32_t wanted[3] = {axes[X].displacement, axes[Y].displacement, axes[Z].displacement};
    const int32_t change[3] = {wanted[X] - from[X], wanted[Y] - from[Y], wanted[Z] - from[Z]};
    surroundings around;
    if (lpl_is_zero(change) || !surround(world, body, false, &around)) {
        return;
    }
    lpl_path path = lpl_path_from(from);
    if ((body->flags & LPL_NEIGHBOUR_ON_LEVEL) != 0 && change[Y] == 0) {
        const lpl_gait gait = {min32(2 * body->margin, LPL_FIXED_ONE), LPL_DEFAULT_MAX_SLOPE};
        path = lpl_walk(&around.mover, &gait, from, change, LPL_STANDS);
        path.at[Y] = max32(path.at[Y], min32(-axes[Y].walls[BELOW].room, wanted[Y]));
    } else {
        lpl_slide_move(&around.mover, path.at, change, &path.walls);
    }
    if (!is_within_walls(body, path.at)) {
        path = lpl_path_from((const int32_t[3]){0});
        lpl_slide_move(&around.mover, path.at, wanted, &path.walls);
    }
    if (!is_within_walls(body, path.at)) {
        lpl_bump bump;
        memset(path.at, 0, sizeof path.at);
        lpl_move(&around.mover, path.at, wanted, &bump);
    }
    int32_t velocity[3] = {axes[X].velocity, axes[Y].velocity, axes[Z].velocity};
    if (path.walls.count != 0) {
        lpl_slide_among(velocity, &path.walls);
    }
    for (int axis = 0; axis < 3; ++axis) {
        axes[axis].displacement = path.at[axis];
        axes[axis].velocity = velocity[axis];
    }
}
