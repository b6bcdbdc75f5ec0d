#include "cart.h"

/* At full lock a cart turns by a full circle in 32 m. This is the angle for each 1/65536 m. */
enum { CART_TURN = 65536 / 32 };

/* Riders collide with nothing, so the cart goes back to where a box around both seats first met something. */
static void keep_riders_clear(lpl_movement* move, lpl_point from) {
    const lpl_fixed seat_height = LPL_Q16(1.3);
    const lpl_vec half_size = {LPL_Q16(0.7), LPL_Q16(0.9), LPL_Q16(0.7)};
    const lpl_vec way = {(lpl_fixed)(move->position.x - from.x), (lpl_fixed)(move->position.y - from.y),
                         (lpl_fixed)(move->position.z - from.z)};
    from.y += seat_height;
    lpl_movement_hit hit;
    /* A box that began inside something has no normal, and may drive out. */
    if (move->api->sweep(move, from, half_size, way, &hit) && move->api->length(hit.normal) != 0) {
        move->position = hit.point;
        move->position.y -= seat_height;
        move->velocity = (lpl_vec){0, move->velocity.y < 0 ? move->velocity.y : 0, 0};
    }
}

/* Forward and back are the throttle and the brake, and left and right steer. */
void cart_move(void* user, lpl_movement* move) {
    (void)user;
    if (move->rules->kind == CART_KIND) {
        lpl_fixed x;
        lpl_fixed z;
        move->api->sin_cos(move->yaw, &x, &z);
        const lpl_fixed throttle = lpl_mul(move->move_x, x) + lpl_mul(move->move_z, z);
        const lpl_fixed steering = lpl_mul(move->move_x, z) - lpl_mul(move->move_z, x);

        lpl_angle heading = (lpl_angle)move->fields[CART_HEADING];
        move->api->sin_cos(heading, &x, &z);
        if ((move->flags & LPL_MOVEMENT_GROUNDED) != 0) {
            /* The wheels grip, so only the speed along the cart is left, and that turns with the cart. */
            const lpl_fixed speed = lpl_mul(move->velocity.x, x) + lpl_mul(move->velocity.z, z);
            heading += (lpl_angle)lpl_mul(move->api->per_tick(move, speed), steering) * CART_TURN;
            move->api->sin_cos(heading, &x, &z);
            move->velocity.x = lpl_mul(speed, x);
            move->velocity.z = lpl_mul(speed, z);
        }
        move->fields[CART_HEADING] = (int32_t)heading;
        move->facing = heading;

        const lpl_fixed drive = throttle < 0 ? throttle / 3 : throttle;
        move->move_x = lpl_mul(drive, x);
        move->move_z = lpl_mul(drive, z);
    }
    const lpl_point from = move->position;
    move->api->step(move);
    if (move->rules->kind == CART_KIND) {
        keep_riders_clear(move, from);
    }
}
