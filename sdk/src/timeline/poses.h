/* Where an entity is drawn: on its trail, with its base, or as it is predicted. */
#ifndef LPL_SDK_POSES_H
#define LPL_SDK_POSES_H

#include "../state.h"

/* An error in a drawn position falls to a third in this time. */
#define LPL_FADE_SECONDS 0.1

/* By its trail alone, which an entity that only this client has lacks. */
void lpl_interpolated_pose(const lpl_client* client, const lpl_shown* shown, double tick, lpl_pose* pose);
void lpl_drawn_pose(const lpl_client* client, const lpl_shown* shown, lpl_pose* pose);
/* Call it after a change to how the entity is drawn. It stays at `before` for now, and the gap fades. */
void lpl_fade_from(const lpl_client* client, lpl_shown* shown, const lpl_pose* before);

#endif
