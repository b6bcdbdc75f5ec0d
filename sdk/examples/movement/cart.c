#include "cart.h"

/* At full lock a cart turns by a full circle in 32 m. This is the angle for each 1/65536 m. */
enum { CART_TURN = 65536 / 32 };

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
    move->api->step(move);
}
