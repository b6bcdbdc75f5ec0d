/* Runs a game's movement function on the character controller. The server's plugin host includes this too, so
 * that the function meets the same code on both sides. It is also valid C++. */
#ifndef LPL_SDK_GAME_MOVEMENT_H
#define LPL_SDK_GAME_MOVEMENT_H

#include "lpl/movement.h"
#include "proto/movement/built_in.h"

#include <assert.h>
#include <string.h>

static_assert(sizeof(lpl_movement_rules) == sizeof(uint32_t) + sizeof(lpl_character_rules) &&
                  (int)LPL_ABILITY_SPRINT == (int)LPL_CAN_SPRINT &&
                  (int)LPL_ABILITY_CROUCH == (int)LPL_CAN_CROUCH &&
                  (int)LPL_ABILITY_FLY == (int)LPL_CAN_FLY && (int)LPL_VOLUME_LADDER == (int)LPL_LADDER &&
                  (int)LPL_VOLUME_WATER == (int)LPL_WATER &&
                  (int)LPL_MOVEMENT_FIELDS == (int)LPL_CHARACTER_FIELDS,
              "the public forms are the controller's");

static inline lpl_movement_rules lpl_public_rules(const lpl_character_rules* rules) {
    lpl_movement_rules out;
    out.size = sizeof out;
    memcpy((char*)&out + sizeof out.size, rules, sizeof *rules);
    return out;
}

static inline lpl_character_rules lpl_private_rules(const lpl_movement_rules* rules) {
    lpl_character_rules out;
    memcpy(&out, (const char*)rules + sizeof rules->size, sizeof out);
    return out;
}

static inline uint32_t lpl_movement_flags(const lpl_character_state* state, bool grounded) {
    return (grounded ? (uint32_t)LPL_MOVEMENT_GROUNDED : 0) |
           (state->standing_half_height != 0 ? (uint32_t)LPL_MOVEMENT_CROUCHING : 0) |
           (state->mode == LPL_MODE_CLIMBING ? (uint32_t)LPL_MOVEMENT_CLIMBING : 0) |
           (state->mode == LPL_MODE_SWIMMING ? (uint32_t)LPL_MOVEMENT_SWIMMING : 0) |
           (state->mode == LPL_MODE_FLYING ? (uint32_t)LPL_MOVEMENT_FLYING : 0) |
           (state->knock_back_ticks != 0 ? (uint32_t)LPL_MOVEMENT_KNOCKED_BACK : 0);
}

static inline bool lpl_is_within(lpl_vec vec, lpl_fixed least, lpl_fixed most) {
    return lpl_min(vec.x, lpl_min(vec.y, vec.z)) >= least && lpl_max(vec.x, lpl_max(vec.y, vec.z)) <= most;
}

/* lpl_cast() in the public types. */
static inline bool lpl_public_cast(const lpl_scenery* scenery, lpl_point from, lpl_vec half_size, lpl_vec way,
                                   lpl_movement_hit* hit) {
    const int64_t start[3] = {from.x, from.y, from.z};
    const int32_t size[3] = {half_size.x, half_size.y, half_size.z};
    const int32_t by[3] = {way.x, way.y, way.z};
    lpl_cast_hit found;
    if (!lpl_cast(scenery, start, size, by, &found)) {
        return false;
    }
    if (hit != LPL_NULL) {
        const lpl_movement_hit result = {
            {from.x + found.way[0], from.y + found.way[1], from.z + found.way[2]},
            found.id,
            {found.normal[0], found.normal[1], found.normal[2]},
            found.fraction};
        *hit = result;
    }
    return true;
}

static inline uint32_t lpl_public_volumes(const lpl_scenery* scenery, lpl_point centre, lpl_vec half_size) {
    const int64_t place[3] = {centre.x, centre.y, centre.z};
    const int32_t size[3] = {half_size.x, half_size.y, half_size.z};
    return lpl_volumes_at(scenery, place, size);
}

