/* Contacts between awake bodies, and the pass that holds stacks up. See server/physics/stages/contact.hpp and
 * server/physics/solver.cpp. */
#ifndef LPL_SDK_CONTACTS_H
#define LPL_SDK_CONTACTS_H

#include "solver_body.h"

/* `awake` has a bit for each body to solve, which must be walled in. For each of those, this adds to
 * `pressed` a bit for each other body that it has pushed or been pushed by. */
void lpl_solve_contacts(const lpl_local_world* world, lpl_solver_body* bodies, uint32_t count, uint32_t awake,
                        uint32_t pressed[LPL_MOST_LOCAL_BODIES]);

static inline bool bounds_meet(const lpl_solver_body* a, const lpl_solver_body* b) {
    bool meet = layers_collide(a->shape->layers, b->shape->layers);
    for (int axis = 0; axis < 3; ++axis) {
        meet = meet && a->min[axis] <= b->max[axis] && b->min[axis] <= a->max[axis];
    }
    return meet;
}

#endif
