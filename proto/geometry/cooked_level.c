#include "proto/geometry/cooked_level.h"

#include "proto/bytes.h"

#include <string.h>

uint64_t lpl_cooked_hash(const lpl_cooked_header* header, uint64_t tile_hash_sum) {
    /* lpl_mix64(0) is 0. */
    uint64_t hash = lpl_mix64(tile_hash_sum + (uint32_t)header->ground);
    hash = lpl_mix64(hash + (uint32_t)(header->fall_limit - LPL_LEVEL_BOTTOM));
    for (size_t at = 0; at < (size_t)header->spawn_point_count * LPL_SPAWN_POINT_BYTES; at += sizeof hash) {
        hash = lpl_mix64(hash + lpl_load_u64(header->spawn_points + at) + 1);
    }
    return hash;
}

static bool read_tiles(const uint8_t* at, size_t left, const lpl_cooked_header* header, lpl_level* level) {
    uint64_t hash_sum = 0;
    for (uint32_t index = 0; index < header->tile_count; ++index) {
        if (left < 4 || lpl_load_u32(at) > left - 4) {
            return false;
        }
        const size_t length = lpl_load_u32(at);
        lpl_tile* tile = lpl_tile_decode(at + 4, length);
        if (tile == NULL) {
            return false;
        }
        hash_sum += tile->hash;
        if (!lpl_level_insert(level, tile)) {
            return false;
        }
        at += 4 + length;
        left -= 4 + length;
    }
    return left == 0 && level->tile_count == header->tile_count &&
           lpl_cooked_hash(header, hash_sum) == header->hash;
}

lpl_cooked_result lpl_cooked_read(const uint8_t* bytes, size_t byte_count, lpl_cooked_header* header,
                                  lpl_level* level) {
    if (byte_count < LPL_COOKED_MAGIC_BYTES || memcmp(bytes, LPL_COOKED_MAGIC, LPL_COOKED_MAGIC_BYTES) != 0) {
        return LPL_COOKED_NOT_A_LEVEL;
    }
    if (byte_count < LPL_COOKED_HEADER_BYTES) {
        return LPL_COOKED_DAMAGED;
    }
    if (lpl_load_u32(bytes + 8) != LPL_COOKED_FORMAT) {
        return LPL_COOKED_OTHER_FORMAT;
    }
    *header = (lpl_cooked_header){.tile_count = lpl_load_u32(bytes + 12),
                                  .hash = lpl_load_u64(bytes + 16),
                                  .ground = (int32_t)lpl_load_u32(bytes + 24),
                                  .fall_limit = (int32_t)lpl_load_u32(bytes + 28),
                                  .spawn_point_count = lpl_load_u32(bytes + 32),
                                  .spawn_points = bytes + LPL_COOKED_HEADER_BYTES};
    if (header->spawn_point_count > LPL_LEVEL_MAX_SPAWN_POINTS ||
        lpl_min(header->ground, header->fall_limit) < LPL_LEVEL_BOTTOM ||
        lpl_max(header->ground, header->fall_limit) > LPL_LEVEL_TOP) {
        return LPL_COOKED_DAMAGED;
    }
    const size_t tiles_at =
        LPL_COOKED_HEADER_BYTES + (size_t)header->spawn_point_count * LPL_SPAWN_POINT_BYTES;
    if (tiles_at > byte_count || !read_tiles(bytes + tiles_at, byte_count - tiles_at, header, level)) {
        lpl_level_free(level);
        return LPL_COOKED_DAMAGED;
    }
    return LPL_COOKED_OK;
}
