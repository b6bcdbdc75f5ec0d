/* How a body moves when no other body is in its way, and what the level makes of a push. See
 * server/physics/stages/free_motion.hpp and level_stages.hpp. Rotated boxes stand still within a tick. */
#ifndef LPL_SDK_FREE_MOTION_H
#define LPL_SDK_FREE_MOTION_H

#include "solver_body.h"

/* Sets `free` and `is_pressed_down`, given `shape` and `start`. */
void lpl_move_freely(const lpl_local_world* world, lpl_solver_body* body);
/* Whether a character whose controller has made its free motion ends on the level or on a rotated box. */
bool lpl_ends_on_level(const lpl_local_world* world, const lpl_solver_body* body);
/* Takes what the solver has added to the free motion through the level and the rotated boxes. */
void lpl_divert_on_level(const lpl_local_world* world, lpl_solver_body* body);

#endif
