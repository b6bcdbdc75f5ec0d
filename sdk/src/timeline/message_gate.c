#include "message_gate.h"

#include <string.h>

/* A server that has paused sends no snapshot to end the wait. */
static const uint64_t longest_wait_ns = UINT64_C(5000000000);

void lpl_gate_add(lpl_message_gate* gate, const lpl_barrier* barrier) {
    if (barrier->tick <= gate->newest_tick) {
        return;
    }
    gate->newest_tick = barrier->tick;
    if (gate->count == LPL_MAX_BARRIERS) {
        gate->barriers[LPL_MAX_BARRIERS - 1].tick = barrier->tick;
    } else {
        gate->barriers[gate->count++] = *barrier;
    }
}

void lpl_gate_lift(lpl_message_gate* gate, int64_t shown_tick, uint64_t now_ns) {
    uint32_t lifted = 0;
    while (lifted < gate->count && ((int64_t)gate->barriers[lifted].tick <= shown_tick ||
                                    now_ns - gate->barriers[lifted].since_ns >= longest_wait_ns)) {
        ++lifted;
    }
    gate->count -= lifted;
    memmove(gate->barriers, gate->barriers + lifted, gate->count * sizeof *gate->barriers);
}
