/* The snapshot section: a header with the exact states that the receiver predicts from, then records in order
 * of handle.
 *
 * A move names no baseline. It carries the low bits of the new position, as many as it takes to tell it from
 * every position that the client may hold since its last acknowledgement. So neither side keeps a history,
 * and a datagram needs no other that is still in flight. */
#ifndef LPL_PROTO_SNAPSHOT_H
#define LPL_PROTO_SNAPSHOT_H

#include "proto/bits.h"
#include "proto/messages/control.h"

#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define LPL_GRID_SHIFT 7 /* positions travel on a grid of 1/512 m, which is 2^7 steps of Q.16 */
#define LPL_MAX_HANDLES 32768
#define LPL_MAX_MOVE_BITS 18 /* on each axis, so that a move is read at once */
#define LPL_MAX_FIELDS 62
#define LPL_MAX_EXACT_STATES (1 + LPL_MAX_PREDICTED_HANDLES)

/* Every world has these fields. The game's follow. */
enum {
    LPL_FIELD_HALF_SIZE = 0, /* and the next two */
    LPL_FIELD_TRAITS = 3,
    LPL_FIELD_LAYERS = 4,
    /* For a static or kinematic box, what lpl_exact_rotation() reads; otherwise packed into 32 bits. */
    LPL_FIELD_ROTATION = 5,
    LPL_FIELD_HEALTH = 6,
    /* For a static box, the bits of its position that the grid drops; otherwise 0. */
    LPL_FIELD_FINE_POSITION = 7,
    LPL_BUILT_IN_FIELDS = 8
};

/* In LPL_FIELD_TRAITS. */
enum { LPL_TRAIT_STATIC = 1, LPL_TRAIT_KINEMATIC = 2, LPL_TRAIT_TRIGGER = 4, LPL_TRAIT_CHARACTER = 16 };

static inline int64_t lpl_grid_from_q16(int64_t q16) {
    return (int64_t)((uint64_t)q16 + (1U << (LPL_GRID_SHIFT - 1))) >> LPL_GRID_SHIFT;
}

static inline int64_t lpl_grid_to_q16(int64_t grid) {
    return (int64_t)((uint64_t)grid << LPL_GRID_SHIFT);
}

/* The bits that a move needs when the client's position may be up to `range` steps away, either way. It is
 * under 2^17. */
static inline uint8_t lpl_move_bits(uint32_t range) {
    /* The exponent of a float is the bit length, and on AMD's processors far quicker than the instruction for
     * it. */
    const float twice = (float)(int32_t)(2 * range);
    uint32_t bits;
    memcpy(&bits, &twice, sizeof bits);
    return (uint8_t)(range == 0 ? 0 : (bits >> 23) - 126);
}

/* What LPL_FIELD_FINE_POSITION holds for a box whose coordinates end in these bits. */
static inline uint32_t lpl_fine_position(uint32_t x, uint32_t y, uint32_t z) {
    return (x & 127) | (y & 127) << 7 | (z & 127) << 14;
}

static inline int64_t lpl_fine_to_q16(int64_t grid, uint64_t fine, int axis) {
    return lpl_wrapping_add(lpl_grid_to_q16(grid), (int64_t)((fine >> 7 * axis & 127) ^ 64) - 64);
}

/* A static or kinematic box collides as it is rotated, so its quaternion travels as it is stored: x, y, z and
 * w in 16 bits each, of which 14 are the fraction, from the lowest. An upright box has 0. */
static inline bool lpl_has_exact_rotation(uint64_t traits) {
    return (traits & (LPL_TRAIT_STATIC | LPL_TRAIT_KINEMATIC)) != 0;
}

static inline void lpl_exact_rotation(uint64_t code, int16_t rotation[4]) {
    for (int part = 0; part < 4; ++part) {
        rotation[part] = (int16_t)(uint16_t)(code >> 16 * part);
    }
}

typedef struct lpl_exact_state {
    int64_t position_q16[3];
    int32_t velocity_q16[3];
    uint16_t handle;
    bool on_body;
} lpl_exact_state;

typedef struct lpl_snapshot_header {
    uint64_t tick;
    bool has_avatar; /* if so, it is the first state */
    uint32_t state_count;
    lpl_exact_state states[LPL_MAX_EXACT_STATES];
} lpl_snapshot_header;

/* With the longest header, the longest record still fits a datagram. */
#define LPL_SNAPSHOT_HEADER_MAX_BYTES 356

enum { LPL_RECORD_REMOVE = 0, LPL_RECORD_SPAWN = 1, LPL_RECORD_UPDATE = 2 };

