/* The server's first reliable message: what a client must know before it can use a snapshot. */
#ifndef LPL_PROTO_WELCOME_H
#define LPL_PROTO_WELCOME_H

#include "proto/geometry/character.h"
#include "proto/messages/snapshot.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { LPL_MAX_FIELD_NAME_BYTES = 63 };

/* How a field's value is to be read. */
enum {
    LPL_WIRE_UNSIGNED = 0,
    LPL_WIRE_SIGNED = 1,  /* in zigzag code */
    LPL_WIRE_FIXED = 2,   /* the same, in 2^-16 */
    LPL_WIRE_ROTATION = 3 /* as proto/messages/packed_rotation.h packs it */
};

typedef struct lpl_field_spec {
    uint8_t type;
    uint8_t dropped_bits; /* the value was shifted down by this many */
    char name[LPL_MAX_FIELD_NAME_BYTES + 1];
} lpl_field_spec;

typedef struct lpl_welcome {
    bool spectator;
    uint16_t snapshot_rate;
    /* Without the half size, which is each avatar's own, or the tick length, which follows from the accept.
     */
    lpl_character_rules rules;
    uint32_t field_count; /* from LPL_BUILT_IN_FIELDS to LPL_MAX_FIELDS */
    lpl_field_spec fields[LPL_MAX_FIELDS];
} lpl_welcome;

#define LPL_WELCOME_MAX_BYTES (36 + LPL_MAX_FIELDS * (3 + LPL_MAX_FIELD_NAME_BYTES))

/* Returns the length. */
size_t lpl_welcome_write(uint8_t at[LPL_WELCOME_MAX_BYTES], const lpl_welcome* welcome);
/* Ignores bytes past those that it knows. False also for rules that the character controller cannot take. */
bool lpl_welcome_read(const uint8_t* bytes, size_t byte_count, lpl_welcome* out);

#ifdef __cplusplus
}
#endif

#endif
