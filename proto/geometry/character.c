#include "proto/geometry/character.h"

#include "proto/geometry/walk.h"

#include <string.h>

enum { X, Y, Z };
enum { FULL_MOVE = INT16_MAX, TERMINAL_SPEED = 55 * LPL_FIXED_ONE };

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

/* A tick takes all of its gravity before it moves, so a jump is short by half a tick's gravity. This puts the
 * character on the arc that it has at the tuning rate. */
static int32_t take_off_speed(const lpl_character_rules* rules) {
    return rules->jump_speed + (lpl_per_tick(rules->gravity, rules->tick_length) -
                                lpl_per_tick(rules->gravity, lpl_tick_length(LPL_TUNING_RATE))) /
                                   2;
}

int32_t lpl_character_range(const lpl_character_rules* rules, const lpl_character* character) {
    const int32_t* velocity = character->velocity;
    const int64_t speed = lpl_max(lpl_abs(velocity[X]) + lpl_abs(velocity[Z]), lpl_abs(velocity[Y]));
    const int64_t gained = 2 * (int64_t)walk_speed(rules, LPL_FULL_CONCENTRATION) + rules->jump_speed +
                           lpl_per_tick(rules->gravity, rules->tick_length);
    const int64_t travel = lpl_per_tick(lpl_saturate(speed + gained), rules->tick_length);
    /* It walks, climbs and slides, after being pushed out of something, and looks past a kerb from there. */
    return (int32_t)(2 * travel + (travel * rules->max_slope >> LPL_FIXED_BITS) + LPL_FURTHEST_PUSH +
                     2 * (int64_t)rules->step_height + 4 * (int64_t)lpl_probe_depth(rules->max_slope));
}

void lpl_character_step(const lpl_character_rules* rules, const lpl_player_input* input,
                        const lpl_scenery* scenery, lpl_character* character, int32_t displacement[3]) {
    lpl_mover mover = {.ground = (int32_t)(scenery->ground + rules->half_size[Y] - character->position[Y]),
                       .level = scenery->level,
                       .boxes = scenery->boxes,
                       .box_count = scenery->box_count};
    memcpy(mover.origin, character->position, sizeof mover.origin);
    memcpy(mover.half_size, rules->half_size, sizeof mover.half_size);
    const lpl_gait gait = {rules->step_height, rules->max_slope};
    int32_t* velocity = character->velocity;

    int32_t start[3] = {0};
    lpl_path probe = lpl_path_from(start);
    lpl_fall(&mover, &gait, lpl_probe_depth(gait.max_slope), &probe);
    if (probe.inside) {
        lpl_push_out(&mover, start);
        probe = lpl_path_from(start);
        lpl_fall(&mover, &gait, lpl_probe_depth(gait.max_slope), &probe);
    }
    const bool on_solid = probe.floor != LPL_MET_NOTHING && velocity[Y] <= 0;
    const bool grounded = on_solid || character->on_body;
    const bool jumps = grounded && (input->flags & LPL_PLAYER_JUMP) != 0;

    steer(rules, input, grounded, velocity);
    if (jumps) {
        velocity[Y] = (int32_t)lpl_max(velocity[Y], 0) + take_off_speed(rules);
    }
    velocity[Y] =
        (int32_t)lpl_max(velocity[Y] - lpl_per_tick(rules->gravity, rules->tick_length), -TERMINAL_SPEED);

    const int32_t by[3] = {lpl_per_tick(velocity[X], rules->tick_length),
                           lpl_per_tick(velocity[Y], rules->tick_length),
                           lpl_per_tick(velocity[Z], rules->tick_length)};
    const lpl_footing footing = on_solid && !jumps ? LPL_STANDS : grounded ? LPL_PUSHES_OFF : LPL_AIRBORNE;
    const lpl_path path = lpl_walk(&mover, &gait, start, by, footing);
    lpl_clip_velocity(velocity, &path);
    memcpy(displacement, path.at, sizeof path.at);
}
