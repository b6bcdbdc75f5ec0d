/* The saved states of the predicted entities, and their reconciliation with snapshots. */
#ifndef LPL_SDK_PREDICTOR_H
#define LPL_SDK_PREDICTOR_H

#include "lpl/prediction.h"
#include "proto/control.h"
#include "trail.h"

typedef struct lpl_predictor {
    /* The ids that the game has marked. */
    uint64_t marks[LPL_MAX_PREDICTED_HANDLES];
    uint32_t mark_count;

    /* `body_count` bodies for each place in the ring of inputs. It is 0 while there is no avatar. */
    lpl_body* ring;
    uint32_t body_count;
    uint64_t snapshot_sequence; /* of the header that was last reconciled */
    /* The ring holds the ticks from the first, which is a snapshot's, to the second. */
    uint64_t known_tick;
    uint64_t predicted_tick;
    /* The avatar is being interpolated until the level around it has come. */
    bool awaits_level;
    /* From where each body now is to where it would have been shown without corrections, in metres. */
    double errors[LPL_MAX_PREDICTED][3];
} lpl_predictor;

void lpl_predictor_free(lpl_predictor* predictor);
/* Takes in a new snapshot, if there is one, and lets the errors fade. False if there is no memory. */
bool lpl_predictor_update(lpl_client* client, uint64_t elapsed_ns);
/* Predicts the ticks up to the newest input's. */
void lpl_predictor_advance(lpl_client* client);
/* Sets the pose's position and speed, if the entity is being predicted. */
void lpl_predictor_pose(const lpl_client* client, uint64_t id, lpl_pose* pose);
void lpl_predictor_handles(const lpl_client* client, lpl_predicted_handles* out);

#endif
