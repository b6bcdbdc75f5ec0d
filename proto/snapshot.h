/* The snapshot section: a header about the receiver's own avatar, then records in order of handle.
 *
 * A move names no baseline. It carries the low bits of the new position, as many as it takes to tell it from
 * every position that the client may hold since its last acknowledgement. So neither side keeps a history,
 * and a datagram needs no other that is still in flight. */
#ifndef LPL_PROTO_SNAPSHOT_H
#define LPL_PROTO_SNAPSHOT_H

#include "proto/bits.h"
#include "proto/packet.h"

#ifdef __cplusplus
extern "C" {
#endif

#define LPL_GRID_SHIFT 7 /* positions travel on a grid of 1/512 m, which is 2^7 steps of Q.16 */
#define LPL_MAX_HANDLES 32768
#define LPL_NO_HANDLE (LPL_MAX_HANDLES)
#define LPL_MAX_MOVE_BITS 32

static inline int64_t lpl_grid_from_q16(int64_t q16) {
    return (int64_t)((uint64_t)q16 + (1U << (LPL_GRID_SHIFT - 1))) >> LPL_GRID_SHIFT;
}

static inline int64_t lpl_grid_to_q16(int64_t grid) {
    return (int64_t)((uint64_t)grid << LPL_GRID_SHIFT);
}

/* The bits that a move needs when the client's position may be up to `reach` steps away, either way. */
static inline uint8_t lpl_move_bits(uint32_t reach) {
    return (uint8_t)(reach == 0 ? 0 : lpl_bit_length(reach) + 1);
}

typedef struct lpl_snapshot_header {
    uint64_t tick;
    uint32_t input_sequence; /* the newest input that this state includes */
    uint32_t avatar_handle;  /* or LPL_NO_HANDLE */
    int64_t position_q16[3]; /* the avatar's, exactly */
    int32_t velocity_q16[3];
} lpl_snapshot_header;

/* An entity as a client knows it. */
typedef struct lpl_replica {
    uint64_t id;
    int64_t position[3]; /* on the grid */
    int32_t half_size_q16[3];
    uint32_t rotation; /* as proto/packed_rotation.h packs it */
    int32_t health;
} lpl_replica;

enum { LPL_RECORD_REMOVE = 0, LPL_RECORD_SPAWN = 1, LPL_RECORD_UPDATE = 2 };
enum { LPL_FIELD_SIZE = 1, LPL_FIELD_ROTATION = 2, LPL_FIELD_HEALTH = 4, LPL_FIELD_COUNT = 3 };

/* Which parts of a replica a record carries. A spawn carries them all. */
typedef struct lpl_record {
    uint32_t handle;
    uint8_t kind;
    uint8_t fields;          /* LPL_FIELD_*, in an update */
    uint8_t horizontal_bits; /* of x and of z, in an update */
    uint8_t vertical_bits;
} lpl_record;

/* What the next record is coded against. */
typedef struct lpl_record_context {
    int64_t origin[3];
    uint32_t next_handle;
    uint8_t horizontal_bits;
    uint8_t vertical_bits;
} lpl_record_context;

typedef struct lpl_snapshot_writer {
    uint8_t* section;
    lpl_bit_writer bits;
    lpl_record_context context;
} lpl_snapshot_writer;

/* `capacity_bytes` counts the whole section. It must hold the header, which takes at most 64. */
void lpl_snapshot_begin(lpl_snapshot_writer* writer, uint8_t* at, size_t capacity_bytes,
                        const lpl_snapshot_header* header);
/* Handles must rise. False if the record does not fit, and then nothing is written. */
bool lpl_snapshot_put(lpl_snapshot_writer* writer, const lpl_record* record, const lpl_replica* replica);
/* Returns the section's length. */
size_t lpl_snapshot_finish(const lpl_snapshot_writer* writer);

typedef struct lpl_snapshot_reader {
    lpl_bit_reader bits; /* `failed` tells a malformed section from its end */
    lpl_record_context context;
} lpl_snapshot_reader;

bool lpl_snapshot_open(lpl_snapshot_reader* reader, const lpl_section* section, lpl_snapshot_header* header);
/* False at the end, or at a malformed record. Of `values`, only what the record carries is set. */
bool lpl_snapshot_get(lpl_snapshot_reader* reader, lpl_record* record, lpl_replica* values);
/* Applies a spawn or an update that lpl_snapshot_get() gave. */
void lpl_replica_apply(lpl_replica* replica, const lpl_record* record, const lpl_replica* values);

#ifdef __cplusplus
}
#endif

#endif
