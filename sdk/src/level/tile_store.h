/* The tiles that a client holds, and what it knows of the others. It outlasts connections. */
#ifndef LPL_SDK_TILE_STORE_H
#define LPL_SDK_TILE_STORE_H

#include "proto/geometry/level.h"
#include "proto/messages/level_stream.h"

/* Of a tile or of a region. */
typedef struct lpl_place {
    int32_t x;
    int32_t z;
} lpl_place;

typedef struct lpl_known_region {
    lpl_region list;
    /* The tiles that the plan with this number has room for. */
    uint64_t planned;
    uint64_t plan_number;
} lpl_known_region;

/* All zeros is a bare ground plane at y = 0. */
typedef struct lpl_tile_store {
    lpl_level_summary summary;
    bool has_summary;
    /* It had every tile of a level that the server has since changed. Until a region's list says otherwise,
     * those are the best guess. */
    bool was_complete;
    lpl_level level;
    uint64_t tile_hash_sum;
    uint64_t memory_bytes;
    uint64_t max_bytes;
    uint64_t shipped_bytes;
    uint64_t revision;
    /* A square of pointers that wraps around, so a far region gives way to a near one. Null until needed. */
    lpl_known_region** regions;
    /* The regions that hold tiles of an earlier level, and whose lists have yet to come. */
    lpl_place* unchecked;
    uint32_t unchecked_count;
} lpl_tile_store;

void lpl_tile_store_free(lpl_tile_store* store);

/* Each of these is false if there is no memory. `is_first` marks the first summary of a connection. */
bool lpl_tile_store_set_summary(lpl_tile_store* store, const lpl_level_summary* summary, bool is_first);
/* Drops the region's tiles that are not in the list. */
bool lpl_tile_store_add_region(lpl_tile_store* store, const lpl_region* list);
/* Takes the tile. */
bool lpl_tile_store_add(lpl_tile_store* store, lpl_tile* tile);
/* Takes the tiles in place of those held, and leaves `tiles` empty. */
bool lpl_tile_store_replace(lpl_tile_store* store, lpl_level* tiles);
/* Drops the tiles furthest from `centre` that are not in the plan, until `bytes` more fit the limit. */
bool lpl_tile_store_make_room(lpl_tile_store* store, uint64_t bytes, lpl_place centre, uint64_t plan_number);

/* The region of a tile. Null if no list has come, and it may be that of an earlier level. */
lpl_known_region* lpl_tile_store_region(const lpl_tile_store* store, int32_t tile_x, int32_t tile_z);

static inline uint64_t lpl_tile_store_limit(const lpl_tile_store* store) {
    return store->max_bytes + store->shipped_bytes;
}

static inline bool lpl_tile_store_is_complete(const lpl_tile_store* store) {
    return store->level.tile_count == store->summary.tile_count &&
           store->tile_hash_sum == store->summary.tile_hash_sum;
}

/* Whether it holds all that the level has within `range` of a point, on x and z. Both are Q16. */
bool lpl_tile_store_covers(const lpl_tile_store* store, const int64_t point[3], int32_t range);

#endif
