/* What the rest of the library needs of the steered body's movement. That body is the avatar, or the one that
 * the player controls in its place. */
#ifndef LPL_SDK_MOVEMENT_H
#define LPL_SDK_MOVEMENT_H

#include "../state.h"

/* Its handle, or LPL_NO_HANDLE until it and the avatar are in view. */
uint32_t lpl_movement_steered(const lpl_client* client);
/* Its movement and its rules as the newest header has them. That must have an avatar. */
lpl_predicted_movement lpl_movement_known(const lpl_client* client, lpl_character_rules* rules);
/* Its movement after a tick: as predicted, or as known if that tick is not among the predicted. */
lpl_predicted_movement lpl_movement_at(const lpl_client* client, uint64_t tick);

/* The place of a tick in the predictor's ring, which must exist. */
static inline lpl_predicted_movement* lpl_predicted_at(const lpl_client* client, uint64_t tick) {
    return &client->predictor.movements[tick % client->inputs.ring_size];
}

/* Whether the client holds all of the level that the steered body's next step can touch. */
bool lpl_movement_has_level(const lpl_client* client, const lpl_body* body);
/* Where the avatar or the spectator's camera is and how it moves, cut to the server's bounds. False if there
 * is neither yet. */
bool lpl_movement_viewer(const lpl_client* client, int64_t position_q16[3], int32_t velocity_q16[3]);

#endif
