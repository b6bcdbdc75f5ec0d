/* What the solver is given. All places count from one origin near the bodies. */
#ifndef LPL_SDK_LOCAL_WORLD_H
#define LPL_SDK_LOCAL_WORLD_H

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

#endif
