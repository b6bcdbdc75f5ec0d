#include "proto/movement/built_in.h"

#include "proto/geometry/floor.h"
#include "proto/movement/concentration.h"

enum { X, Y, Z };
enum { FULL_MOVE = INT16_MAX, TERMINAL_SPEED = 55 * LPL_FIXED_ONE };
/* The least that the world allows any body. */
enum { LEAST_HALF_HEIGHT = 1639 };
/* With a pitch under this, which is 30 degrees down, a climber goes down. */
enum { LOOKS_DOWN = -65536 / 12 };
/* A swimmer leaps out from this far under the surface, at a bank that is this near. */
enum { LEAP_DEPTH = LPL_FIXED_ONE / 4, LEAP_DISTANCE = LPL_FIXED_ONE / 8 };

static const int32_t nothing[3] = {0, 0, 0};

/* Where the player wants to go, in parts of FULL_MOVE. */
typedef struct wish {
    int32_t x;
    int32_t z;
    /* The unit vector of the yaw, and the part of (x, z) along it. */
    int32_t facing_x;
    int32_t facing_z;
    int32_t forward;
} wish;

static bool holds(const lpl_player_input* input, unsigned flag) {
    return (input->flags & flag) != 0;
}

static wish wish_of(const lpl_player_input* input) {
    wish wished = {.x = input->move_x, .z = input->move_z};
    lpl_limit_length(&wished.x, &wished.z, FULL_MOVE);
    lpl_sin_cos((uint32_t)input->yaw << 16, &wished.facing_x, &wished.facing_z);
    const int64_t forward = ((int64_t)wished.x * wished.facing_x + (int64_t)wished.z * wished.facing_z);
    wished.forward = (int32_t)lpl_min(lpl_max(forward / LPL_FIXED_ONE, -FULL_MOVE), FULL_MOVE);
    return wished;
}

static void add_forward(wish* wished, int32_t amount) {
    wished->x += lpl_fixed_mul(wished->facing_x, amount);
    wished->z += lpl_fixed_mul(wished->facing_z, amount);
}

static int32_t share_of(int32_t speed, int32_t move) {
    return (int32_t)((int64_t)move * speed / FULL_MOVE);
}

static void shorten_to(int32_t vector[3], int32_t limit) {
    const int64_t squared = lpl_dot(vector, vector);
    if (squared > (int64_t)limit * limit) {
        const int64_t length = (int64_t)lpl_isqrt((uint64_t)squared - 1) + 1;
        for (int axis = 0; axis < 3; ++axis) {
            vector[axis] = (int32_t)((int64_t)vector[axis] * limit / length);
        }
    }
}

static int32_t per_tick(const lpl_controller* controller, int32_t per_second) {
    return lpl_per_tick(per_second, controller->around.scenery->tick_length);
}

static int32_t gravity_of(const lpl_controller* controller) {
    return lpl_fixed_mul(controller->around.scenery->gravity, controller->rules.gravity_scale);
}

/* A tick takes all of its gravity before it moves, so a jump is short by half a tick's gravity. This puts the
 * character on the arc that it has at the tuning rate. */
static int32_t take_off_speed(const lpl_controller* controller) {
    const int32_t gravity = gravity_of(controller);
    return controller->rules.jump_speed +
           (per_tick(controller, gravity) - lpl_per_tick(gravity, lpl_tick_length(LPL_TUNING_RATE))) / 2;
}

static void go(lpl_controller* controller, bool takes_off) {
    const int32_t* velocity = controller->velocity;
    const int32_t way[3] = {per_tick(controller, velocity[X]), per_tick(controller, velocity[Y]),
                            per_tick(controller, velocity[Z])};
    lpl_controller_walk(controller, way, takes_off);
}

static void crouch(lpl_controller* controller) {
    const int32_t standing = controller->around.mover.half_size[Y];
    if (controller->state.standing_half_height == 0) {
        const int64_t lowered =
            lpl_max(lpl_fixed_mul(standing, controller->rules.crouch_height), LEAST_HALF_HEIGHT);
        lpl_controller_set_height(controller, (int32_t)lpl_min(lowered, standing));
        controller->state.standing_half_height = standing;
    }
}

static void stand_up(lpl_controller* controller) {
    int32_t* standing = &controller->state.standing_half_height;
    if (*standing != 0 && lpl_controller_set_height(controller, *standing)) {
        *standing = 0;
    }
}

void lpl_wished_velocity(const lpl_character_rules* rules, const lpl_character_state* state,
                         const lpl_player_input* input, int32_t* x, int32_t* z) {
    lpl_character_rules scaled = *rules;
    lpl_apply_concentration(&scaled, input);
    const bool sprints = holds(input, LPL_PLAYER_SPRINT) && (rules->abilities & LPL_CAN_SPRINT) != 0;
    const int32_t speed = state->standing_half_height != 0 ? scaled.crouch_speed
                          : sprints                        ? scaled.sprint_speed
                                                           : scaled.walk_speed;
    *x = input->move_x;
    *z = input->move_z;
    lpl_limit_length(x, z, FULL_MOVE);
    *x = share_of(speed, *x);
    *z = share_of(speed, *z);
}

