/* One tick of the server's physics for a few bodies: the own avatar and its neighbours.
 *
 * This folder follows server/physics/stages step by step and under the same names, so that it gets the
 * server's bits. It leaves out what is rare next to an avatar, and a correction then makes up for that. */
#ifndef LPL_SDK_SOLVER_H
#define LPL_SDK_SOLVER_H

#include "local_world.h"

typedef struct lpl_local_outcome {
    /* Without this the avatar has been left alone, since no neighbour was within its swept bounds. */
    bool met_avatar;
    /* A bit for each body that the avatar has pushed or stood on, by itself or through others. */
    uint32_t pushed;
} lpl_local_outcome;

/* The first body is the own avatar, which its controller is about to move by `displacement` and has given its
 * velocity. With a null `displacement` the avatar takes no part. */
lpl_local_outcome lpl_local_step(const lpl_local_world* world, const lpl_local_shape* shapes,
                                 lpl_neighbour_body* bodies, uint32_t count, const int32_t displacement[3]);

#endif
