/** @file
 * The values that the server's game keeps for entities. The list arrives before the first entity does.
 */
#ifndef LPL_FIELDS_H
#define LPL_FIELDS_H

#include "lpl/client.h"

#ifdef __cplusplus
extern "C" {
#endif

/** How to read a field's value. A newer server may give a type that is not listed. */
typedef enum lpl_field_type {
    LPL_FIELD_TYPE_UNSIGNED = 0,     /**< Cast it to `uint64_t`. */
    LPL_FIELD_TYPE_SIGNED = 1,       /**< A whole number. */
    LPL_FIELD_TYPE_FIXED = 2,        /**< Signed, in 1/65536. */
    LPL_FIELD_TYPE_ROTATION = 3,     /**< For lpl_unpack_rotation(). */
    LPL_FIELD_TYPE_TEXT = 4,         /**< UTF-8, for lpl_client_read_bytes(). */
    LPL_FIELD_TYPE_BYTES = 5,        /**< Any bytes, for the same. */
    LPL_FIELD_TYPE_ARRAY = 6,        /**< Elements of one size, for the same. */
    LPL_FIELD_TYPE_LIMIT = INT32_MAX /**< Makes room in the type for those. */
} lpl_field_type;

/** A value that entities have, from lpl_client_field(). */
typedef struct lpl_field {
    /** Its `sizeof`. */
    uint32_t size;
    /** How to read it. */
    lpl_field_type type;
    /** Such as "health" or "tank.fuel". It is valid until the next lpl_client_update() or
     * lpl_client_connect(), since either can begin a new connection. */
    const char* name;
    /** The longest that its text, bytes or array can be. 0 for a number. */
    uint32_t max_bytes;
    /** The size of an array's elements. 1 for text and bytes, and 0 for a number. */
    uint32_t element_bytes;
} lpl_field;

/** An empty one, for the library to fill. */
static inline lpl_field lpl_field_default(void) {
    const lpl_field field = {sizeof(lpl_field), LPL_FIELD_TYPE_UNSIGNED, LPL_NULL, 0, 0};
    return field;
}

/** Fills `field`, whose `size` must be set. Handles count from 0, and hold for one connection: look them up
 * again after the client has reconnected.
 * @return False past the last field. */
LPL_API bool lpl_client_field(const lpl_client* client, uint32_t handle, lpl_field* field);

/** Sets `*handle` to that of the field with this name.
 * @return #LPL_ERROR_NOT_FOUND if the server has no such field, or has yet to list its fields. */
LPL_API lpl_result lpl_client_find_field(const lpl_client* client, const char* name, uint32_t* handle);

/** Gives the value at the moment that #lpl_entity shows, as the server quantised it. Within a predictor it
 * gives the newest. Cast an unsigned one to `uint64_t`. A field that only
 * an entity's owner or a group may see is 0 for everyone else.
 * @return #LPL_ERROR_NOT_FOUND if the entity is not in view, or there is no such field, and
 * #LPL_ERROR_ARGUMENT if the field is not a number. */
LPL_API lpl_result lpl_client_read_field(const lpl_client* client, uint64_t entity_id, uint32_t handle,
                                         int64_t* value);

/** Gives the newest text, bytes or array that has arrived whole. It is empty if the client may not see it,
 * and until it has come, which for a long one is some time after the entity's spawn. `*bytes` is never null,
 * is aligned for any number, is followed by a zero byte, and is valid until the next lpl_client_update() or
 * lpl_client_connect().
 * @return #LPL_ERROR_NOT_FOUND if the entity is not in view, or there is no such field, and
 * #LPL_ERROR_ARGUMENT if the field is a number. */
LPL_API lpl_result lpl_client_read_bytes(const lpl_client* client, uint64_t entity_id, uint32_t handle,
                                         const void** bytes, size_t* byte_count);

/** Starts or stops an #LPL_EVENT_FIELD for each entity whose value of this field changes. What an entity has
 * when it spawns gives none, so read the field at the spawn too. Like the handle, it holds for one
 * connection.
 * @return #LPL_ERROR_NOT_FOUND if there is no such field. */
LPL_API lpl_result lpl_client_watch_field(lpl_client* client, uint32_t handle, bool watched);

/** Turns the value of a rotation field into a unit quaternion: x, y, z, w. */
LPL_API void lpl_unpack_rotation(int64_t value, float rotation[4]);

#ifdef __cplusplus
}
#endif

#endif
