/** @file
 * The tables that the server's game shares with this client, such as a scoreboard.
 *
 * Handles hold for one connection: look them up again after the client has reconnected. A table that is for a
 * group is empty while the player is not in that group. After a connection has ended, its tables can be read
 * until the next lpl_client_connect() or try at reconnecting.
 */
#ifndef LPL_TABLES_H
#define LPL_TABLES_H

#include "lpl/client.h"

#ifdef __cplusplus
extern "C" {
#endif

/** One entry of a table. */
typedef struct lpl_table_entry {
    /** Its `sizeof`. */
    uint32_t size;
    /** What the game has filed it under, such as a player's id. */
    uint64_t key;
    /** In a table of numbers. Otherwise 0. */
    int64_t value;
    /** In a table of bytes. It is never null, is aligned for any number, is followed by a zero byte, and is
     * valid until the next lpl_client_update() or lpl_client_connect(). */
    const void* bytes;
    /** The length of `bytes`, which is 0 in a table of numbers. */
    size_t byte_count;
} lpl_table_entry;

/** An empty one, for the library to fill. */
static inline lpl_table_entry lpl_table_entry_default(void) {
    const lpl_table_entry entry = {sizeof(lpl_table_entry), 0, 0, LPL_NULL, 0};
    return entry;
}

/** Sets `*handle` to that of the table with this name, such as "arena.scores".
 * @return #LPL_ERROR_NOT_FOUND if the server shares no such table, or has yet to list its tables, which it
 * does before the first entity arrives. */
LPL_API lpl_result lpl_client_find_table(const lpl_client* client, const char* name, uint32_t* handle);

/** Starts or stops an #LPL_EVENT_TABLE for each entry that is added, changed or erased from now on. An entry
 * that comes and goes between two reads of the events has none.
 * @return #LPL_ERROR_NOT_FOUND if there is no such table, and #LPL_ERROR_SYSTEM if there is no memory. */
LPL_API lpl_result lpl_client_watch_table(lpl_client* client, uint32_t handle, bool watched);

/** How many entries the client has of the table. 0 if there is no such table. */
LPL_API size_t lpl_client_table_size(const lpl_client* client, uint32_t handle);

/** Fills `entry`, whose `size` must be set. Indices count from 0 by rising key, and hold until the next
 * lpl_client_update().
 * @return False past the last entry. */
LPL_API bool lpl_client_table_entry(const lpl_client* client, uint32_t handle, size_t index,
                                    lpl_table_entry* entry);

/** Fills `entry`, whose `size` must be set.
 * @return False if the table has no entry with that key. */
LPL_API bool lpl_client_find_table_entry(const lpl_client* client, uint32_t handle, uint64_t key,
                                         lpl_table_entry* entry);

#ifdef __cplusplus
}
#endif

#endif
