/* Boxes of health and of rockets, which come back a while after they are taken. */
#ifndef ARENA_PICKUPS_H
#define ARENA_PICKUPS_H

#include "game.h"

void pickups_setup(arena* game, lpl_instance* self);
void pickups_on_start(const arena* game, lpl_actor me);
void pickups_on_trigger(void* user, lpl_actor me, const lpl_touch* touch);

#endif