typedef struct lpl_record {
    uint32_t handle;
    uint8_t kind;
    uint8_t horizontal_bits; /* of x and of z, in an update */
    uint8_t vertical_bits;
    uint64_t id; /* in a spawn */
    /* On the grid. A reader gets only the low bits of an update's. */
    int64_t position[3];
    /* A bit for each field that an update carries. A spawn has them all. */
    uint64_t fields;
    const uint64_t* values; /* by field */
    /* It has not moved since the snapshot before, so it must not be taken to be moving on. */
    bool at_rest;
} lpl_record;

/* What the next record is coded against. */
typedef struct lpl_record_context {
    uint32_t field_count;
    uint32_t next_handle;
    unsigned horizontal_bits;
    unsigned vertical_bits;
    /* Of the last spawn. */
    int64_t position[3];
    uint64_t values[LPL_MAX_FIELDS];
} lpl_record_context;

/* Where the bits of records have gone. */
typedef struct lpl_record_tally {
    uint64_t all_bits;
    uint64_t field_bits[LPL_MAX_FIELDS];
} lpl_record_tally;

typedef struct lpl_snapshot_writer {
    uint8_t* section;
    lpl_bit_writer bits;
    lpl_record_context context;
    lpl_record_tally* tally; /* null unless the caller sets it after lpl_snapshot_begin() */
} lpl_snapshot_writer;

/* `capacity_bytes` counts the whole section, and must hold the header. */
void lpl_snapshot_begin(lpl_snapshot_writer* writer, uint8_t* at, size_t capacity_bytes,
                        const lpl_snapshot_header* header, uint32_t field_count);
/* Lowers the capacity of the section's body. False, with no effect, if it is over that already. */
bool lpl_snapshot_limit(lpl_snapshot_writer* writer, size_t body_bytes);
/* Handles must rise. False if the record does not fit, and then nothing is written. */
bool lpl_snapshot_put(lpl_snapshot_writer* writer, const lpl_record* record);

/* An update of no field for an entity that is moving, which is what nearly every record is. */
typedef struct lpl_move {
    uint16_t handle;
    uint8_t horizontal_bits;
    uint8_t vertical_bits;
    uint32_t position[3]; /* the low bits, on the grid */
} lpl_move;

/* Puts as many as fit, and returns how many that is. */
size_t lpl_snapshot_put_moves(lpl_snapshot_writer* writer, const lpl_move* moves, size_t count);
/* Returns the section's length. */
size_t lpl_snapshot_finish(const lpl_snapshot_writer* writer);

typedef struct lpl_snapshot_reader {
    lpl_bit_reader bits; /* `failed` tells a malformed section from its end */
    lpl_record_context context;
    uint64_t updated_values[LPL_MAX_FIELDS];
} lpl_snapshot_reader;

bool lpl_snapshot_open(lpl_snapshot_reader* reader, const lpl_section* section, uint32_t field_count,
                       lpl_snapshot_header* header);
/* False at the end, or at a malformed record. Its values last until the next call. */
bool lpl_snapshot_get(lpl_snapshot_reader* reader, lpl_record* record);

/* The value nearest to `held` that ends in the low `count` bits of `low`. With a count of 0 it is `held`. */
static inline int64_t lpl_nearest_with_low_bits(int64_t held, int64_t low, unsigned count) {
    const uint64_t half = (UINT64_C(1) << count) >> 1;
    return lpl_wrapping_add(held,
                            (int64_t)(lpl_low_bits((uint64_t)low - (uint64_t)held + half, count) - half));
}

/* Applies a spawn or an update that lpl_snapshot_get() gave. */
static inline void lpl_record_apply(const lpl_record* record, int64_t position[3], uint64_t* values) {
    if (record->kind == LPL_RECORD_SPAWN) {
        position[0] = record->position[0];
        position[1] = record->position[1];
        position[2] = record->position[2];
    } else {
        position[0] = lpl_nearest_with_low_bits(position[0], record->position[0], record->horizontal_bits);
        position[1] = lpl_nearest_with_low_bits(position[1], record->position[1], record->vertical_bits);
        position[2] = lpl_nearest_with_low_bits(position[2], record->position[2], record->horizontal_bits);
    }
    for (uint64_t fields = record->fields; fields != 0; fields &= fields - 1) {
        values[lpl_lowest_bit(fields)] = record->values[lpl_lowest_bit(fields)];
    }
}

#ifdef __cplusplus
}
#endif

#endif
