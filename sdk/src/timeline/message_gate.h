/* Holds reliable messages back until the entities that were spawned ahead of them are in view. */
#ifndef LPL_SDK_MESSAGE_GATE_H
#define LPL_SDK_MESSAGE_GATE_H

#include <stdbool.h>
#include <stdint.h>

enum { LPL_MAX_BARRIERS = 32 };

/* The stream past `offset` waits for what had appeared by `tick`. */
typedef struct lpl_barrier {
    uint64_t offset;
    uint64_t tick;
    uint64_t since_ns;
} lpl_barrier;

/* All zeros is an open one. */
typedef struct lpl_message_gate {
    uint32_t count;
    uint64_t newest_tick;
    lpl_barrier barriers[LPL_MAX_BARRIERS]; /* oldest first */
} lpl_message_gate;

void lpl_gate_add(lpl_message_gate* gate, const lpl_barrier* barrier);
/* Lifts the barriers up to `shown_tick`, and those that have stood for too long. */
void lpl_gate_lift(lpl_message_gate* gate, int64_t shown_tick, uint64_t now_ns);

static inline bool lpl_gate_admits(const lpl_message_gate* gate, uint64_t end_offset) {
    return gate->count == 0 || end_offset <= gate->barriers[0].offset;
}

#endif
