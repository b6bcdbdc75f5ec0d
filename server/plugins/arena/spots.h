/* Where fighters, NPCs and pickups appear, on a level of which the game knows nothing. */
#ifndef ARENA_SPOTS_H
#define ARENA_SPOTS_H

#include "game.h"

/* Picks a random spot on a floor for a box of this size. `draw` tells one of the actor's tries in a tick from
 * the next. False if there is no floor at the spot, or the spot is taken. */
bool pick_spot(const arena* game, lpl_actor me, uint32_t draw, lpl_vec half_size, lpl_point* centre);

#endif
