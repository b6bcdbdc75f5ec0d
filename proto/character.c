#include "proto/character.h"

#include "proto/fixed.h"

#include <stdlib.h>
#include <string.h>

enum { X, Y, Z };
enum { FULL_MOVE = INT16_MAX, TERMINAL_SPEED = 55 * LPL_FIXED_ONE };

typedef struct surroundings {
    const int32_t* half_size;
    const lpl_solid* solids;
    size_t solid_count;
    /* The offset on y at which the character stands on the ground plane. */
    int32_t ground;
} surroundings;

/* Where a move ended, counted from the start of the tick, and on which axes something stopped it. */
typedef struct path {
    int32_t at[3];
    bool stopped[3];
} path;

static int32_t smaller(int32_t a, int32_t b) {
    return a < b ? a : b;
}

static int32_t larger(int32_t a, int32_t b) {
    return a > b ? a : b;
}

static bool in_line(const surroundings* around, const lpl_solid* solid, const int32_t at[3], int axis) {
    return solid->min[axis] < at[axis] + around->half_size[axis] &&
           solid->max[axis] > at[axis] - around->half_size[axis];
}

/* Moves along one axis until something is in the way. Taking the axes in turn is what slides along walls. */
static void advance(const surroundings* around, path* move, int axis, int32_t distance) {
    if (distance == 0) {
        return;
    }
    const int32_t at = move->at[axis];
    const int32_t half = around->half_size[axis];
    int32_t room = axis == Y && distance < 0 ? larger(at - around->ground, 0) : INT32_MAX;
    for (size_t index = 0; index < around->solid_count; ++index) {
        const lpl_solid* solid = &around->solids[index];
        const int32_t gap = distance > 0 ? solid->min[axis] - (at + half) : (at - half) - solid->max[axis];
        if (gap >= 0 && in_line(around, solid, move->at, (axis + 1) % 3) &&
            in_line(around, solid, move->at, (axis + 2) % 3)) {
            room = smaller(room, gap);
        }
    }
    move->stopped[axis] = room <= abs(distance);
    move->at[axis] += distance > 0 ? smaller(distance, room) : larger(distance, -room);
}

static int64_t progress(const path* move) {
    return (int64_t)move->at[X] * move->at[X] + (int64_t)move->at[Z] * move->at[Z];
}

static path walk(const surroundings* around, int32_t along_x, int32_t along_z, int32_t step_height) {
    path level = {0};
    advance(around, &level, X, along_x);
    advance(around, &level, Z, along_z);
    if (step_height == 0 || !(level.stopped[X] || level.stopped[Z])) {
        return level;
    }
    path raised = {0};
    advance(around, &raised, Y, step_height);
    advance(around, &raised, X, along_x);
    advance(around, &raised, Z, along_z);
    advance(around, &raised, Y, -raised.at[Y]);
    raised.stopped[Y] = false;
    return progress(&raised) > progress(&level) ? raised : level;
}

static int32_t walk_speed(const lpl_character_rules* rules, int32_t concentration) {
    const int64_t gain = (int64_t)rules->walk_speed * rules->concentration_effect * concentration;
    return rules->walk_speed + (int32_t)(gain / ((int64_t)LPL_FIXED_ONE * LPL_FULL_CONCENTRATION));
}

static void steer(const lpl_character_rules* rules, const lpl_player_input* input, bool grounded,
                  int32_t velocity[3]) {
    int32_t wish_x = input->move_x;
    int32_t wish_z = input->move_z;
    lpl_limit_length(&wish_x, &wish_z, FULL_MOVE);
    const int32_t speed = walk_speed(rules, lpl_concentration_of(input));
    int32_t change_x = (int32_t)((int64_t)wish_x * speed / FULL_MOVE) - velocity[X];
    int32_t change_z = (int32_t)((int64_t)wish_z * speed / FULL_MOVE) - velocity[Z];
    const int32_t acceleration = grounded ? rules->ground_acceleration : rules->air_acceleration;
    lpl_limit_length(&change_x, &change_z, lpl_per_tick(acceleration, rules->tick_length));
    velocity[X] += change_x;
    velocity[Z] += change_z;
}

int32_t lpl_character_reach(const lpl_character_rules* rules, const lpl_character* character) {
    const int32_t* velocity = character->velocity;
    const int32_t speed = larger(abs(velocity[X]), larger(abs(velocity[Y]), abs(velocity[Z])));
    const int32_t gained = walk_speed(rules, LPL_FULL_CONCENTRATION) + rules->jump_speed +
                           lpl_per_tick(rules->gravity, rules->tick_length);
    return lpl_per_tick(speed + gained, rules->tick_length) + rules->step_height + 2;
}

void lpl_character_step(const lpl_character_rules* rules, const lpl_player_input* input,
                        const lpl_scenery* scenery, lpl_character* character, int32_t stride[3]) {
    const surroundings around = {rules->half_size, scenery->boxes, scenery->box_count,
                                 (int32_t)(rules->half_size[Y] + scenery->ground - character->position[Y])};
    int32_t* velocity = character->velocity;

    path probe = {0};
    advance(&around, &probe, Y, -1);
    const bool on_solid = probe.at[Y] == 0 && velocity[Y] <= 0;
    const bool grounded = on_solid || character->on_body;
    const bool jumps = grounded && (input->flags & LPL_PLAYER_JUMP) != 0;

    steer(rules, input, grounded, velocity);
    if (jumps) {
        velocity[Y] = larger(velocity[Y], 0) + rules->jump_speed;
    }
    velocity[Y] = larger(velocity[Y] - lpl_per_tick(rules->gravity, rules->tick_length), -TERMINAL_SPEED);

    path move = walk(&around, lpl_per_tick(velocity[X], rules->tick_length),
                     lpl_per_tick(velocity[Z], rules->tick_length), grounded ? rules->step_height : 0);
    path stepped_down = move;
    if (on_solid && !jumps) {
        advance(&around, &stepped_down, Y, -rules->step_height);
    }
    if (stepped_down.stopped[Y]) {
        move = stepped_down;
    } else {
        advance(&around, &move, Y, lpl_per_tick(velocity[Y], rules->tick_length));
    }

    for (int axis = 0; axis < 3; ++axis) {
        velocity[axis] = move.stopped[axis] ? 0 : velocity[axis];
    }
    memcpy(stride, move.at, sizeof move.at);
}
