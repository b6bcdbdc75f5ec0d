/* A cart for a driver and a passenger. The plugin and the client both compile cart.c. */
#ifndef CART_H
#define CART_H

#include <lpl/movement.h>

/* Gets a player on a cart that is within reach, or off again. */
enum { CART_BUTTON = 1, CART_REACH_METRES = 2 };
/* A value of lpl_movement_rules::kind. */
enum { CART_KIND = 1 };
/* An index of lpl_movement::fields. */
enum { CART_HEADING };

void cart_move(void* user, lpl_movement* move);

#endif
