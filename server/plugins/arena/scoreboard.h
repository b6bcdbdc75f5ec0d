/* The teams' sizes and scores, and the order of the players. Nothing here looks at all players. */
#ifndef ARENA_SCOREBOARD_H
#define ARENA_SCOREBOARD_H

#include "game.h"

void scoreboard_setup(arena* game, lpl_instance* self);
void scoreboard_on_start(const arena* game, lpl_actor me);
/* Counts and ranks a player who joins, and who has a team by now. */
void scoreboard_add(const arena* game, lpl_actor me, const lpl_player* player);
void scoreboard_on_input(const arena* game, lpl_actor me, const lpl_player* player);
void scoreboard_on_leave(const arena* game, lpl_actor me, const lpl_player* player);
uint32_t scoreboard_smallest_team(const arena* game, lpl_actor me);

#endif
