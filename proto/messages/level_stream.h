/* The sections by which a client gets the level.
 *
 * The client repeats in every packet what it wants and which pieces of that it holds, and the server sends
 * the rest. So nothing is queued, no loss needs a message of its own, and another node of a mesh can go on
 * where the last one stopped. Each writer writes a whole section and returns its length. */
#ifndef LPL_PROTO_LEVEL_STREAM_H
#define LPL_PROTO_LEVEL_STREAM_H

#include "proto/connection/packet.h"
#include "proto/geometry/tile.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    LPL_LEVEL_MAX_RADIUS_M = 4096,
    /* A region is a square of 8 by 8 tiles, whose list fits one datagram. */
    LPL_REGION_SHIFT = 3,
    LPL_REGION_SIDE = 1 << LPL_REGION_SHIFT,
    LPL_REGION_TILES = LPL_REGION_SIDE * LPL_REGION_SIDE,
    /* A tile's encoding is cut into pieces of this length, but for the last. */
    LPL_PIECE_BYTES = 1024,
    /* The pieces from the first missing one on that a want describes, and that the server may send. */
    LPL_PIECE_WINDOW = 256,
    LPL_MAX_WANTS = 32
};

#define LPL_LEVEL_SECTION_BYTES (LPL_SECTION_HEADER_BYTES + 26)
#define LPL_WANTS_SECTION_MAX_BYTES 256
#define LPL_REGION_SECTION_MAX_BYTES (LPL_SECTION_HEADER_BYTES + 24 + 12 * LPL_REGION_TILES)
#define LPL_PIECE_SECTION_MAX_BYTES (LPL_SECTION_HEADER_BYTES + 16 + LPL_PIECE_BYTES)

/* All zeros is a bare ground plane at y = 0. */
typedef struct lpl_level_summary {
    uint64_t hash;
    /* By these two a client knows that it holds every tile, and no other. */
    uint64_t tile_hash_sum;
    uint32_t tile_count;
    int32_t ground; /* Q16, or LPL_LEVEL_BOTTOM if there is no ground plane */
    /* How far around itself a client should get tiles. */
    uint16_t radius_m;
} lpl_level_summary;

size_t lpl_level_summary_write(uint8_t* at, const lpl_level_summary* summary);
bool lpl_level_summary_read(const lpl_section* section, lpl_level_summary* out);

/* A region's list or a tile, by its place among regions or among tiles. */
typedef struct lpl_want {
    int32_t x;
    int32_t z;
    bool is_region;
    /* Of a tile: its first missing piece, and a bit for each from that one on that is held. */
    uint32_t first_missing;
    uint32_t held[LPL_PIECE_WINDOW / 32];
} lpl_want;

typedef struct lpl_wants {
    uint64_t level_hash;
    uint32_t count;
    lpl_want wants[LPL_MAX_WANTS]; /* the most urgent first */
} lpl_wants;

/* Leaves off the last ones if they do not fit LPL_WANTS_SECTION_MAX_BYTES. */
size_t lpl_wants_write(uint8_t* at, const lpl_wants* wants);
bool lpl_wants_read(const lpl_section* section, lpl_wants* out);

/* Which tiles a level has in one region. They are numbered by lpl_region_index(). */
typedef struct lpl_region {
    uint64_t level_hash;
    int32_t x;
    int32_t z;
    uint64_t present; /* a bit for each; the rest is zero for one that is not */
    uint64_t hashes[LPL_REGION_TILES];
    uint32_t memory_bytes[LPL_REGION_TILES];
} lpl_region;

static inline uint32_t lpl_region_index(int32_t tile_x, int32_t tile_z) {
    return (uint32_t)(tile_z & (LPL_REGION_SIDE - 1)) << LPL_REGION_SHIFT |
           (uint32_t)(tile_x & (LPL_REGION_SIDE - 1));
}

size_t lpl_region_write(uint8_t* at, const lpl_region* region);
bool lpl_region_read(const lpl_section* section, lpl_region* out);

typedef struct lpl_piece {
    uint64_t tile_hash;
    uint32_t tile_bytes; /* of the whole encoding */
    uint32_t index;
    const uint8_t* bytes; /* lpl_piece_bytes() of them */
} lpl_piece;

static inline uint32_t lpl_piece_count(uint32_t tile_bytes) {
    return tile_bytes / LPL_PIECE_BYTES + (tile_bytes % LPL_PIECE_BYTES != 0);
}

static inline uint32_t lpl_piece_bytes(const lpl_piece* piece) {
    const uint32_t left = piece->tile_bytes - piece->index * LPL_PIECE_BYTES;
    return left < LPL_PIECE_BYTES ? left : (uint32_t)LPL_PIECE_BYTES;
}

size_t lpl_piece_write(uint8_t* at, const lpl_piece* piece);
/* The piece points into the section. */
bool lpl_piece_read(const lpl_section* section, lpl_piece* out);

/* No tile that takes this much memory has a longer encoding. */
static inline uint64_t lpl_listed_tile_max_bytes(uint32_t memory_bytes) {
    return 3 * (uint64_t)memory_bytes;
}

/* Decodes a tile that a region listed, with temporary memory in proportion to what the list promised. Null
 * unless it has that place and hash, and takes no more than that. Free it with free(). */
lpl_tile* lpl_listed_tile_decode(const uint8_t* bytes, size_t byte_count, int32_t x, int32_t z, uint64_t hash,
                                 uint32_t memory_bytes);

#ifdef __cplusplus
}
#endif

#endif
