/* The numbers in the game's fields, by handle, and which watched fields have changed. Only values that are
 * not 0 take memory. */
#ifndef LPL_SDK_DATA_VALUES_H
#define LPL_SDK_DATA_VALUES_H

#include "budget.h"
#include "lpl/client.h"
#include "proto/messages/snapshot.h"

enum { LPL_FIELD_WORDS = (LPL_MAX_FIELDS + 63) / 64 };

typedef struct lpl_entity_values {
    lpl_field_value* list; /* by rising field */
    uint64_t* changed;     /* null, or a bit for each field whose event waits */
    uint32_t count;
    uint32_t capacity;
    /* In the queue of handles that may have events, as a handle plus 1. */
    uint32_t next_queued;
    bool queued;
} lpl_entity_values;

/* All zeros is an empty one. */
typedef struct lpl_values {
    lpl_entity_values* by_handle;
    uint32_t capacity;
    uint32_t first_queued;
    uint32_t last_queued;
    uint64_t watched[LPL_FIELD_WORDS];
} lpl_values;

void lpl_values_free(lpl_values* values, lpl_budget* budget);
/* The entity has gone. */
void lpl_values_clear(lpl_values* values, lpl_budget* budget, uint32_t handle);
/* The code must differ from the one that is held. False if there is no memory. */
bool lpl_values_change(lpl_values* values, lpl_budget* budget, uint32_t handle, lpl_field_value value);
/* How many of the entity's values are not 0. */
static inline uint32_t lpl_values_count(const lpl_values* values, uint32_t handle) {
    return handle < values->capacity ? values->by_handle[handle].count : 0;
}
uint64_t lpl_values_code(const lpl_values* values, uint32_t handle, uint32_t field);

void lpl_values_watch(lpl_values* values, uint32_t field, bool watched);
/* Queues an event if the field is watched. False if there is no memory. */
bool lpl_values_note_change(lpl_values* values, lpl_budget* budget, uint32_t handle, uint32_t field);
/* Takes one from the queue. False if there is none. */
bool lpl_values_next_change(lpl_values* values, uint32_t* handle, uint32_t* field);

#endif
