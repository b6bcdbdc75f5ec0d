/* A whole level as one run of bytes: what `lplserverd level cook` writes, and a game may ship.
 *
 *   "LPLLEVEL", u32 format, u32 tile count, u64 hash of the level, i32 ground, i32 fall limit,
 *   u32 spawn point count, that many times three i64, and for each tile a u32 length and its encoding. */
#ifndef LPL_PROTO_COOKED_LEVEL_H
#define LPL_PROTO_COOKED_LEVEL_H

#include "proto/geometry/level.h"

#ifdef __cplusplus
extern "C" {
#endif

#define LPL_COOKED_MAGIC "LPLLEVEL"
enum { LPL_COOKED_FORMAT = 1, LPL_COOKED_MAGIC_BYTES = 8, LPL_COOKED_HEADER_BYTES = 36 };
enum { LPL_LEVEL_MAX_SPAWN_POINTS = 1 << 16, LPL_SPAWN_POINT_BYTES = 24 };

/* All of a level but its tiles. Heights are Q16. */
typedef struct lpl_cooked_header {
    uint64_t hash;
    uint32_t tile_count;
    int32_t ground; /* LPL_LEVEL_BOTTOM if it has no ground plane */
    int32_t fall_limit;
    uint32_t spawn_point_count;
    const uint8_t* spawn_points;
} lpl_cooked_header;

typedef enum lpl_cooked_result {
    LPL_COOKED_OK,
    LPL_COOKED_NOT_A_LEVEL,
    LPL_COOKED_OTHER_FORMAT,
    LPL_COOKED_DAMAGED /* or there was no memory */
} lpl_cooked_result;

/* The hash that the header should hold, given the sum of the tiles' hashes. It is 0 for a bare ground plane
 * at y = 0, which is the level of a world that has no other. */
uint64_t lpl_cooked_hash(const lpl_cooked_header* header, uint64_t tile_hash_sum);

/* Reads bytes that nobody vouches for into an empty level, which stays empty on a failure. The header points
 * into the bytes. */
lpl_cooked_result lpl_cooked_read(const uint8_t* bytes, size_t byte_count, lpl_cooked_header* header,
                                  lpl_level* level);

#ifdef __cplusplus
}
#endif

#endif
