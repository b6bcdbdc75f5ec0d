/* Players' avatars: their teams, their deaths and their return. */
#ifndef ARENA_FIGHTERS_H
#define ARENA_FIGHTERS_H

#include "game.h"

void fighters_setup(arena* game, lpl_instance* self);
void fighters_on_join(void* user, lpl_actor me, const lpl_player* player, const lpl_grant* grant);
/* Shows a player what their headset says. */
void fighters_on_input(const arena* game, lpl_actor me, const lpl_player* player);
void fighters_on_fall(const arena* game, lpl_actor me, uint64_t entity);

#endif
