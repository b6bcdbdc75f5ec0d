/* The calls of lpl/level.h. */
#include "../sized.h"
#include "../state.h"
#include "held_level.h"
#include "proto/geometry/cooked_level.h"

_Static_assert(LPL_TILE_WIDTH_M* LPL_FIXED_ONE == LPL_TILE_SIDE, "the public width is the level's");

const lpl_level* lpl_client_held_level(const lpl_client* client) {
    return &client->tiles.level;
}

int32_t lpl_client_held_ground(const lpl_client* client) {
    return client->tiles.summary.ground;
}

bool lpl_client_level(const lpl_client* client, lpl_level_info* level) {
    const lpl_tile_store* store = &client->tiles;
    lpl_level_info whole = lpl_level_info_default();
    whole.held_tiles = store->level.tile_count;
    whole.hash = store->summary.hash;
    whole.revision = store->revision;
    whole.memory_bytes = store->memory_bytes;
    whole.total_tiles = store->summary.tile_count;
    whole.has_ground = store->summary.ground != LPL_LEVEL_BOTTOM;
    whole.ground = whole.has_ground ? (double)store->summary.ground / LPL_FIXED_ONE : 0;
    whole.is_loading = client->phase == LPL_PHASE_CONNECTED && !lpl_tile_store_is_complete(store) &&
                       (client->downloads.count != 0 || client->downloads.needs_plan);
    return store->has_summary && lpl_sized_copy(level, &whole, LPL_SIZE_THROUGH(lpl_level_info, padding));
}

static bool describe_tile(const lpl_tile* tile, lpl_tile_info* out) {
    lpl_tile_info whole = lpl_tile_info_default();
    whole.x = tile->x;
    whole.z = tile->z;
    whole.hash = tile->hash;
    whole.origin[0] = (double)tile->x * LPL_TILE_WIDTH_M;
    whole.origin[2] = (double)tile->z * LPL_TILE_WIDTH_M;
    whole.min_y = (float)((double)tile->min_y / LPL_FIXED_ONE);
    whole.max_y = (float)((double)tile->max_y / LPL_FIXED_ONE);
    return lpl_sized_copy(out, &whole, LPL_SIZE_THROUGH(lpl_tile_info, max_y));
}

bool lpl_client_next_tile(const lpl_client* client, size_t* cursor, lpl_tile_info* tile) {
    const lpl_level* level = &client->tiles.level;
    while (cursor != NULL && *cursor < level->slot_count) {
        const lpl_tile* held = level->slots[(*cursor)++].tile;
        if (held != NULL) {
            return describe_tile(held, tile);
        }
    }
    return false;
}

bool lpl_client_find_tile(const lpl_client* client, int32_t x, int32_t z, lpl_tile_info* tile) {
    const lpl_tile* held = lpl_level_find(&client->tiles.level, x, z);
    return held != NULL && describe_tile(held, tile);
}

typedef struct triangle_list {
    lpl_level_triangle* triangles;
    size_t capacity;
    size_t count;
} triangle_list;

static void list_triangle(void* user, const float corners[3][3], bool is_terrain) {
    triangle_list* list = user;
    if (list->count < list->capacity) {
        memcpy(list->triangles[list->count].corners, corners, sizeof list->triangles->corners);
        list->triangles[list->count].flags = is_terrain ? LPL_TRIANGLE_TERRAIN : 0;
    }
    list->count += 1;
}

size_t lpl_client_tile_triangles(const lpl_client* client, int32_t x, int32_t z,
                                 lpl_level_triangle* triangles, size_t capacity) {
    triangle_list list = {triangles, triangles != NULL ? capacity : 0, 0};
    const lpl_tile* held = lpl_level_find(&client->tiles.level, x, z);
    if (held != NULL) {
        lpl_tile_draw(held, list_triangle, &list);
    }
    return list.count;
}

lpl_result lpl_client_load_level(lpl_client* client, const void* bytes, size_t byte_count) {
    if (bytes == NULL) {
        return LPL_ERROR_ARGUMENT;
    }
    lpl_cooked_header header;
    lpl_level tiles = {0};
    if (lpl_cooked_read(bytes, byte_count, &header, &tiles) != LPL_COOKED_OK) {
        return LPL_ERROR_LEVEL;
    }
    lpl_tile_store* store = &client->tiles;
    lpl_downloads_cancel(&client->downloads);
    bool has_memory = lpl_tile_store_replace(store, &tiles);
    if (client->downloads.summary_sequence == 0) {
        /* No server says otherwise, so this is the level to draw. */
        const lpl_level_summary summary = {header.hash, store->tile_hash_sum, header.tile_count,
                                           header.ground, 0};
        store->has_summary = false;
        has_memory = lpl_tile_store_set_summary(store, &summary, true);
    }
    return has_memory ? LPL_OK : LPL_ERROR_SYSTEM;
}

void lpl_client_set_level_memory(lpl_client* client, uint64_t max_bytes) {
    /* So that no sum with it overflows. */
    client->tiles.max_bytes = max_bytes < INT64_MAX ? max_bytes : INT64_MAX;
    client->downloads.needs_plan = true;
}
