/** @file
 * What an adapter, such as a view or a device, sees of the world. The functions are in lpl/plugin.h.
 */
#ifndef LPL_PLUGIN_ADAPTER_H
#define LPL_PLUGIN_ADAPTER_H

#include "lpl/events.h"
#include "lpl/fields.h"

#include <stddef.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A running adapter. */
typedef struct lpl_adapter lpl_adapter;

/** The body of an adapter's own thread. It must return soon after lpl_host::is_stopping is true. */
typedef void lpl_adapter_fn(void* user, lpl_adapter* adapter);

/** What an #lpl_notice tells of. A newer host may give a type that is not listed. */
typedef enum lpl_notice_type {
    LPL_NOTICE_MESSAGE = 1,           /**< From the game. */
    LPL_NOTICE_CONTACT = 2,           /**< Only in the daemon, like the next. */
    LPL_NOTICE_TRIGGER = 3,           /**< `a` is the trigger. */
    LPL_NOTICE_TYPE_LIMIT = INT32_MAX /**< Makes room in the type for those. */
} lpl_notice_type;

/** Something that happened. */
typedef struct lpl_notice {
    /** Its `sizeof` in the host, which may be larger than yours. */
    uint32_t size;
    /** Says which of the other members count. */
    lpl_notice_type type;
    /** The tick in which it happened. In a client, the newest snapshot's when it came. */
    uint64_t tick;
    /** Of a message. They last as long as the picture. */
    const uint8_t* bytes;
    /** The length of `bytes`, which may be 0. */
    size_t byte_count;
    /** Of a contact, the lower id, which is 0 for the ground. Of a trigger, the trigger. */
    uint64_t a;
    /** The other body. */
    uint64_t b;
    /** Of a contact: how fast they closed in, in metres a second. */
    float speed;
    /** Whether the contact or the stay in the trigger began. Otherwise it ended. */
    bool began;
} lpl_notice;

/** What a picture can hold besides the entities within sight. See lpl_host::ask_for. */
enum {
    LPL_CONTENT_MESSAGES = 1,   /**< Notices of the game's messages. */
    LPL_CONTENT_TOUCHES = 2,    /**< Contacts and triggers. This and those below are only in the daemon. */
    LPL_CONTENT_AVATARS = 4,    /**< Every avatar, wherever it is, on top of the limit on entities. */
    LPL_CONTENT_HIBERNATED = 8, /**< Hibernated entities that are in memory. */
    LPL_CONTENT_NAMES = 16,     /**< lpl_picture::names. */
    LPL_CONTENT_LOAD = 32       /**< lpl_picture::load. */
};

/** More of lpl_entity::flags, which only the daemon's pictures have. With neither tier, it is active. */
enum {
    LPL_ENTITY_ASLEEP = 1 << 16,     /**< It has come to rest. */
    LPL_ENTITY_BACKGROUND = 1 << 17, /**< It is in the background tier. */
    LPL_ENTITY_HIBERNATED = 1 << 18, /**< It is in the hibernated tier. */
    LPL_ENTITY_GHOST = 1 << 19       /**< Another node of the mesh owns it. */
};

/** How hard the daemon works. Rates and means are over the ticks of `tick_ms`. */
typedef struct lpl_load {
    /** Its `sizeof` in the host, which may be larger than yours. */
    uint32_t size;
    /** Connected clients. */
    uint32_t sessions;
    /** In memory. */
    uint64_t entities;
    /** Since the start. */
    uint64_t overruns;
    /** The work of up to 120 of the latest ticks, oldest first. */
    const float* tick_ms;
    /** The length of `tick_ms`. */
    size_t tick_count;
    /** The parts of a tick. */
    const char* const* system_names;
    /** The mean work of each part. */
    const float* system_ms;
    /** The length of `system_names` and of `system_ms`. */
    size_t system_count;
    /** UDP payload to all clients. */
    float sent_bytes_per_second;
    /** UDP payload from all clients. */
    float received_bytes_per_second;
    /** Whether the world is paused. */
    bool paused;
} lpl_load;

