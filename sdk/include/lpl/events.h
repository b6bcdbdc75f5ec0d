/** @file
 * Messages to and from the game on the server, entities that come into view or leave it, and changes to the
 * fields and tables that the client watches.
 */
#ifndef LPL_EVENTS_H
#define LPL_EVENTS_H

#include "lpl/client.h"

#ifdef __cplusplus
extern "C" {
#endif

/** The limits on one message, in either direction. */
enum {
    LPL_MAX_RELIABLE_BYTES = 256 * 1024, /**< With #LPL_RELIABLE. */
    LPL_MAX_UNRELIABLE_BYTES = 1024      /**< With #LPL_UNRELIABLE. */
};

/** How a message travels. */
typedef enum lpl_delivery {
    LPL_RELIABLE = 0,              /**< Arrives once and in order, for as long as the connection lasts. */
    LPL_UNRELIABLE = 1,            /**< Arrives at most once, in any order. */
    LPL_DELIVERY_LIMIT = INT32_MAX /**< Makes room in the type. */
} lpl_delivery;

/** Queues a copy of a message, which leaves with the next input or update. `bytes` may be null if
 * `byte_count` is 0. A refusal leaves the connection as it was.
 * @return #LPL_ERROR_TOO_LARGE past the limit above, #LPL_ERROR_FULL while 1 MiB of reliable messages or
 * 16 KiB of unreliable ones wait, and #LPL_ERROR_STATE unless connected. */
LPL_API lpl_result lpl_client_send_message(lpl_client* client, lpl_delivery delivery, const void* bytes,
                                           size_t byte_count);

/** What an #lpl_event tells of. A newer library may give a type that is not listed. */
typedef enum lpl_event_type {
    LPL_EVENT_SPAWN = 1,             /**< An entity has come into view. */
    LPL_EVENT_DESPAWN = 2,           /**< One that had a spawn event has left the view, or the world. */
    LPL_EVENT_MESSAGE = 3,           /**< The game has sent a message. */
    LPL_EVENT_FIELD = 4,             /**< A field has changed: see lpl_client_watch_field(). */
    LPL_EVENT_TABLE = 5,             /**< A table's entry has: see lpl_client_watch_table(). */
    LPL_EVENT_MATCH = 6,             /**< A projectile has a new id: see lpl_client_predict_projectile(). */
    LPL_EVENT_TYPE_LIMIT = INT32_MAX /**< Makes room in the type for those. */
} lpl_event_type;

/** Something that has happened, from lpl_client_next_event(). */
typedef struct lpl_event {
    /** Its `sizeof`. */
    uint32_t size;
    /** Says which of the other members count. */
    lpl_event_type type;
    /** For a spawn, a despawn or a field. For a match, the id from now on. */
    uint64_t entity_id;
    /** For a message. Valid until the next call of lpl_client_next_event(), lpl_client_update() or
     * lpl_client_connect(). */
    const uint8_t* bytes;
    /** The length of `bytes`, which may be 0. */
    size_t byte_count;
    /** How the message was sent. */
    lpl_delivery delivery;
    /** For a table: the key of the entry that was added, changed or erased. For a match: the id until now. */
    uint64_t key;
    /** For a field: its handle. */
    uint32_t field;
    /** For a table: its handle. */
    uint32_t table;
} lpl_event;

/** An empty one, for the library to fill. */
static inline lpl_event lpl_event_default(void) {
    const lpl_event event = {sizeof(lpl_event), LPL_EVENT_SPAWN, 0, LPL_NULL, 0, LPL_RELIABLE, 0, 0, 0};
    return event;
}

/** Fills `event`, whose `size` must be set. Despawns come first, then spawns and matches, fields, tables and
 * messages. A reliable message waits, for up to 5 s, until the entities that were spawned into the view ahead
 * of it have had their events.
 *
 * Events that are not read take bounded memory: an entity that comes and goes between two calls has none,
 * a field or an entry that changes many times has one, reliable messages hold the server back, and unreliable
 * ones are dropped. After a connection has ended, the messages that had arrived can be read until the next
 * lpl_client_connect() or try at reconnecting, and every entity despawns.
 * @return False if there is none. */
LPL_API bool lpl_client_next_event(lpl_client* client, lpl_event* event);

#ifdef __cplusplus
}
#endif

#endif
