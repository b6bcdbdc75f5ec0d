/* The client's tiles as they are in memory, for the daemon's own clients, which link the static library. */
#ifndef LPL_SDK_HELD_LEVEL_H
#define LPL_SDK_HELD_LEVEL_H

#include "lpl/level.h"
#include "proto/geometry/level.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Never null. Its tiles last until the revision that lpl_client_level() gives next changes. */
const lpl_level* lpl_client_held_level(const lpl_client* client);
/* Q16, or LPL_LEVEL_BOTTOM if the level has no ground plane. */
int32_t lpl_client_held_ground(const lpl_client* client);

#ifdef __cplusplus
}
#endif

#endif
