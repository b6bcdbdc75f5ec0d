/* The client's copy of the game's tables, and which entries of the watched ones have changed. */
#ifndef LPL_SDK_DATA_HELD_TABLES_H
#define LPL_SDK_DATA_HELD_TABLES_H

#include "budget.h"
#include "lpl/client.h"
#include "proto/messages/game_data.h"

typedef struct lpl_held_entry {
    uint64_t key;
    int64_t value;
    uint8_t* bytes; /* with a zero byte after them; null if there are none */
    uint32_t size;
    bool stale; /* the replacement that is under way has yet to list it */
} lpl_held_entry;

typedef struct lpl_entry_change {
    uint64_t key;
    bool existed; /* before the first change that the game has not read */
} lpl_entry_change;

typedef struct lpl_held_table {
    /* Both are by rising key. */
    lpl_held_entry* entries;
    lpl_entry_change* changes;
    uint32_t count;
    uint32_t capacity;
    uint32_t change_count;
    uint32_t change_capacity;
    uint64_t sequence; /* of the packet that was last applied */
    bool watched;
} lpl_held_table;

/* All zeros is an empty one. */
typedef struct lpl_held_tables {
    lpl_held_table* by_handle;
    uint32_t capacity;
    /* No table before this has a change. */
    uint32_t event_cursor;
} lpl_held_tables;

void lpl_held_tables_free(lpl_held_tables* tables, lpl_budget* budget);
/* Takes a table message. Gives LPL_REASON_NONE, or why the connection must end. */
lpl_reason lpl_held_tables_apply(lpl_held_tables* tables, lpl_budget* budget, const lpl_welcome* welcome,
                                 lpl_data_reader* reader, uint64_t sequence);
/* Null if there is none. */
const lpl_held_entry* lpl_held_tables_find(const lpl_held_tables* tables, uint32_t handle, uint64_t key);

/* False if there is no memory. */
bool lpl_held_tables_watch(lpl_held_tables* tables, lpl_budget* budget, uint32_t handle, bool watched);
/* Takes one change. False, with nothing set, if there is none. */
bool lpl_held_tables_next_change(lpl_held_tables* tables, uint32_t* handle, uint64_t* key);

#endif