/** One square column of a level. It never grows. */
typedef struct lpl_picture_tile {
    /** Of its place and content. What is made from its triangles can be kept under this. */
    uint64_t hash;
    /** In metres: the lower corner of its square, at the height of the lowest that it holds. */
    double low[3];
    /** The upper corner, at the height of the highest. */
    double high[3];
    /** About as many as lpl_picture_level::visit_tile gives. */
    uint64_t triangle_count;
} lpl_picture_tile;

/** Is given a triangle, cut to its tile's square. Corners are in metres: x and z count from
 * lpl_picture_tile::low, and y from 0. Both sides are solid. `is_terrain` tells a height map's from a mesh's.
 */
typedef void lpl_picture_triangle_fn(void* user, const float corners[3][3], bool is_terrain);

/** The geometry that is no entity: the ground plane, and triangles in tiles. The picture shares it with the
 * host, so its functions work on the caller's thread, and cost the tick nothing. */
typedef struct lpl_picture_level {
    /** Its `sizeof` in the host, which may be larger than yours. */
    uint32_t size;
    /** Whether there is a ground plane. */
    bool has_ground;
    /** Its height in metres. */
    double ground;
    /** Two pictures with the same hash have the same tiles. In `join` it changes as tiles come and go. */
    uint64_t hash;
    /** In the daemon all of the level's, and in `join` those that the client holds. */
    size_t tile_count;
    /** The lower corner of the box around those tiles, in metres. It is 0 if there is none. */
    double low[3];
    /** Its upper corner. */
    double high[3];
    /** Gives the tiles whose squares are within `radius` metres of `centre` on x and z, as many as fit.
     * @return How many there are, which may be more than `capacity`. */
    size_t (*find_tiles)(const struct lpl_picture_level* level, const double centre[3], double radius,
                         lpl_picture_tile* tiles, size_t capacity);
    /** Calls `visit` with each of a tile's triangles. @return False if the level has no such tile. */
    bool (*visit_tile)(const struct lpl_picture_level* level, const lpl_picture_tile* tile,
                       lpl_picture_triangle_fn* visit, void* user);
} lpl_picture_level;

/** Where a picture has one value of text, bytes or an array. It never grows. Since ABI 2. */
typedef struct lpl_picture_span {
    /** Which value: its index in lpl_picture::values. */
    size_t value;
    /** Where it starts in lpl_picture::bytes. */
    size_t offset;
} lpl_picture_span;

/** A copy of a part of the world at one moment. Its arrays of structs have no type, since the items are
 * larger in a newer host: reach them with the functions below. */
typedef struct lpl_picture {
    /** Its `sizeof` in the host, which may be larger than yours. */
    uint32_t size;
    /** The world's ticks a second. */
    uint32_t tick_rate;
    /** The tick that it shows. */
    uint64_t tick;
    /** Of the player whom this host steers, or 0. */
    uint64_t avatar;
    /** In the order of their ids, for lpl_picture_entity(). */
    const void* entities;
    /** The length of `entities`. */
    size_t entity_count;
    /** The game's fields: all of them in the daemon, and elsewhere those that clients are sent. The list is
     * the same in every picture, but for a bot that has reconnected. For lpl_picture_field(). */
    const void* fields;
    /** The length of `fields`. */
    size_t field_count;
    /** For each entity, the value of each field. lpl_picture_value() finds one. */
    const int64_t* values;
    /** All since the previous picture that this adapter took, oldest first, for lpl_picture_notice(). */
    const void* notices;
    /** The length of `notices`. */
    size_t notice_count;
    /** The notices for which there was no room, in the same time. */
    uint64_t lost_notices;
    /** The middle of what it shows, in metres. This and the next two can be older than the latest
     * lpl_host::look and lpl_host::ask_for. All are 0 in `join`, where the server decides. */
    double centre[3];
    /** How far it reaches from there, in metres. */
    double radius;
    /** The `LPL_CONTENT_` flags that it was made with. */
    uint32_t contents;
    /** The world's `world.chunk_size`, or 0 in `join`. */
    uint32_t chunk_metres;
    /** The world's `replication.view_radius` in metres, or 0 in `join`. */
    uint32_t view_radius;
    /** Null, or for each entity the name that a scene or the game gave it, which may be "". */
    const char* const* names;
    /** Null unless it was asked for, and a daemon is ticking. */
    const lpl_load* load;
    /** Null but in `join` and for a bot. */
    const lpl_stats* connection;
    /** It lasts as long as the picture. Null for a bot. Since ABI 2. */
    const lpl_picture_level* level;
    /** The values of text, bytes and arrays, for lpl_picture_bytes(). This and the next two since ABI 2. */
    const uint8_t* bytes;
    /** In rising order. */
    const lpl_picture_span* spans;
    /** The length of `spans`. */
    size_t span_count;
} lpl_picture;

