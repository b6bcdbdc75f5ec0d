/* Data packets: the header, encryption, the replay window and the sections of a payload. */
#ifndef LPL_PROTO_PACKET_H
#define LPL_PROTO_PACKET_H

#include "proto/connection/token.h"
#include "proto/wire.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct lpl_header {
    uint8_t version;
    uint8_t type;
    uint8_t key_epoch;
    uint32_t connection_id;
    uint32_t sequence_low;
} lpl_header;

/* Writes this version and key epoch 0. */
void lpl_header_write(uint8_t* packet, uint8_t type, uint32_t connection_id, uint64_t sequence);
/* Checks only the length, which must leave room for a tag. */
bool lpl_header_read(const uint8_t* packet, size_t packet_bytes, lpl_header* out);

/* The sequence nearest to `reference` that ends in these 32 bits. */
uint64_t lpl_sequence_expand(uint64_t reference, uint32_t low);

/* Which sequences have been seen. Sequences start at 1, so all zeros is the empty window. A receiver keeps
 * one against replays and sends it as its acknowledgement; the sender keeps the newest copy of that. */
typedef struct lpl_window {
    uint64_t newest;
    uint64_t seen; /* bit i stands for newest - i */
} lpl_window;

enum { LPL_WINDOW_PACKETS = 64 };

/* False for one that has left the window, seen or not. */
bool lpl_window_has(const lpl_window* window, uint64_t sequence);
/* False for one that has been seen, or is too old to tell. */
bool lpl_window_is_fresh(const lpl_window* window, uint64_t sequence);
void lpl_window_add(lpl_window* window, uint64_t sequence);

/* The payload lies at packet + LPL_WIRE_HEADER_BYTES, and is encrypted in place. Returns the packet's length.
 * A sequence must never be used twice with one key. */
size_t lpl_packet_seal(uint8_t* packet, size_t payload_bytes, uint32_t connection_id, uint64_t sequence,
                       const uint8_t key[LPL_KEY_BYTES]);

typedef enum lpl_open_result { LPL_OPENED, LPL_OPEN_REPLAYED, LPL_OPEN_FORGED } lpl_open_result;

typedef struct lpl_payload {
    uint64_t sequence;
    size_t byte_count;
    uint8_t bytes[LPL_WIRE_MAX_PAYLOAD_BYTES];
} lpl_payload;

/* Only an authentic packet moves the window. */
lpl_open_result lpl_packet_open(const uint8_t* packet, size_t packet_bytes, const uint8_t key[LPL_KEY_BYTES],
                                lpl_window* window, lpl_payload* out);

#define LPL_SECTION_HEADER_BYTES 2

typedef struct lpl_section {
    unsigned type;
    const uint8_t* body;
    size_t body_bytes;
} lpl_section;

/* Puts the header in front of a body that lies at at + LPL_SECTION_HEADER_BYTES. Returns their joint length.
 */
size_t lpl_section_finish(uint8_t* at, unsigned type, size_t body_bytes);
/* Reads the section at *offset and steps over it. False if it overruns the payload. */
bool lpl_section_next(const lpl_payload* payload, size_t* offset, lpl_section* out);

#ifdef __cplusplus
}
#endif

#endif
