#include "proto/movement/character.h"

#include "proto/geometry/walk.h"

#include <assert.h>
#include <string.h>

enum { X, Y, Z };

static const int32_t at_rest[3] = {0, 0, 0};

static int32_t within(int64_t value, int64_t limit) {
    return (int32_t)lpl_min(lpl_max(value, -limit), limit);
}

static lpl_gait gait_of(const lpl_character_rules* rules) {
    return (lpl_gait){rules->step_height, rules->max_slope};
}

/* It walks, climbs and slides, after being pushed out of something, and looks past a kerb from there. */
static int32_t range_for(const lpl_character_rules* rules, int64_t travel) {
    return lpl_saturate(2 * travel + (travel * rules->max_slope >> LPL_FIXED_BITS) + LPL_FURTHEST_PUSH +
                        2 * (int64_t)rules->step_height + 4 * (int64_t)lpl_probe_depth(rules->max_slope));
}

/* Enough for a move that nothing turns aside, as most are. */
static int32_t short_range_for(const lpl_character_rules* rules, int64_t travel) {
    return lpl_saturate(travel + (travel * rules->max_slope >> LPL_FIXED_BITS) + rules->step_height +
                        4 * (int64_t)lpl_probe_depth(rules->max_slope));
}

static bool has_triangles(const lpl_mover* mover) {
    return mover->level != NULL && mover->level->tile_count != 0;
}

/* Gathers all that a move can touch, once the short range is covered. */
static void cover_detours(lpl_controller* controller, int64_t travel) {
    if (controller->around.mover.box_count != 0 || has_triangles(&controller->around.mover)) {
        lpl_vicinity_cover(&controller->around, controller->at, range_for(&controller->rules, travel));
    }
}

static int64_t travel_of(const int32_t way[3]) {
    return lpl_max(lpl_abs(way[X]) + lpl_abs(way[Z]), lpl_abs(way[Y]));
}

int32_t lpl_character_range(const lpl_character_rules* rules, const lpl_scenery* scenery,
                            const int32_t velocity[3]) {
    const int64_t gained =
        2 * (int64_t)lpl_top_speed(rules) + rules->jump_speed +
        lpl_per_tick(lpl_fixed_mul(scenery->gravity, rules->gravity_scale), scenery->tick_length);
    const int64_t speed = lpl_min(travel_of(velocity) + gained, 2 * (int64_t)LPL_MAX_SPEED);
    return range_for(rules, lpl_per_tick((int32_t)speed, scenery->tick_length));
}

static void clip_by_planes(int32_t velocity[3], const lpl_planes* planes) {
    lpl_planes first = *planes;
    for (first.count = 1; first.count <= planes->count; ++first.count) {
        lpl_slide_among(velocity, &first);
    }
}

void lpl_controller_set_carry(lpl_controller* controller, const int32_t carry[3]) {
    for (int axis = 0; axis < 3; ++axis) {
        controller->velocity[axis] =
            within((int64_t)controller->velocity[axis] + controller->state.carry[axis] - carry[axis],
                   2 * (int64_t)LPL_MAX_SPEED);
        controller->state.carry[axis] = carry[axis];
    }
    controller->state.ride = 0;
}

/* In the air it keeps the speed along the ground that it had from its ride, and steers relative to that. A
 * climber keeps all of its ladder's velocity. */
static void leave_ride(lpl_controller* controller) {
    const int32_t* carry = controller->state.carry;
    if (controller->state.mode == LPL_MODE_CLIMBING) {
        controller->state.ride = 0;
        return;
    }
    lpl_controller_set_carry(controller, controller->on_body ? at_rest : (int32_t[]){carry[X], 0, carry[Z]});
}

