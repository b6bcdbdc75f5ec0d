/* The scenery as a client has it: its tiles, the static boxes in view, and the predicted platforms. */
#ifndef LPL_SDK_SCENERY_H
#define LPL_SDK_SCENERY_H

#include "../state.h"

enum { LPL_USUAL_FIXTURES = 32 };

/* It points into itself, so it must not be copied. */
typedef struct lpl_client_scenery {
    lpl_scenery scenery;
    const lpl_client* client;
    uint64_t tick;
    uint32_t layers;
    /* These lead to the arrays below, until more are needed at once. */
    lpl_fixtures found;
    uint32_t capacity;
    lpl_solid solids[LPL_USUAL_FIXTURES];
    lpl_fixture details[LPL_USUAL_FIXTURES];
} lpl_client_scenery;

/* For one tick of a body with these LPL_FIELD_LAYERS. The welcome must have come. */
void lpl_scenery_open(lpl_client_scenery* out, const lpl_client* client, uint64_t tick, uint32_t layers);
void lpl_scenery_close(lpl_client_scenery* scenery);

/* The nearest place within the server's bounds, so that no sum overflows. */
void lpl_clamp_position(const int64_t position_q16[3], int64_t out[3]);

#endif
