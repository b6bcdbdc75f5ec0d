#include "dash.h"

/* Once a second, the button sends the avatar ahead at 15 m/s for a fifth of a second. */
void dash_move(void* user, lpl_movement* move) {
    (void)user;
    const int32_t second = (int32_t)move->tick_rate;
    int32_t* cooldown = &move->fields[DASH_COOLDOWN];
    if (*cooldown > 0) {
        --*cooldown;
    }
    if (*cooldown == 0 && (move->buttons & DASH_BUTTON) != 0) {
        /* A dash is not wasted on a wall that is within a metre. */
        lpl_vec ahead = {0, 0, 0};
        move->api->sin_cos(move->yaw, &ahead.x, &ahead.z);
        if (!move->api->ray(move, move->position, ahead, NULL)) {
            *cooldown = second;
            move->fields[DASH_YAW] = (int32_t)move->yaw;
        }
    }
    if (*cooldown > second - second / 5) {
        /* These changes to the input and the rules last for this tick only. */
        lpl_movement_rules* rules = move->rules;
        move->api->sin_cos((lpl_angle)move->fields[DASH_YAW], &move->move_x, &move->move_z);
        rules->walk_speed = rules->sprint_speed = rules->crouch_speed = LPL_Q16(15);
        rules->ground_acceleration = rules->air_acceleration = LPL_Q16(1000);
    }
    move->api->step(move);
}
