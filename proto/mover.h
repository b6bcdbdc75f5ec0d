/* Moving an upright box among a level's triangles and some boxes: sweeping it, sliding it along what it
 * meets, and pushing it out of what it is in. Characters, bodies, the GPU and predicting clients all run this
 * code. */
#ifndef LPL_PROTO_MOVER_H
#define LPL_PROTO_MOVER_H

#include "proto/level_search.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A place on the lattice of Q16 cannot lie exactly on a slanted plane. So a box stops a millimetre short of
 * triangles and rotated boxes, which also carries it over the seams between them. It meets upright boxes
 * exactly. */
enum { LPL_GUARD = 16, LPL_SKIN = 48, LPL_CLEARANCE = LPL_GUARD + LPL_SKIN };

#ifdef __cplusplus
}
#endif

#endif