/** One entity, which lasts as long as the picture. `index` must be below lpl_picture::entity_count. */
static inline const lpl_entity* lpl_picture_entity(const lpl_picture* picture, size_t index) {
    const void* item = (const char*)picture->entities + index * ((const lpl_entity*)picture->entities)->size;
    return (const lpl_entity*)item;
}

/** One field, which lasts as long as the picture. `index` must be below lpl_picture::field_count. */
static inline const lpl_field* lpl_picture_field(const lpl_picture* picture, size_t index) {
    const void* item = (const char*)picture->fields + index * ((const lpl_field*)picture->fields)->size;
    return (const lpl_field*)item;
}

/** One notice, which lasts as long as the picture. `index` must be below lpl_picture::notice_count. */
static inline const lpl_notice* lpl_picture_notice(const lpl_picture* picture, size_t index) {
    const void* item = (const char*)picture->notices + index * ((const lpl_notice*)picture->notices)->size;
    return (const lpl_notice*)item;
}

/** @return The entity's index, or lpl_picture::entity_count if it is not in the picture. */
static inline size_t lpl_picture_find_entity(const lpl_picture* picture, uint64_t id) {
    size_t low = 0;
    for (size_t high = picture->entity_count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (lpl_picture_entity(picture, middle)->id < id) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low < picture->entity_count && lpl_picture_entity(picture, low)->id == id ? low
                                                                                     : picture->entity_count;
}

/** @return The field's index, or lpl_picture::field_count if there is none. */
static inline size_t lpl_picture_find_field(const lpl_picture* picture, const char* name) {
    size_t index = 0;
    while (index < picture->field_count && strcmp(lpl_picture_field(picture, index)->name, name) != 0) {
        ++index;
    }
    return index;
}

/** As lpl_client_read_field() gives it, or for text, bytes and arrays the length. 0 if either index is out of
 * range. */
static inline int64_t lpl_picture_value(const lpl_picture* picture, size_t entity, size_t field) {
    return entity < picture->entity_count && field < picture->field_count
               ? picture->values[entity * picture->field_count + field]
               : 0;
}

/** A value of text, bytes or an array. It is lpl_picture_value() bytes long, is aligned to 8 bytes, is
 * followed by a zero byte, and lasts as long as the picture. A picture has room for 4 MiB of text and 4 MiB
 * of the rest.
 * @return Null if the value is empty or a number, or there was no room for it. */
static inline const void* lpl_picture_bytes(const lpl_picture* picture, size_t entity, size_t field) {
    const size_t wanted = entity * picture->field_count + field;
    const size_t count = picture->size > offsetof(lpl_picture, span_count) && field < picture->field_count
                             ? picture->span_count
                             : 0;
    size_t low = 0;
    for (size_t high = count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (picture->spans[middle].value < wanted) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low < count && picture->spans[low].value == wanted ? picture->bytes + picture->spans[low].offset
                                                              : NULL;
}

/** One client of `lplserverd bots`. */
typedef struct lpl_bot {
    /** Its `sizeof` in the host, which may be larger than yours. */
    uint32_t size;
    /** New for each call. */
    uint64_t random;
    /** Comes in as a random walk's next step. What is left here is sent until the next call. */
    lpl_input* input;
    /** Set it to send a reliable message. That is copied once the call has returned, so it must not be on the
     * stack. */
    const void* message;
    /** The length of `message`. */
    size_t message_bytes;
} lpl_bot;

/** Decides what a bot does. It is called about five times a second for each bot that has an avatar, on one
 * thread. The picture is valid only during the call. */
typedef void lpl_bot_fn(void* user, const lpl_picture* picture, lpl_bot* bot);

#ifdef __cplusplus
}
#endif

#endif
