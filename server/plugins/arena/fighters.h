/* Players' avatars: their teams, their deaths and their return. */
#ifndef ARENA_FIGHTERS_H
#define ARENA_FIGHTERS_H

#include "game.h"

void fighters_setup(arena* game, lpl_instance* self);
void fighters_on_join(void* user, lpl_actor me, const lpl_player* player, const lpl_grant* grant);
/* Copies what a player's EEG headset reports into fields that are sent to that player. */
void fighters_on_input(const arena* game, lpl_actor me, const lpl_player* player);
/* Kills the entity, if it is a living fighter, and gives nobody the kill. */
void fighters_on_accident(const arena* game, lpl_actor me, uint64_t entity);

#endif
