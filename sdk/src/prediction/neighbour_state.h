/* What neighbours.c keeps between updates. */
#ifndef LPL_SDK_NEIGHBOUR_STATE_H
#define LPL_SDK_NEIGHBOUR_STATE_H

#include "solver/solver.h"

/* A body that the avatar has pushed, and that is therefore not drawn where the view has it. */
typedef struct lpl_pushed_body {
    uint64_t id;
    /* It is drawn where it is predicted. After that it is drawn in the view again, once `error` has faded. */
    bool is_predicted;
    /* During a replay, `error` holds where it was drawn before. */
    bool awaits_replay;
    double error[3]; /* in metres */
} lpl_pushed_body;

/* All zeros is one with no neighbour. */
typedef struct lpl_neighbours {
    /* The avatar and its neighbours, or 0 while there are none. */
    uint32_t body_count;
    uint32_t pushed_count;
    /* The newest section, until the predictor has taken it. */
    bool has_received;
    uint64_t received_sequence;
    /* `body_count` bodies for each place in the ring of inputs. Their offsets count from `origin_q16`. */
    lpl_neighbour_body* ring;
    int64_t origin_q16[3];
    lpl_local_shape shapes[LPL_MOST_LOCAL_BODIES];
    lpl_pushed_body pushed[LPL_MAX_NEIGHBOURS];
    lpl_neighbour_list received;
} lpl_neighbours;

#endif
