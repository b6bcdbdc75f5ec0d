#include "reconnect.h"

#include <sodium.h>

enum { FIRST_WAIT_MS = 500, MOST_DOUBLINGS = 3 };

/* A kick, a ban or a newer connection of the same player would only happen again. */
static bool may_pass(lpl_reason reason) {
    return reason == LPL_REASON_SERVER_STOPPING || reason == LPL_REASON_TIMED_OUT ||
           reason == LPL_REASON_NO_ANSWER || reason == LPL_REASON_UNREACHABLE ||
           reason == LPL_REASON_SERVER_FULL || reason == LPL_REASON_WORLD_FULL ||
           reason == LPL_REASON_OVERLOADED || reason == LPL_REASON_TOKEN_EXPIRED;
}

bool lpl_reconnect_plan(lpl_reconnect* reconnect, bool was_connected, lpl_reason reason, uint64_t now_ns) {
    if (was_connected && (reason == LPL_REASON_SERVER_STOPPING || reason == LPL_REASON_TIMED_OUT)) {
        *reconnect = (lpl_reconnect){.cause = reason};
    } else if (reconnect->cause == LPL_REASON_NONE || !may_pass(reason)) {
        return false;
    }
    /* At random in the upper half, so that a server's players do not all come back in one tick. */
    const uint32_t most_ms = FIRST_WAIT_MS
                             << (reconnect->tries < MOST_DOUBLINGS ? reconnect->tries : MOST_DOUBLINGS);
    reconnect->next_try_ns = now_ns + (uint64_t)(most_ms - randombytes_uniform(most_ms / 2)) * 1000000;
    ++reconnect->tries;
    return true;
}
