/* What the rest of the library needs of the avatar's movement. */
#ifndef LPL_SDK_MOVEMENT_H
#define LPL_SDK_MOVEMENT_H

#include "lpl/prediction.h"

/* Whether the client holds all of the level that the body's next step can touch. */
bool lpl_movement_has_level(const lpl_client* client, const lpl_body* body);
/* Where the avatar or the spectator's camera is and how it moves, cut to the server's bounds. False if there
 * is neither yet. */
bool lpl_movement_viewer(const lpl_client* client, int64_t position_q16[3], int32_t velocity_q16[3]);

#endif