/* The body that it rode in the last tick, if it still stands on that. */
static const lpl_fixture* find_ride(const lpl_controller* controller) {
    const lpl_vicinity* around = &controller->around;
    for (uint32_t index = 0; index < around->mover.box_count; ++index) {
        if (around->fixtures.details[index].id == controller->state.ride) {
            const int32_t down[3] = {0, -2 * lpl_probe_depth(controller->rules.max_slope), 0};
            const lpl_sweep sweep = lpl_mover_sweep(&around->mover, at_rest, down);
            lpl_impact unused;
            return controller->velocity[Y] <= 0 &&
                           lpl_sweep_solid(&sweep, &around->fixtures.solids[index], &unused) == LPL_HITS
                       ? &around->fixtures.details[index]
                       : NULL;
        }
    }
    return NULL;
}

/* Changes the way that the character is carried, so that no moving box runs into it. */
static void give_way(const lpl_vicinity* around, int32_t by[3]) {
    for (uint32_t index = around->still_count; index < around->mover.box_count; ++index) {
        int32_t travel[3];
        int32_t way[3];
        for (int axis = 0; axis < 3; ++axis) {
            travel[axis] =
                lpl_per_tick(around->fixtures.details[index].velocity[axis], around->scenery->tick_length);
            way[axis] = by[axis] - travel[axis];
        }
        const lpl_solid* box = &around->fixtures.solids[index];
        const lpl_sweep sweep = lpl_mover_sweep(&around->mover, at_rest, way);
        lpl_impact impact;
        if (lpl_is_zero(way) || lpl_sweep_solid(&sweep, box, &impact) != LPL_HITS) {
            continue;
        }
        int32_t made[3];
        lpl_way_to_impact(&sweep, &impact, box->kind == LPL_SOLID_BOX ? 0 : LPL_CLEARANCE, made);
        for (int axis = 0; axis < 3; ++axis) {
            way[axis] -= made[axis];
        }
        lpl_slide(way, impact.normal);
        for (int axis = 0; axis < 3; ++axis) {
            by[axis] = within((int64_t)travel[axis] + made[axis] + way[axis],
                              lpl_per_tick(LPL_MAX_SPEED, around->scenery->tick_length));
        }
    }
}

static void follow_kinematic_bodies(lpl_controller* controller) {
    lpl_vicinity* around = &controller->around;
    const lpl_fixture* ride = controller->state.ride != 0 ? find_ride(controller) : NULL;
    if (ride != NULL) {
        /* Whatever the ride does, the character's velocity relative to it stays. */
        memcpy(controller->state.carry, ride->velocity, sizeof ride->velocity);
    } else {
        leave_ride(controller);
    }
    int32_t by[3];
    for (int axis = 0; axis < 3; ++axis) {
        by[axis] = lpl_per_tick(controller->state.carry[axis], around->scenery->tick_length);
    }
    give_way(around, by);
    if (lpl_is_zero(by)) {
        return;
    }
    int32_t reach[3];
    bool is_covered = true;
    for (int axis = 0; axis < 3; ++axis) {
        reach[axis] =
            (int32_t)lpl_max(around->mover.half_size[axis] + 2 * lpl_taxicab(by), around->reach[axis]);
        is_covered = is_covered && reach[axis] == around->reach[axis];
    }
    if (!is_covered) {
        lpl_vicinity_gather(around, reach);
    }
    /* Nothing takes it into what stands still. A box that presses it against that ends up overlapping it. */
    lpl_mover among_still = around->mover;
    among_still.box_count = around->still_count;
    lpl_planes planes;
    lpl_slide_move(&among_still, controller->at, by, &planes);
    clip_by_planes(controller->state.carry, &planes);
}

