#include "tile_store.h"

#include <assert.h>
#include <stdlib.h>

/* Regions along a side of the square: 16 km, which no radius and no look ahead spans. */
enum { REGION_GRID = 64, REGION_GRID_CELLS = REGION_GRID * REGION_GRID };

static void forget_regions(lpl_tile_store* store) {
    for (uint32_t cell = 0; store->regions != NULL && cell < REGION_GRID_CELLS; ++cell) {
        free(store->regions[cell]);
    }
    free((void*)store->regions);
    store->regions = NULL;
    store->was_complete = false;
}

static void forget_unchecked(lpl_tile_store* store) {
    free(store->unchecked);
    store->unchecked = NULL;
    store->unchecked_count = 0;
}

static void drop_all_tiles(lpl_tile_store* store) {
    lpl_level_free(&store->level);
    store->tile_hash_sum = store->memory_bytes = store->shipped_bytes = 0;
}

void lpl_tile_store_free(lpl_tile_store* store) {
    forget_regions(store);
    forget_unchecked(store);
    drop_all_tiles(store);
}

static lpl_known_region** region_cell(const lpl_tile_store* store, int32_t x, int32_t z) {
    return &store->regions[(uint32_t)z % REGION_GRID * REGION_GRID + (uint32_t)x % REGION_GRID];
}

lpl_known_region* lpl_tile_store_region(const lpl_tile_store* store, int32_t tile_x, int32_t tile_z) {
    const int32_t x = tile_x >> LPL_REGION_SHIFT;
    const int32_t z = tile_z >> LPL_REGION_SHIFT;
    lpl_known_region* region = store->regions != NULL ? *region_cell(store, x, z) : NULL;
    return region != NULL && region->list.x == x && region->list.z == z ? region : NULL;
}

static int compare_places(const void* left, const void* right) {
    const lpl_place* a = left;
    const lpl_place* b = right;
    return a->z != b->z ? (a->z > b->z) - (a->z < b->z) : (a->x > b->x) - (a->x < b->x);
}

static bool list_unchecked(lpl_tile_store* store) {
    forget_unchecked(store);
    if (store->level.tile_count == 0 || lpl_tile_store_is_complete(store)) {
        return true;
    }
    lpl_place* places = store->unchecked = malloc(store->level.tile_count * sizeof *places);
    if (places == NULL) {
        return false;
    }
    uint32_t count = 0;
    for (uint32_t index = 0; index < store->level.slot_count; ++index) {
        const lpl_tile_slot* slot = &store->level.slots[index];
        if (slot->tile != NULL) {
            places[count++] = (lpl_place){slot->x >> LPL_REGION_SHIFT, slot->z >> LPL_REGION_SHIFT};
        }
    }
    qsort(places, count, sizeof *places, compare_places);
    for (uint32_t index = 0; index < count; ++index) {
        if (index == 0 || compare_places(&places[index], &places[store->unchecked_count - 1]) != 0) {
            places[store->unchecked_count++] = places[index];
        }
    }
    return true;
}

bool lpl_tile_store_set_summary(lpl_tile_store* store, const lpl_level_summary* summary, bool is_first) {
    const bool is_same = store->has_summary && summary->hash == store->summary.hash;
    const bool had_all = store->level.tile_count != 0 && lpl_tile_store_is_complete(store);
    store->summary = *summary;
    store->has_summary = true;
    if (is_same) {
        return true;
    }
    store->revision += 1;
    store->was_complete = store->was_complete || had_all;
    /* An edit leaves most of a level as it was, but another server's may have nothing in common with it. */
    if (is_first || summary->tile_count == 0) {
        forget_regions(store);
    }
    if (summary->tile_count == 0) {
        drop_all_tiles(store);
    }
    return list_unchecked(store);
}

static void drop_tile(lpl_tile_store* store, const lpl_tile* tile) {
    assert(lpl_level_find(&store->level, tile->x, tile->z) == tile &&
           store->memory_bytes >= tile->memory_bytes);
    store->tile_hash_sum -= tile->hash;
    store->memory_bytes -= tile->memory_bytes;
    store->revision += 1;
    lpl_level_erase(&store->level, tile->x, tile->z);
}

bool lpl_tile_store_add_region(lpl_tile_store* store, const lpl_region* list) {
    for (int32_t index = 0; index < LPL_REGION_TILES; ++index) {
        const lpl_tile* tile =
            lpl_level_find(&store->level, list->x * LPL_REGION_SIDE + index % LPL_REGION_SIDE,
                           list->z * LPL_REGION_SIDE + index / LPL_REGION_SIDE);
        if (tile != NULL && ((list->present >> index & 1) == 0 || tile->hash != list->hashes[index])) {
            drop_tile(store, tile);
        }
    }
    for (uint32_t index = store->unchecked_count; index-- > 0;) {
        if (store->unchecked[index].x == list->x && store->unchecked[index].z == list->z) {
            store->unchecked[index] = store->unchecked[--store->unchecked_count];
            break;
        }
    }
    if (store->regions == NULL) {
        store->regions = (lpl_known_region**)calloc(REGION_GRID_CELLS, sizeof(lpl_known_region*));
    }
    lpl_known_region** cell = store->regions != NULL ? region_cell(store, list->x, list->z) : NULL;
    if (cell != NULL && *cell == NULL) {
        *cell = malloc(sizeof **cell);
    }
    if (cell == NULL || *cell == NULL) {
        return false;
    }
    **cell = (lpl_known_region){.list = *list};
    return true;
}