static void walk(lpl_controller* controller, const lpl_player_input* input, bool grounded) {
    const lpl_character_rules* rules = &controller->rules;
    int32_t* velocity = controller->velocity;
    const bool steers = controller->state.knock_back_ticks == 0;
    if (steers) {
        int32_t change_x;
        int32_t change_z;
        lpl_wished_velocity(rules, &controller->state, input, &change_x, &change_z);
        /* Or leaping would be a faster way along a bank than swimming. */
        if (controller->state.mode == LPL_MODE_SWIMMING) {
            lpl_limit_length(&change_x, &change_z, rules->swim_speed);
        }
        change_x -= velocity[X];
        change_z -= velocity[Z];
        lpl_limit_length(
            &change_x, &change_z,
            per_tick(controller, grounded ? rules->ground_acceleration : rules->air_acceleration));
        velocity[X] += change_x;
        velocity[Z] += change_z;
    }
    const bool jumps = steers && grounded && holds(input, LPL_PLAYER_JUMP) && rules->jump_speed != 0;
    if (jumps) {
        velocity[Y] = (int32_t)lpl_max(velocity[Y], 0) + take_off_speed(controller);
    }
    const bool rises = velocity[Y] > 0;
    velocity[Y] =
        (int32_t)lpl_max(velocity[Y] - per_tick(controller, gravity_of(controller)), -TERMINAL_SPEED);
    go(controller, jumps || rises);
}

/* The part of the wish that heads into a wall within `distance` of `from`. It is 0 for one who only brushes
 * past. */
static int32_t pressure_on_wall(const lpl_controller* controller, const int32_t from[3], const wish* wished,
                                int32_t distance) {
    const int32_t whole[3] = {wished->x, 0, wished->z};
    int32_t at[3] = {from[X], from[Y], from[Z]};
    int32_t way[3];
    lpl_unit(whole, way);
    way[X] = lpl_fixed_mul(way[X], distance);
    way[Z] = lpl_fixed_mul(way[Z], distance);
    lpl_bump bump;
    if (lpl_is_zero(way) || !lpl_move(&controller->around.mover, at, way, &bump) ||
        lpl_is_walkable(bump.impact.normal, controller->rules.max_slope)) {
        return 0;
    }
    int32_t wall[3];
    lpl_unit((const int32_t[]){bump.impact.normal[X], 0, bump.impact.normal[Z]}, wall);
    const int64_t pressure = lpl_min(-lpl_dot(whole, wall) / LPL_FIXED_ONE, FULL_MOVE);
    return pressure > 0 && 4 * pressure * pressure >= lpl_dot(whole, whole) ? (int32_t)pressure : 0;
}

/* False if it takes no hold of a ladder, or lets go. */
static bool climb(lpl_controller* controller, const lpl_player_input* input, bool grounded) {
    lpl_character_state* state = &controller->state;
    const int32_t speed = controller->rules.climb_speed;
    const int32_t* size = controller->around.mover.half_size;
    /* One who walks off a ledge takes hold of a ladder that ends there, before falling past it. */
    const int32_t reach[3] = {size[X], size[Y] + (grounded ? 0 : 4 * LPL_CLEARANCE), size[Z]};
    const lpl_fixture* ladder = speed != 0 && state->knock_back_ticks == 0
                                    ? lpl_find_volume(&controller->around, LPL_LADDER, controller->at, reach)
                                    : NULL;
    const int32_t last_mode = state->mode;
    state->mode = LPL_MODE_WALKING;
    if (ladder == NULL) {
        return false;
    }
    wish wished = wish_of(input);
    int32_t* velocity = controller->velocity;
    if (!grounded && (last_mode == LPL_MODE_LETTING_GO || holds(input, LPL_PLAYER_JUMP))) {
        /* With no upward speed, or jumping would be a faster way up. */
        if (last_mode == LPL_MODE_CLIMBING) {
            velocity[X] = -lpl_fixed_mul(wished.facing_x, speed);
            velocity[Y] = (int32_t)lpl_min(velocity[Y], 0);
            velocity[Z] = -lpl_fixed_mul(wished.facing_z, speed);
        }
        state->mode = LPL_MODE_LETTING_GO;
        return false;
    }
    const bool looks_down = input->pitch < LOOKS_DOWN;
    const int32_t pressure = pressure_on_wall(controller, controller->at, &wished,
                                              per_tick(controller, speed) + 4 * LPL_CLEARANCE);
    int32_t upward = looks_down ? -pressure : pressure;
    if (grounded && (upward <= 0 || holds(input, LPL_PLAYER_JUMP))) {
        return false;
    }
    /* It goes down in place of leaving the ladder. */
    if (pressure == 0 && (wished.forward < 0 || looks_down)) {
        upward = -(int32_t)lpl_abs(wished.forward);
        add_forward(&wished, -wished.forward);
    }
    state->mode = LPL_MODE_CLIMBING;
    lpl_controller_set_carry(controller, ladder->velocity);
    velocity[X] = share_of(speed, wished.x);
    velocity[Y] = share_of(speed, upward);
    velocity[Z] = share_of(speed, wished.z);
    stand_up(controller);
    go(controller, true);
    return true;
}

