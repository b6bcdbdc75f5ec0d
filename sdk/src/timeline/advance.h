#ifndef LPL_SDK_ADVANCE_H
#define LPL_SDK_ADVANCE_H

#include "../state.h"

/* Shows all that the view has reached. Call it in each update, after the clocks and the prediction. False if
 * there is no memory. */
bool lpl_timeline_advance(lpl_client* client);

#endif
