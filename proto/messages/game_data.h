/* The sections that carry text, bytes, arrays and tables.
 *
 * A message is the body of a value or a table section. Each brings one value or table up to date, and a
 * receiver ignores it if it has applied one for the same from a later packet. A message that is too long for
 * its packet is cut into part sections, and counts as arriving with the part that completes it. */
#ifndef LPL_PROTO_GAME_DATA_H
#define LPL_PROTO_GAME_DATA_H

#include "proto/messages/welcome.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    LPL_DATA_MAX_MESSAGE_BYTES = LPL_MAX_VALUE_BYTES + 64,
    /* How many messages can be on their way in parts. */
    LPL_DATA_LANES = 8,
    /* A part is a run of units. Only a message's last unit may be shorter. */
    LPL_DATA_UNIT_BYTES = 64,
    LPL_DATA_MAX_UNITS = LPL_DATA_MAX_MESSAGE_BYTES / LPL_DATA_UNIT_BYTES,
    /* A server lets a client hold this much of values, and as much again of tables, counting each value or
     * entry as its length plus the overhead. */
    LPL_DATA_MAX_HELD_BYTES = 32 << 20,
    LPL_DATA_OVERHEAD_BYTES = 128,
    /* The most that each of the writers below adds to the bytes that it is given. */
    LPL_DATA_MAX_HEAD_BYTES = 20,
    LPL_PART_MAX_HEAD_BYTES = 11
};

/* What is left of a message. `failed` tells a malformed one from its end. */
typedef struct lpl_data_reader {
    const uint8_t* at;
    size_t left_bytes;
    bool failed;
} lpl_data_reader;

enum {
    LPL_VALUE_EMPTY = 0,
    LPL_VALUE_WHOLE = 1, /* the bytes follow */
    LPL_VALUE_PATCH = 2  /* runs follow, which hold all that has changed since an acknowledged message */
};

typedef struct lpl_value_head {
    uint32_t handle;
    uint32_t field;
    uint32_t kind;
    uint32_t size; /* 0 only for an empty one */
    uint64_t id;   /* of the entity, for a whole one */
} lpl_value_head;

typedef struct lpl_value_run {
    uint32_t offset;
    uint32_t size;
    const uint8_t* bytes;
} lpl_value_run;

/* Each writer returns the length. */
size_t lpl_value_head_write(uint8_t* at, const lpl_value_head* head);
/* What goes before a run's bytes. The gap is from the end of the run before. */
size_t lpl_value_run_head_write(uint8_t* at, uint32_t gap_bytes, uint32_t size);
/* Leaves the reader at a whole value's bytes, or at a patch's runs. */
bool lpl_value_head_read(lpl_data_reader* reader, lpl_value_head* out);
/* `run` is the one before, or all zeros. False at the end, or at a run that passes `value_bytes`. */
bool lpl_value_run_read(lpl_data_reader* reader, uint32_t value_bytes, lpl_value_run* run);

/* A table is replaced by a series of messages. Entries that none of them has listed go with the last. */
enum { LPL_TABLE_FIRST = 1, LPL_TABLE_LAST = 2 };

typedef struct lpl_wire_entry {
    uint64_t key;
    bool erased;
    int64_t value;        /* in a table of numbers */
    const uint8_t* bytes; /* in a table of bytes */
    uint32_t size;
} lpl_wire_entry;

/* `max_bytes` is the table's, from the welcome. */
size_t lpl_table_head_write(uint8_t* at, uint32_t table, uint8_t flags);
size_t lpl_wire_entry_write(uint8_t* at, uint32_t max_bytes, const lpl_wire_entry* entry);
bool lpl_table_head_read(lpl_data_reader* reader, uint32_t* table, uint8_t* flags);
/* False at the end, or at a malformed entry. */
bool lpl_wire_entry_read(lpl_data_reader* reader, uint32_t max_bytes, lpl_wire_entry* out);

typedef struct lpl_part {
    uint32_t lane;
    unsigned type;   /* LPL_SECTION_VALUE or LPL_SECTION_TABLE */
    uint32_t number; /* of the message: it rises from 1 within a connection */
    uint32_t message_bytes;
    uint32_t first_unit;
    uint32_t size;
    const uint8_t* bytes;
} lpl_part;

static inline uint32_t lpl_data_units(uint32_t bytes) {
    return (bytes + LPL_DATA_UNIT_BYTES - 1) / LPL_DATA_UNIT_BYTES;
}

/* Writes the whole section. */
size_t lpl_part_write(uint8_t* at, const lpl_part* part);
/* False unless the part lies within its message. */
bool lpl_part_read(const lpl_section* section, lpl_part* out);

#ifdef __cplusplus
}
#endif

#endif
