/* The numbers in the game's fields, by handle, and which watched fields have changed. Only values that are
 * not 0 take memory.
 *
 * The fields are listed in the welcome. lpl_welcome_parse() gives that as one block, sized by what it lists,
 * for free(). */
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
    lpl_budget budget; /* text, bytes, arrays and tables draw on it too */
    lpl_entity_values* by_handle;
    uint32_t capacity;
    uint32_t first_queued;
    uint32_t last_queued;
    uint64_t watched[LPL_FIELD_WORDS];
} lpl_values;

void lpl_values_free(lpl_values* values);
/* The entity has gone. */
void lpl_values_clear(lpl_values* values, uint32_t handle);
/* Sets the listed fields, which rise, and with `replace` zeroes the others in [first_field, end_field).
 * Built-in fields in the list are only noted for events. `is_new`: a spawn, which gives no field events.
 * Gives LPL_REASON_NONE, or why the connection must end. */
lpl_reason lpl_values_apply(lpl_values* values, uint32_t handle, const lpl_field_value* list, uint32_t count,
                            bool replace, uint32_t first_field, uint32_t end_field, bool is_new);
uint64_t lpl_values_code(const lpl_values* values, uint32_t handle, uint32_t field);

void lpl_values_watch(lpl_values* values, uint32_t field, bool watched);
/* Queues an event if the field is watched. False if there is no memory. */
bool lpl_values_note_change(lpl_values* values, uint32_t handle, uint32_t field);
/* Takes one from the queue. False if there is none. */
bool lpl_values_next_change(lpl_values* values, uint32_t* handle, uint32_t* field);

#endif