static bool is_in_water(const lpl_controller* controller, int32_t rise) {
    const int32_t at[3] = {controller->at[X], controller->at[Y] + rise, controller->at[Z]};
    return lpl_find_volume(&controller->around, LPL_WATER, at, nothing) != NULL;
}

/* Whether the wish heads into a wall that is low enough for a leap to clear. */
static bool is_at_bank(lpl_controller* controller, const wish* wished) {
    if (pressure_on_wall(controller, controller->at, wished, LEAP_DISTANCE) == 0) {
        return false;
    }
    const int64_t speed = controller->rules.jump_speed;
    const int64_t height = LEAP_DEPTH + speed * speed / lpl_max(2 * (int64_t)gravity_of(controller), 1);
    const int32_t range = lpl_character_range(&controller->rules, controller->around.scenery, nothing);
    int32_t up[3] = {0, (int32_t)lpl_min(height, range), 0};
    lpl_vicinity_cover(&controller->around, controller->at, up[Y] + LEAP_DISTANCE);
    int32_t top[3] = {controller->at[X], controller->at[Y], controller->at[Z]};
    lpl_bump bump;
    (void)lpl_move(&controller->around.mover, top, up, &bump);
    return pressure_on_wall(controller, top, wished, LEAP_DISTANCE) == 0;
}

/* Steers with no gravity, along the pitch. */
static void swim_or_fly(lpl_controller* controller, const lpl_player_input* input) {
    const lpl_character_rules* rules = &controller->rules;
    const bool swims = controller->state.mode == LPL_MODE_SWIMMING;
    const int32_t speed = swims ? rules->swim_speed : rules->fly_speed;
    int32_t* velocity = controller->velocity;
    lpl_controller_set_carry(controller, nothing);
    if (controller->state.knock_back_ticks != 0) {
        go(controller, true);
        return;
    }
    wish wished = wish_of(input);
    int32_t sine;
    int32_t cosine;
    lpl_sin_cos((uint32_t)input->pitch << 16, &sine, &cosine);
    int32_t upward = lpl_fixed_mul(wished.forward, sine) +
                     (holds(input, LPL_PLAYER_JUMP) - holds(input, LPL_PLAYER_CROUCH)) * FULL_MOVE;
    if (swims && upward > 0 && !is_in_water(controller, per_tick(controller, speed))) {
        upward = 0;
    } else {
        add_forward(&wished, lpl_fixed_mul(wished.forward, cosine) - wished.forward);
    }
    int32_t change[3] = {wished.x, upward, wished.z};
    shorten_to(change, FULL_MOVE);
    for (int axis = 0; axis < 3; ++axis) {
        change[axis] = share_of(speed, change[axis]) - velocity[axis];
    }
    shorten_to(change, per_tick(controller, rules->fluid_acceleration));
    for (int axis = 0; axis < 3; ++axis) {
        velocity[axis] += change[axis];
    }
    if (swims && holds(input, LPL_PLAYER_JUMP) && rules->jump_speed != 0 &&
        !is_in_water(controller, LEAP_DEPTH) && is_at_bank(controller, &wished)) {
        velocity[Y] = take_off_speed(controller);
    } else if (swims && velocity[Y] > 0 && velocity[Y] <= speed &&
               !is_in_water(controller, per_tick(controller, velocity[Y]))) {
        velocity[Y] = 0;
    }
    go(controller, true);
}

void lpl_move_built_in(lpl_controller* controller, const lpl_player_input* input) {
    const lpl_character_rules* rules = &controller->rules;
    lpl_character_state* state = &controller->state;
    const bool grounded = lpl_controller_is_grounded(controller);
    const bool crouches = holds(input, LPL_PLAYER_CROUCH) && (rules->abilities & LPL_CAN_CROUCH) != 0;
    if ((rules->abilities & LPL_CAN_FLY) != 0) {
        state->mode = LPL_MODE_FLYING;
        stand_up(controller);
        swim_or_fly(controller, input);
        return;
    }
    /* A game's function may have looked elsewhere. */
    lpl_vicinity_cover(&controller->around, controller->at,
                       LEAP_DEPTH +
                           per_tick(controller, (int32_t)lpl_max(rules->swim_speed, rules->climb_speed)));
    const bool swam = state->mode == LPL_MODE_SWIMMING;
    if (climb(controller, input, grounded)) {
        return;
    }
    /* One who has crouched into shallow water stays crouched, or would stand and swim by turns. */
    if (!crouches) {
        stand_up(controller);
    }
    if (rules->swim_speed != 0 && is_in_water(controller, 0)) {
        state->mode = LPL_MODE_SWIMMING;
        swim_or_fly(controller, input);
        return;
    }
    /* One who has leapt out is a swimmer until it lands. */
    if (swam && !grounded && rules->swim_speed != 0) {
        state->mode = LPL_MODE_SWIMMING;
    }
    if (crouches) {
        crouch(controller);
    }
    walk(controller, input, grounded);
}
