/* Where fighters, NPCs and pickups appear, on a level of which the game knows nothing. */
#ifndef ARENA_SPOTS_H
#define ARENA_SPOTS_H

#include "game.h"

/* Picks a spot on a floor for a box of this size, by the actor's `draw`. False if there is no floor there, or
 * it is taken. */
bool pick_spot(const arena* game, lpl_actor me, uint32_t draw, lpl_vec half_size, lpl_point* centre);

#endif
