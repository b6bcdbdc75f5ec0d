/* The geometry of two moving boxes. See server/physics/stages/relative_motion.hpp. */
#ifndef LPL_SDK_RELATIVE_MOTION_H
#define LPL_SDK_RELATIVE_MOTION_H

#include "solver_body.h"

enum { NO_AXIS = -1 };

/* How box B lies and moves as seen from box A. */
typedef struct lpl_relative_motion {
    int32_t offset[3];
    int32_t displacement[3];
    int32_t span[3]; /* the sum of their half sizes */
    bool above_on_ties;
} lpl_relative_motion;

static inline bool b_is_above(const lpl_relative_motion* relative, int axis) {
    return relative->offset[axis] > 0 || (relative->offset[axis] == 0 && relative->above_on_ties);
}

static inline int32_t gap_on(const lpl_relative_motion* relative, int axis) {
    return abs32(relative->offset[axis]) - relative->span[axis];
}

static inline int32_t closing_on(const lpl_relative_motion* relative, int axis) {
    return b_is_above(relative, axis) ? -relative->displacement[axis] : relative->displacement[axis];
}

/* The axis on which to keep the boxes apart, or NO_AXIS if one passes a corner of the other. */
int lpl_contact_axis(const lpl_relative_motion* relative);

#endif
