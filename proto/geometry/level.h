/* A level's tiles, by place. The server has them all, and a client those that it has been sent. */
#ifndef LPL_PROTO_LEVEL_H
#define LPL_PROTO_LEVEL_H

#include "proto/geometry/tile.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { LPL_LEVEL_MAX_TILES = 1 << 21 };

typedef struct lpl_tile_slot {
    int32_t x;
    int32_t z;
    const lpl_tile* tile; /* null in a free slot */
} lpl_tile_slot;

/* A hash table with linear probing, at most half full. All zeros is an empty level. */
typedef struct lpl_level {
    lpl_tile_slot* slots;
    uint32_t slot_count; /* a power of two */
    uint32_t tile_count;
} lpl_level;

/* Takes the tile, and frees the one that was in its place. False past LPL_LEVEL_MAX_TILES or if there is no
 * memory, and the tile is then freed. */
bool lpl_level_insert(lpl_level* level, lpl_tile* tile);
/* Frees the tile at that place, if there is one. */
void lpl_level_erase(lpl_level* level, int32_t x, int32_t z);
/* Frees all, and leaves the level empty. */
void lpl_level_free(lpl_level* level);

static inline LPL_HOST_DEVICE uint32_t lpl_level_home(const lpl_level* level, int32_t x, int32_t z) {
    const uint64_t key =
        (uint64_t)(uint32_t)x * 0x9e3779b97f4a7c15U + (uint64_t)(uint32_t)z * 0xc2b2ae3d27d4eb4fU;
    return (uint32_t)(key >> 40) & (level->slot_count - 1);
}

/* Null where the level has nothing. */
static inline LPL_HOST_DEVICE const lpl_tile* lpl_level_find(const lpl_level* level, int32_t x, int32_t z) {
    if (level->tile_count == 0) {
        return NULL;
    }
    for (uint32_t index = lpl_level_home(level, x, z);; index = (index + 1) & (level->slot_count - 1)) {
        const lpl_tile_slot* slot = &level->slots[index];
        if (slot->tile == NULL || (slot->x == x && slot->z == z)) {
            return slot->tile;
        }
    }
}

#ifdef __cplusplus
}
#endif

#endif
