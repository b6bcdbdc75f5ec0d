/* One tick of the server's physics for a few bodies: the own avatar and its neighbours.
 *
 * This folder follows server/physics/stages step by step and under the same names, so that it gets the
 * server's bits. It leaves out what is rare next to an avatar, and a correction then makes up for that. All
 * places count from one origin near the bodies. */
#ifndef LPL_SDK_SOLVER_H
#define LPL_SDK_SOLVER_H

#include "proto/geometry/level.h"
#include "proto/geometry/solid.h"
#include "proto/messages/neighbours.h"

enum { LPL_MOST_LOCAL_BODIES = 1 + LPL_MAX_NEIGHBOURS, LPL_MOST_LOCAL_FIXTURES = 32 };

/* Faces this near count as flush. */
enum { LPL_SKIN = 131 };

/* A static or kinematic box. */
typedef struct lpl_local_fixture {
    lpl_solid solid;
    int32_t velocity[3];
    uint32_t layers;
    uint64_t id;
    bool is_kinematic;
} lpl_local_fixture;

typedef struct lpl_local_world {
    const lpl_physics_rules* rules;
    uint32_t tick_rate;
    int64_t origin[3];
    const lpl_level* level;
    int32_t ground; /* the ground plane's height above the origin */
    const lpl_local_fixture* fixtures;
    uint32_t fixture_count;
} lpl_local_world;

/* What no tick changes of a body. */
typedef struct lpl_local_shape {
    uint64_t id;
    int32_t half_size[3];
    uint32_t layers;
} lpl_local_shape;

typedef struct lpl_local_outcome {
    /* Without this the avatar has been left alone, since no neighbour was within its swept bounds. */
    bool met_avatar;
    /* A bit for each body that the avatar has pushed or stood on, by itself or through others. */
    uint32_t pushed;
} lpl_local_outcome;

/* The first body is the own avatar, which its controller is about to move by `displacement` and has given its
 * velocity. With a null `displacement` the avatar takes no part. */
lpl_local_outcome lpl_local_step(const lpl_local_world* world, const lpl_local_shape* shapes,
                                 lpl_neighbour* bodies, uint32_t count, const int32_t displacement[3]);

#endif
