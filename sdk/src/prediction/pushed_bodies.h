/* Draws what the avatar pushes at the predicted tick, so that the avatar is not drawn inside it.
 *
 * Walkers stay in the view, since lag compensation rewinds them to there. */
#ifndef LPL_SDK_PUSHED_BODIES_H
#define LPL_SDK_PUSHED_BODIES_H

#include "../state.h"

/* The avatar and its neighbours after a tick. There must be some. */
static inline lpl_neighbour_body* lpl_neighbours_at(const lpl_client* client, uint64_t tick) {
    const lpl_neighbours* neighbours = &client->predictor.neighbours;
    return neighbours->ring + (size_t)(tick % client->inputs.ring_size) * neighbours->body_count;
}

/* `pushed` has a bit for each body that the avatar pushes in the tick after the predicted one. */
void lpl_pushed_add(lpl_client* client, uint32_t pushed);
bool lpl_pushed_is_predicted(const lpl_neighbours* neighbours, uint64_t id);

/* Around a replay, which ends on the tick that was predicted before it. The jumps go into the errors. */
void lpl_pushed_before_replay(lpl_client* client);
void lpl_pushed_after_replay(lpl_client* client);
/* Keeps this share of each error, and lets go of the bodies that the view has caught up with. */
void lpl_pushed_fade(lpl_client* client, double kept);

/* Changes an interpolated pose to the one between two predicted ticks. False if the entity is not pushed. */
bool lpl_pushed_pose(const lpl_client* client, uint64_t id, uint64_t before_tick, double share,
                     lpl_pose* pose);

#endif
