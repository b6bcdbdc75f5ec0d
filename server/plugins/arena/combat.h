/* The two weapons: a rifle that hits at once, as its shooter saw the world, and rockets that fly. */
#ifndef ARENA_COMBAT_H
#define ARENA_COMBAT_H

#include "game.h"

void combat_setup(arena* game, lpl_instance* self);
void combat_on_input(void* user, lpl_actor me, const lpl_player* player, uint32_t pressed);
void combat_on_contact(void* user, lpl_actor me, const lpl_touch* touch);

#endif
