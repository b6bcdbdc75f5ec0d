/* The dynamic bodies next to the steered one, which are predicted along with it. Each of these returns at
 * once for a client that has none. */
#ifndef LPL_SDK_NEIGHBOURS_H
#define LPL_SDK_NEIGHBOURS_H

#include "../state.h"

void lpl_neighbours_free(lpl_neighbours* neighbours);
/* False if the section is malformed. */
bool lpl_neighbours_receive(lpl_client* client, const lpl_section* section, uint64_t sequence);

/* The neighbours at the newest snapshot's tick. The first body stands for the steered one. */
typedef struct lpl_known_neighbours {
    uint32_t body_count; /* 0 if there is no neighbour */
    int64_t origin_q16[3];
    lpl_local_shape shapes[LPL_MOST_LOCAL_BODIES];
    lpl_neighbour_body bodies[LPL_MOST_LOCAL_BODIES];
} lpl_known_neighbours;

/* Fills `known`, and returns whether the prediction had just that. `was_predicted` says whether the
 * snapshot's tick is among the predicted. */
bool lpl_neighbours_read_known(lpl_client* client, bool was_predicted, lpl_known_neighbours* known);
/* Before a replay from the newest snapshot. False if there is no memory. */
bool lpl_neighbours_restart(lpl_client* client, const lpl_known_neighbours* known);

/* Makes the tick after the predicted one, for which the predictor's function has taken the steered body from
 * `before` to `after`. It changes `after` as the server's solver will. */
void lpl_neighbours_step(lpl_client* client, const lpl_body* before, lpl_body* after);
/* Whether the steered body starts that tick on top of a neighbour, or at its edge. */
bool lpl_neighbours_are_under(const lpl_client* client, const lpl_body* body);

#endif
