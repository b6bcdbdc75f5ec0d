/* The saved states of the predicted entities, and their reconciliation with snapshots. */
#ifndef LPL_SDK_PREDICTOR_H
#define LPL_SDK_PREDICTOR_H

#include "../state.h"

void lpl_predictor_free(lpl_predictor* predictor);
/* Takes in a new snapshot, if there is one, and lets the errors fade. False if there is no memory. */
bool lpl_predictor_update(lpl_client* client, uint64_t elapsed_ns);
/* Predicts the ticks up to the newest input's. */
void lpl_predictor_advance(lpl_client* client);
/* Takes an entity's interpolated pose to the predicted tick, if the entity is being predicted. Returns
 * whether it is. */
bool lpl_predictor_pose(const lpl_client* client, uint64_t id, lpl_pose* pose);
/* The same for half of its height, in metres. */
void lpl_predictor_half_height(const lpl_client* client, uint64_t id, float* half_height);
void lpl_predictor_handles(const lpl_client* client, lpl_predicted_handles* out);

#endif
