#ifndef LPL_SDK_PROJECTILES_H
#define LPL_SDK_PROJECTILES_H

#include "../state.h"

/* Moves the predicted projectiles on, and removes those for which the server has spawned nothing. */
void lpl_projectiles_advance(lpl_client* client);

#endif
