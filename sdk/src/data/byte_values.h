/* The client's copy of text, bytes and arrays, by handle and field.
 *
 * Their packets can overtake an entity's spawn or its removal, so they are kept apart from the replicas. Each
 * has its entity's id, and stays until the server empties it. */
#ifndef LPL_SDK_DATA_BYTE_VALUES_H
#define LPL_SDK_DATA_BYTE_VALUES_H

#include "budget.h"
#include "lpl/client.h"
#include "proto/messages/game_data.h"

typedef struct lpl_held_value {
    /* With a zero byte after them. Null for an empty value, which is kept for its sequence. */
    uint8_t* bytes;
    uint64_t id;
    uint64_t sequence; /* of the packet that was last applied */
    uint32_t size;
    uint32_t field;
} lpl_held_value;

typedef struct lpl_held_values {
    lpl_held_value* list; /* by rising field */
    uint32_t count;
    uint32_t capacity;
} lpl_held_values;

/* All zeros is an empty one. */
typedef struct lpl_byte_values {
    lpl_held_values* by_handle;
    uint32_t capacity;
} lpl_byte_values;

void lpl_byte_values_free(lpl_byte_values* values, lpl_budget* budget);
/* Never null. */
const lpl_held_values* lpl_byte_values_of(const lpl_byte_values* values, uint32_t handle);
/* Takes the rest of a message. Sets `*changed_id` to the entity whose value has changed, or to 0. Gives
 * LPL_REASON_NONE, or why the connection must end. */
lpl_reason lpl_byte_values_apply(lpl_byte_values* values, lpl_budget* budget, const lpl_value_head* head,
                                 lpl_data_reader* reader, uint64_t sequence, uint64_t* changed_id);

/* Null if there is none. */
lpl_held_value* lpl_held_values_find(const lpl_held_values* held, uint32_t field);
/* Copies the values that are not empty into `to`, which must be. False if there is no memory. */
bool lpl_held_values_copy(lpl_held_values* to, const lpl_held_values* from, lpl_budget* budget);
void lpl_held_values_free(lpl_held_values* held, lpl_budget* budget);
/* Keeps the id and the sequence. */
void lpl_held_value_empty(lpl_held_value* value, lpl_budget* budget);

#endif