bool lpl_tile_store_add(lpl_tile_store* store, lpl_tile* tile) {
    const lpl_tile* old = lpl_level_find(&store->level, tile->x, tile->z);
    if (old != NULL) {
        drop_tile(store, old);
    }
    if (!lpl_level_insert(&store->level, tile)) {
        return false;
    }
    store->tile_hash_sum += tile->hash;
    store->memory_bytes += tile->memory_bytes;
    store->revision += 1;
    return true;
}

bool lpl_tile_store_replace(lpl_tile_store* store, lpl_level* tiles) {
    lpl_tile_store_free(store);
    store->level = *tiles;
    *tiles = (lpl_level){0};
    for (uint32_t index = 0; index < store->level.slot_count; ++index) {
        const lpl_tile* tile = store->level.slots[index].tile;
        store->tile_hash_sum += tile != NULL ? tile->hash : 0;
        store->memory_bytes += tile != NULL ? tile->memory_bytes : 0;
    }
    store->shipped_bytes = store->memory_bytes;
    store->revision += 1;
    return list_unchecked(store);
}

typedef struct distant_tile {
    int64_t distance_squared;
    const lpl_tile* tile;
} distant_tile;

static int compare_distances(const void* left, const void* right) {
    const distant_tile* a = left;
    const distant_tile* b = right;
    const lpl_place places[2] = {{a->tile->x, a->tile->z}, {b->tile->x, b->tile->z}};
    return a->distance_squared != b->distance_squared ? (a->distance_squared > b->distance_squared ? 1 : -1)
                                                      : compare_places(&places[0], &places[1]);
}

static bool is_planned(const lpl_tile_store* store, const lpl_tile* tile, uint64_t plan_number) {
    const lpl_known_region* region = lpl_tile_store_region(store, tile->x, tile->z);
    return region != NULL && region->plan_number == plan_number &&
           (region->planned >> lpl_region_index(tile->x, tile->z) & 1) != 0;
}

bool lpl_tile_store_make_room(lpl_tile_store* store, uint64_t bytes, lpl_place centre, uint64_t plan_number) {
    const uint64_t limit = lpl_tile_store_limit(store);
    if (store->memory_bytes + bytes <= limit || store->level.tile_count == 0) {
        return true;
    }
    distant_tile* spare = malloc(store->level.tile_count * sizeof *spare);
    if (spare == NULL) {
        return false;
    }
    uint32_t count = 0;
    for (uint32_t index = 0; index < store->level.slot_count; ++index) {
        const lpl_tile* tile = store->level.slots[index].tile;
        if (tile != NULL && !is_planned(store, tile, plan_number)) {
            const int64_t x = (int64_t)tile->x - centre.x;
            const int64_t z = (int64_t)tile->z - centre.z;
            spare[count++] = (distant_tile){x * x + z * z, tile};
        }
    }
    qsort(spare, count, sizeof *spare, compare_distances);
    /* A little more than is needed, so that the next tiles need no sort. */
    while (count != 0 && store->memory_bytes + bytes > limit - limit / 16) {
        drop_tile(store, spare[--count].tile);
    }
    free(spare);
    store->was_complete = false;
    return true;
}

static bool knows_place(const lpl_tile_store* store, int32_t x, int32_t z) {
    const lpl_known_region* region = lpl_tile_store_region(store, x, z);
    if (region == NULL) {
        return store->was_complete;
    }
    return (region->list.present >> lpl_region_index(x, z) & 1) == 0 ||
           lpl_level_find(&store->level, x, z) != NULL;
}

bool lpl_tile_store_covers(const lpl_tile_store* store, const int64_t point[3], int32_t range) {
    if (lpl_tile_store_is_complete(store)) {
        return true;
    }
    for (int64_t z = (point[2] - range) >> LPL_TILE_SHIFT; z <= (point[2] + range) >> LPL_TILE_SHIFT; ++z) {
        for (int64_t x = (point[0] - range) >> LPL_TILE_SHIFT; x <= (point[0] + range) >> LPL_TILE_SHIFT;
             ++x) {
            if (!knows_place(store, (int32_t)x, (int32_t)z)) {
                return false;
            }
        }
    }
    return true;
}
