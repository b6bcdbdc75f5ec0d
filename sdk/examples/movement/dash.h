/* A dash. The plugin and the client both compile dash.c. */
#ifndef DASH_H
#define DASH_H

#include <lpl/movement.h>

enum { DASH_BUTTON = 1 };
/* Indices of lpl_movement::fields. */
enum { DASH_COOLDOWN, DASH_YAW };

void dash_move(void* user, lpl_movement* move);

#endif
