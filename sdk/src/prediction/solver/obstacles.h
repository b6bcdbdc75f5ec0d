/* What an awake body does about upright fixtures and sleepers. See server/physics/stages/obstacle.hpp. */
#ifndef LPL_SDK_OBSTACLES_H
#define LPL_SDK_OBSTACLES_H

#include "solver_body.h"

/* Each has a bit for each sleeper. */
typedef struct lpl_sleepers_met {
    uint32_t hit;
    uint32_t resting; /* it lies on the body, and wakes if that moves */
} lpl_sleepers_met;

/* Starts a body on its free motion, and walls it in. Its swept bounds must be set. */
lpl_sleepers_met lpl_wall_in(const lpl_local_world* world, lpl_solver_body* body,
                             const lpl_solver_body* bodies, uint32_t count);

#endif