/* What lies behind an lpl_movement. */
typedef struct lpl_movement_call {
    lpl_movement move;
    lpl_movement_rules rules;
    lpl_controller* controller;
    uint32_t calls;
    bool has_stepped;
    /* Why the first call that was refused was. */
    const char* mistake;
} lpl_movement_call;

enum { LPL_MOVEMENT_REACH = LPL_MOVEMENT_REACH_METRES * LPL_FIXED_ONE };

static inline int32_t lpl_cut_to(int64_t value, int32_t limit) {
    return (int32_t)lpl_min(lpl_max(value, -(int64_t)limit), limit);
}

/* Between parts of `whole` and an lpl_fixed. The way there and back changes nothing. */
static inline lpl_fixed lpl_to_unit(int32_t part, int32_t whole) {
    return (lpl_fixed)((int64_t)lpl_cut_to(part, whole) * LPL_FIXED_ONE / whole);
}

static inline int32_t lpl_from_unit(lpl_fixed unit, int32_t whole) {
    const int64_t scaled = (int64_t)lpl_cut_to(unit, LPL_FIXED_ONE) * whole;
    return (int32_t)((scaled + (scaled < 0 ? -LPL_FIXED_ONE : LPL_FIXED_ONE) / 2) / LPL_FIXED_ONE);
}

/* From the character to a place that a game has given, which may be any number. */
static inline lpl_vec lpl_call_way_to(const lpl_controller* controller, lpl_point place) {
    const int64_t given[3] = {place.x, place.y, place.z};
    const int64_t far_off = INT64_C(1) << 48;
    int32_t way[3];
    for (int axis = 0; axis < 3; ++axis) {
        way[axis] = lpl_saturate(lpl_min(lpl_max(given[axis], -far_off), far_off) -
                                 controller->around.mover.origin[axis] - controller->at[axis]);
    }
    const lpl_vec result = {way[0], way[1], way[2]};
    return result;
}

/* Shows the function what the controller has. */
static inline void lpl_call_publish(lpl_movement_call* call) {
    lpl_controller* controller = call->controller;
    const bool grounded = lpl_controller_is_grounded(controller);
    const lpl_mover* mover = &controller->around.mover;
    const lpl_point origin = {mover->origin[0], mover->origin[1], mover->origin[2]};
    const lpl_vec at = {controller->at[0], controller->at[1], controller->at[2]};
    const lpl_vec velocity = {controller->velocity[0], controller->velocity[1], controller->velocity[2]};
    const lpl_vec half_size = {mover->half_size[0], mover->half_size[1], mover->half_size[2]};
    call->move.flags = lpl_movement_flags(&controller->state, grounded);
    call->move.position = lpl_offset(origin, at);
    call->move.velocity = velocity;
    call->move.half_size = half_size;
}

/* Gives the controller what the function has changed, within bounds. */
static inline void lpl_call_take_changes(lpl_movement_call* call) {
    lpl_controller* controller = call->controller;
    const lpl_movement* move = &call->move;
    controller->rules = lpl_private_rules(move->rules != LPL_NULL ? move->rules : &call->rules);
    lpl_clamp_rules(&controller->rules);
    controller->velocity[0] = lpl_cut_to(move->velocity.x, LPL_MAX_SPEED);
    controller->velocity[1] = lpl_cut_to(move->velocity.y, LPL_MAX_SPEED);
    controller->velocity[2] = lpl_cut_to(move->velocity.z, LPL_MAX_SPEED);
    /* What the function has given an upward speed no longer stands. */
    controller->on_solid = controller->on_solid && controller->velocity[1] <= 0;
    memcpy(controller->state.fields, move->fields, sizeof move->fields);
    const lpl_vec way = lpl_call_way_to(controller, move->position);
    if ((way.x | way.y | way.z) != 0) {
        const int32_t by[3] = {way.x, way.y, way.z};
        lpl_controller_slide(controller, by);
    }
}