void lpl_controller_begin(lpl_controller* controller, const lpl_character_rules* rules,
                          const lpl_scenery* scenery, const lpl_character* character) {
    assert(lpl_rules_fault(rules) == NULL);
    controller->rules = *rules;
    controller->state = character->state;
    controller->lift = 0;
    controller->on_body = character->on_body;
    controller->knows_footing = false;
    const int64_t speed = lpl_min(travel_of(character->velocity) + lpl_top_speed(rules), LPL_MAX_SPEED);
    const int32_t range = short_range_for(rules, lpl_per_tick((int32_t)speed, scenery->tick_length));
    int32_t reach[3];
    for (int axis = 0; axis < 3; ++axis) {
        controller->at[axis] = 0;
        controller->velocity[axis] = character->velocity[axis] - character->state.carry[axis];
        controller->allowance[axis] = lpl_per_tick(LPL_MAX_SPEED, scenery->tick_length);
        reach[axis] = character->half_size[axis] + range;
    }
    lpl_vicinity* around = &controller->around;
    lpl_vicinity_init(around, scenery, character->position, character->half_size);
    lpl_vicinity_gather(around, reach);
    if (around->mover.box_count != around->still_count || controller->state.ride != 0 ||
        !lpl_is_zero(controller->state.carry)) {
        follow_kinematic_bodies(controller);
    }
    lpl_vicinity_advance(around);
}

static void note_floor(lpl_controller* controller, int32_t met) {
    controller->knows_footing = true;
    controller->on_solid = met != LPL_MET_NOTHING;
    controller->floor = met >= 0 ? controller->around.fixtures.details[met] : (lpl_fixture){0};
}

/* lpl_push_out() for upright boxes, which a sweep that starts inside them passes through. */
static void leave_upright_boxes(const lpl_mover* mover, int32_t at[3]) {
    const lpl_sweep sweep = lpl_mover_sweep(mover, at, at_rest);
    lpl_push deepest = {0, {0, 0, 0}};
    for (uint32_t index = 0; index < mover->box_count; ++index) {
        if (mover->boxes[index].kind == LPL_SOLID_BOX) {
            lpl_keep_deeper(&deepest, lpl_least_push(&sweep, &mover->boxes[index]));
        }
    }
    if (deepest.length != 0) {
        const int32_t length = (int32_t)lpl_min(deepest.length - LPL_CLEARANCE, LPL_FURTHEST_PUSH);
        const int32_t way[3] = {deepest.normal[X] * length, deepest.normal[Y] * length,
                                deepest.normal[Z] * length};
        lpl_planes planes;
        lpl_slide_move(mover, at, way, &planes);
    }
}

bool lpl_controller_is_grounded(lpl_controller* controller) {
    if (!controller->knows_footing) {
        const lpl_gait gait = gait_of(&controller->rules);
        const lpl_mover* mover = &controller->around.mover;
        lpl_vicinity_cover(&controller->around, controller->at, short_range_for(&controller->rules, 0));
        /* Where the last walk has set it on the level, the floor's height tells as much as a sweep. */
        if (controller->velocity[Y] == 0 && mover->box_count == 0 && has_triangles(mover) &&
            lpl_floor_height(mover, controller->at, LPL_CLEARANCE, gait.max_slope) == controller->at[Y]) {
            note_floor(controller, LPL_MET_LEVEL);
            return true;
        }
        if (mover->box_count != 0) {
            cover_detours(controller, 0);
        }
        leave_upright_boxes(mover, controller->at);
        lpl_path probe = lpl_path_from(controller->at);
        lpl_fall(mover, &gait, lpl_probe_depth(gait.max_slope), &probe);
        if (probe.inside) {
            cover_detours(controller, 0);
            lpl_push_out(mover, controller->at);
            probe = lpl_path_from(controller->at);
            lpl_fall(mover, &gait, lpl_probe_depth(gait.max_slope), &probe);
        }
        note_floor(controller, controller->velocity[Y] <= 0 ? probe.floor : LPL_MET_NOTHING);
    }
    return controller->on_solid || controller->on_body;
}

/* Cuts a way to what is left of the tick's allowance, and gathers what is in its short range. */
static void prepare_move(lpl_controller* controller, const int32_t way[3], int32_t by[3]) {
    for (int axis = 0; axis < 3; ++axis) {
        by[axis] = within(way[axis], controller->allowance[axis]);
        controller->allowance[axis] -= (int32_t)lpl_abs(by[axis]);
    }
    lpl_vicinity_cover(&controller->around, controller->at,
                       short_range_for(&controller->rules, travel_of(by)));
}

