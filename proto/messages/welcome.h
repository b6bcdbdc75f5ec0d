/* The server's first reliable message: what a client must know before it can use a snapshot. */
#ifndef LPL_PROTO_WELCOME_H
#define LPL_PROTO_WELCOME_H

#include "proto/messages/snapshot.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    LPL_MAX_FIELD_NAME_BYTES = 63,
    LPL_MAX_TABLE_NAME_BYTES = 127,
    LPL_MAX_SHARED_TABLES = 512,
    /* Of text, bytes or an array, and of one entry of a table. */
    LPL_MAX_VALUE_BYTES = 65536
};

/* How a field's value is to be read. */
enum {
    LPL_WIRE_UNSIGNED = 0,
    LPL_WIRE_SIGNED = 1,   /* in zigzag code */
    LPL_WIRE_FIXED = 2,    /* the same, in 2^-16 */
    LPL_WIRE_ROTATION = 3, /* as proto/messages/packed_rotation.h packs it */
    /* These three travel in the sections of proto/messages/game_data.h, and never in a snapshot. */
    LPL_WIRE_TEXT = 4,
    LPL_WIRE_BYTES = 5,
    LPL_WIRE_ARRAY = 6
};

static inline bool lpl_wire_type_has_bytes(unsigned type) {
    return type >= LPL_WIRE_TEXT && type <= LPL_WIRE_ARRAY;
}

typedef struct lpl_field_spec {
    uint8_t type;
    uint8_t dropped_bits; /* the value was shifted down by this many */
    char name[LPL_MAX_FIELD_NAME_BYTES + 1];
    /* Both are 0 for a number. An element of text or bytes has one byte. */
    uint32_t max_bytes;
    uint32_t element_bytes;
} lpl_field_spec;

typedef struct lpl_table_spec {
    uint32_t max_bytes; /* 0 for a table of numbers */
    char name[LPL_MAX_TABLE_NAME_BYTES + 1];
} lpl_table_spec;

typedef struct lpl_welcome {
    bool spectator;
    uint16_t snapshot_rate;
    lpl_usual_avatar avatar;
    int32_t gravity;
    uint32_t field_count; /* from LPL_BUILT_IN_FIELDS to LPL_MAX_FIELDS */
    uint32_t table_count; /* up to LPL_MAX_SHARED_TABLES */
    const lpl_field_spec* fields;
    const lpl_table_spec* tables;
} lpl_welcome;

#define LPL_WELCOME_MAX_BYTES                                                                                \
    (91 + LPL_MAX_FIELDS * (9 + LPL_MAX_FIELD_NAME_BYTES) +                                                  \
     LPL_MAX_SHARED_TABLES * (4 + LPL_MAX_TABLE_NAME_BYTES))

/* Returns the length. */
size_t lpl_welcome_write(uint8_t at[LPL_WELCOME_MAX_BYTES], const lpl_welcome* welcome);
/* Sets `*out` to one block, which has the lists too and is for free(). Ignores bytes past those that it
 * knows. False if the message is malformed, or has rules that the character controller cannot take. True with
 * a null `*out` if there is no memory. */
bool lpl_welcome_parse(const uint8_t* bytes, size_t byte_count, lpl_welcome** out);

#ifdef __cplusplus
}
#endif

#endif