/* Counts a call. Null if it is refused, which it is unless `is_valid`. */
static inline lpl_movement_call* lpl_call_admit(lpl_movement* move, bool is_valid, const char* mistake) {
    lpl_movement_call* call = (lpl_movement_call*)move;
    const bool has_room = call->calls < LPL_MOVEMENT_MAX_CALLS;
    if (has_room && is_valid) {
        ++call->calls;
        return call;
    }
    if (call->mistake == LPL_NULL) {
        call->mistake =
            has_room ? mistake : "a function makes at most 64 moves and queries for a body in a tick";
    }
    return LPL_NULL;
}

static inline void lpl_call_step(lpl_movement* move) {
    lpl_movement_call* call =
        lpl_call_admit(move, !((lpl_movement_call*)move)->has_stepped, "step can be called once in a tick");
    if (call == LPL_NULL) {
        return;
    }
    call->has_stepped = true;
    lpl_player_input input;
    memset(&input, 0, sizeof input);
    input.move_x = (int16_t)lpl_from_unit(move->move_x, INT16_MAX);
    input.move_z = (int16_t)lpl_from_unit(move->move_z, INT16_MAX);
    input.yaw = (uint16_t)(move->yaw >> 16);
    input.pitch = (int16_t)(move->pitch >> 16);
    input.flags = (uint8_t)((move->jump ? LPL_PLAYER_JUMP : 0) | (move->sprint ? LPL_PLAYER_SPRINT : 0) |
                            (move->crouch ? LPL_PLAYER_CROUCH : 0));
    input.concentration = (int8_t)lpl_from_unit(move->concentration, LPL_FULL_CONCENTRATION);
    lpl_call_take_changes(call);
    lpl_move_built_in(call->controller, &input);
    lpl_call_publish(call);
}

static inline void lpl_call_move(lpl_movement* move, lpl_vec way, bool walks) {
    lpl_movement_call* call =
        lpl_call_admit(move, lpl_is_within(way, -LPL_MOVEMENT_REACH, LPL_MOVEMENT_REACH),
                       "the way of a move is at most 32 m on each axis");
    if (call == LPL_NULL) {
        return;
    }
    const int32_t by[3] = {way.x, way.y, way.z};
    lpl_call_take_changes(call);
    if (walks) {
        lpl_controller_walk(call->controller, by, way.y > 0);
    } else {
        lpl_controller_slide(call->controller, by);
    }
    lpl_call_publish(call);
}

static inline void lpl_call_walk(lpl_movement* move, lpl_vec way) {
    lpl_call_move(move, way, true);
}

static inline void lpl_call_slide(lpl_movement* move, lpl_vec way) {
    lpl_call_move(move, way, false);
}

/* Null if the query is refused. */
static inline const lpl_scenery* lpl_call_query(lpl_movement* move, lpl_point from, lpl_vec half_size,
                                                lpl_vec way) {
    lpl_controller* controller = ((lpl_movement_call*)move)->controller;
    const bool is_valid =
        lpl_is_within(lpl_call_way_to(controller, from), -LPL_MOVEMENT_REACH, LPL_MOVEMENT_REACH) &&
        lpl_is_within(half_size, 0, LPL_MOVEMENT_REACH) &&
        lpl_is_within(way, -LPL_MOVEMENT_REACH, LPL_MOVEMENT_REACH);
    if (lpl_call_admit(
            move, is_valid,
            "a query's way, its half size and how far off it starts are at most 32 m on each axis") ==
        LPL_NULL) {
        return LPL_NULL;
    }
    lpl_vicinity_forget(&controller->around);
    return controller->around.scenery;
}

static inline bool lpl_call_sweep(lpl_movement* move, lpl_point from, lpl_vec half_size, lpl_vec way,
                                  lpl_movement_hit* hit) {
    const lpl_scenery* scenery = lpl_call_query(move, from, half_size, way);
    return scenery != LPL_NULL && lpl_public_cast(scenery, from, half_size, way, hit);
}

static inline bool lpl_call_ray(lpl_movement* move, lpl_point from, lpl_vec way, lpl_movement_hit* hit) {
    const lpl_vec no_size = {0, 0, 0};
    return lpl_call_sweep(move, from, no_size, way, hit);
}

