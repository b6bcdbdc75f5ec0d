#include "proto/geometry/level.h"

#include <assert.h>
#include <stdlib.h>

static lpl_tile_slot* slot_for(const lpl_level* level, int32_t x, int32_t z) {
    uint32_t index = lpl_level_home(level, x, z);
    while (level->slots[index].tile != NULL && (level->slots[index].x != x || level->slots[index].z != z)) {
        index = (index + 1) & (level->slot_count - 1);
    }
    return &level->slots[index];
}

static bool grow_level(lpl_level* level) {
    lpl_level grown = {NULL, level->slot_count == 0 ? 16 : 2 * level->slot_count, level->tile_count};
    grown.slots = calloc(grown.slot_count, sizeof *grown.slots);
    if (grown.slots == NULL) {
        return false;
    }
    for (uint32_t index = 0; index < level->slot_count; ++index) {
        if (level->slots[index].tile != NULL) {
            *slot_for(&grown, level->slots[index].x, level->slots[index].z) = level->slots[index];
        }
    }
    free(level->slots);
    *level = grown;
    return true;
}

bool lpl_level_insert(lpl_level* level, lpl_tile* tile) {
    lpl_level_erase(level, tile->x, tile->z);
    if (level->tile_count == LPL_LEVEL_MAX_TILES ||
        (2 * level->tile_count >= level->slot_count && !grow_level(level))) {
        free(tile);
        return false;
    }
    *slot_for(level, tile->x, tile->z) = (lpl_tile_slot){tile->x, tile->z, tile};
    ++level->tile_count;
    /* A search ends only at a free slot. */
    assert(2 * level->tile_count <= level->slot_count);
    return true;
}

void lpl_level_erase(lpl_level* level, int32_t x, int32_t z) {
    if (lpl_level_find(level, x, z) == NULL) {
        return;
    }
    lpl_tile_slot* slot = slot_for(level, x, z);
    free((void*)slot->tile);
    slot->tile = NULL;
    --level->tile_count;
    /* The rest of the run may have been placed past this slot. */
    const uint32_t mask = level->slot_count - 1;
    for (uint32_t index = ((uint32_t)(slot - level->slots) + 1) & mask; level->slots[index].tile != NULL;
         index = (index + 1) & mask) {
        const lpl_tile_slot moved = level->slots[index];
        level->slots[index].tile = NULL;
        *slot_for(level, moved.x, moved.z) = moved;
    }
}

void lpl_level_free(lpl_level* level) {
    for (uint32_t index = 0; index < level->slot_count; ++index) {
        free((void*)level->slots[index].tile);
    }
    free(level->slots);
    *level = (lpl_level){0};
}