void lpl_controller_walk(lpl_controller* controller, const int32_t way[3], bool takes_off) {
    const bool grounded = lpl_controller_is_grounded(controller);
    int32_t by[3];
    prepare_move(controller, way, by);
    const lpl_gait gait = gait_of(&controller->rules);
    const lpl_footing footing = controller->on_solid && !takes_off ? LPL_STANDS
                                : grounded                         ? LPL_PUSHES_OFF
                                                                   : LPL_AIRBORNE;
    const lpl_mover* mover = &controller->around.mover;
    lpl_path path = lpl_path_from(controller->at);
    if (footing != LPL_STANDS || !has_triangles(mover) ||
        !lpl_stand_on_level(mover, &gait, by[X], by[Z], &path)) {
        cover_detours(controller, travel_of(by));
        path = lpl_walk_by_sweeps(mover, &gait, controller->at, by, footing);
    }
    lpl_clip_velocity(controller->velocity, &path);
    memcpy(controller->at, path.at, sizeof path.at);
    note_floor(controller, path.floor);
    controller->on_body = controller->on_body && by[Y] <= 0;
}

void lpl_controller_slide(lpl_controller* controller, const int32_t way[3]) {
    int32_t by[3];
    prepare_move(controller, way, by);
    cover_detours(controller, travel_of(by));
    lpl_planes planes;
    lpl_slide_move(&controller->around.mover, controller->at, by, &planes);
    clip_by_planes(controller->velocity, &planes);
    controller->knows_footing = false;
    controller->on_body = controller->on_body && by[Y] <= 0;
}

bool lpl_controller_set_height(lpl_controller* controller, int32_t half_height) {
    lpl_mover* mover = &controller->around.mover;
    const int32_t growth = half_height - mover->half_size[Y];
    if (growth > 0) {
        lpl_vicinity_cover(&controller->around, controller->at, 2 * growth + LPL_CLEARANCE);
        int32_t at[3] = {controller->at[X], controller->at[Y], controller->at[Z]};
        int32_t way[3] = {0, 2 * growth, 0};
        lpl_bump bump;
        if (lpl_move(mover, at, way, &bump) && way[Y] != 0) {
            return false;
        }
    }
    mover->half_size[Y] = half_height;
    mover->ground += growth;
    controller->at[Y] += growth;
    controller->lift += growth;
    return true;
}

/* Makes what it has ended up on its ride. Stepping on or off changes no speed along the ground. */
static void take_ride(lpl_controller* controller) {
    if (!controller->on_solid) {
        leave_ride(controller);
        return;
    }
    const lpl_fixture* floor = &controller->floor;
    const uint64_t ride = floor->is_kinematic ? floor->id : 0;
    if (ride == 0 || ride != controller->state.ride) {
        lpl_controller_set_carry(controller, floor->velocity);
        controller->velocity[Y] = 0;
    }
    controller->state.ride = ride;
}

lpl_character_step lpl_controller_end(lpl_controller* controller, uint32_t facing) {
    const bool grounded = lpl_controller_is_grounded(controller);
    take_ride(controller);
    const lpl_mover* mover = &controller->around.mover;
    lpl_character_step step = {.state = controller->state,
                               .half_height = mover->half_size[Y],
                               .lift = controller->lift,
                               .grounded = grounded,
                               .facing = facing};
    step.state.knock_back_ticks -= step.state.knock_back_ticks != 0;
    for (int axis = 0; axis < 3; ++axis) {
        step.displacement[axis] = controller->at[axis] - (axis == Y ? controller->lift : 0);
        step.state.carry[axis] = within(step.state.carry[axis], LPL_MAX_SPEED);
        step.velocity[axis] =
            within((int64_t)controller->velocity[axis] + step.state.carry[axis], LPL_MAX_SPEED);
    }
    /* As the solver does, when a lift sets it down on the ground plane. */
    if (controller->at[Y] <= mover->ground && step.velocity[Y] < 0) {
        step.velocity[Y] = step.state.carry[Y] = 0;
    }
    return step;
}