static inline uint32_t lpl_call_volumes(lpl_movement* move, lpl_point centre, lpl_vec half_size) {
    const lpl_vec no_way = {0, 0, 0};
    const lpl_scenery* scenery = lpl_call_query(move, centre, half_size, no_way);
    return scenery != LPL_NULL ? lpl_public_volumes(scenery, centre, half_size) : 0;
}

static inline lpl_fixed lpl_call_per_tick(const lpl_movement* move, lpl_fixed per_second) {
    return lpl_per_tick(per_second,
                        ((const lpl_movement_call*)move)->controller->around.scenery->tick_length);
}

static inline void lpl_call_sin_cos(lpl_angle angle, lpl_fixed* sine, lpl_fixed* cosine) {
    lpl_fixed unwanted;
    lpl_sin_cos(angle, sine != LPL_NULL ? sine : &unwanted, cosine != LPL_NULL ? cosine : &unwanted);
}

static inline lpl_fixed lpl_call_length(lpl_vec vec) {
    return lpl_saturate(lpl_isqrt((uint64_t)((int64_t)vec.x * vec.x) + (uint64_t)((int64_t)vec.y * vec.y) +
                                  (uint64_t)((int64_t)vec.z * vec.z)));
}

static inline void lpl_call_set_input(lpl_movement* move, const lpl_player_input* input) {
    int32_t move_x = input->move_x;
    int32_t move_z = input->move_z;
    lpl_limit_length(&move_x, &move_z, INT16_MAX);
    move->move_x = lpl_to_unit(move_x, INT16_MAX);
    move->move_z = lpl_to_unit(move_z, INT16_MAX);
    move->facing = move->yaw = (uint32_t)input->yaw << 16;
    move->pitch = (uint32_t)input->pitch << 16;
    move->buttons = input->buttons;
    for (int axis = 0; axis < LPL_INPUT_AXES; ++axis) {
        move->axes[axis] = lpl_to_unit(input->axes[axis], INT16_MAX);
    }
    move->concentration = lpl_to_unit(input->concentration, LPL_FULL_CONCENTRATION);
    move->jump = (input->flags & LPL_PLAYER_JUMP) != 0;
    move->sprint = (input->flags & LPL_PLAYER_SPRINT) != 0;
    move->crouch = (input->flags & LPL_PLAYER_CROUCH) != 0;
    move->blink = (input->flags & LPL_PLAYER_BLINK) != 0;
}

/* A game's function, and what it is called for. */
typedef struct lpl_movement_job {
    lpl_movement_fn* function;
    void* user;
    uint64_t tick;
    uint64_t entity;
    uint32_t tick_rate;
} lpl_movement_job;

/* Takes a controller that has begun its tick to the end. `*mistake` is null unless a call was refused. */
static inline lpl_character_step lpl_run_movement(const lpl_movement_job* job, lpl_controller* controller,
                                                  const lpl_player_input* input, const char** mistake) {
    static const lpl_movement_api api = {
        sizeof(lpl_movement_api), lpl_call_step,    lpl_call_walk,     lpl_call_slide,   lpl_call_ray,
        lpl_call_sweep,           lpl_call_volumes, lpl_call_per_tick, lpl_call_sin_cos, lpl_atan2,
        lpl_call_length};
    lpl_movement_call call;
    memset(&call, 0, sizeof call);
    call.rules = lpl_public_rules(&controller->rules);
    call.controller = controller;
    lpl_movement* move = &call.move;
    move->size = sizeof *move;
    move->tick_rate = job->tick_rate;
    move->api = &api;
    move->tick = job->tick;
    move->entity = job->entity;
    move->gravity = controller->around.scenery->gravity;
    move->rules = &call.rules;
    memcpy(move->fields, controller->state.fields, sizeof move->fields);
    lpl_call_set_input(move, input);
    lpl_call_publish(&call);
    job->function(job->user, move);
    lpl_call_take_changes(&call);
    *mistake = call.mistake;
    return lpl_controller_end(controller, move->facing);
}

#endif
