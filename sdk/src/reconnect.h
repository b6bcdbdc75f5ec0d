/* When a client that has lost its server tries again. */
#ifndef LPL_SDK_RECONNECT_H
#define LPL_SDK_RECONNECT_H

#include "lpl/client.h"

/* All zeros is a client that is not reconnecting. */
typedef struct lpl_reconnect {
    lpl_reason cause;
    uint32_t tries;
    uint64_t began_ns; /* when the server was last heard */
    uint64_t next_try_ns;
} lpl_reconnect;

/* For a connection or a try that has ended. False if there is to be no further try. */
bool lpl_reconnect_plan(lpl_reconnect* reconnect, bool was_connected, lpl_reason reason, uint64_t now_ns);

#endif
