#include "proto/messages/level_stream.h"

#include "proto/bits.h"

#include <stdlib.h>
#include <string.h>

enum { REGION_HEAD_BYTES = 24, REGION_ENTRY_BYTES = 12, PIECE_HEAD_BYTES = 16 };
enum { HELD_WORDS = LPL_PIECE_WINDOW / 32, HELD_WORDS_BITS = 4 };
/* A little past the last place that can hold a tile, where a client at the world's edge may still ask. */
enum { MAX_WANTED_COORDINATE = 1 << 20, MAX_PIECES = 1 << 22 };

size_t lpl_level_summary_write(uint8_t* at, const lpl_level_summary* summary) {
    uint8_t* body = at + LPL_SECTION_HEADER_BYTES;
    lpl_store_u64(body, summary->hash);
    lpl_store_u64(body + 8, summary->tile_hash_sum);
    lpl_store_u32(body + 16, summary->tile_count);
    lpl_store_u32(body + 20, (uint32_t)summary->ground);
    lpl_store_u16(body + 24, summary->radius_m);
    return lpl_section_finish(at, LPL_SECTION_LEVEL, LPL_LEVEL_SECTION_BYTES - LPL_SECTION_HEADER_BYTES);
}

bool lpl_level_summary_read(const lpl_section* section, lpl_level_summary* out) {
    if (section->body_bytes < LPL_LEVEL_SECTION_BYTES - LPL_SECTION_HEADER_BYTES) {
        return false;
    }
    const uint8_t* body = section->body;
    *out = (lpl_level_summary){lpl_load_u64(body), lpl_load_u64(body + 8), lpl_load_u32(body + 16),
                               (int32_t)lpl_load_u32(body + 20), lpl_load_u16(body + 24)};
    return out->ground >= LPL_LEVEL_BOTTOM && out->ground <= LPL_LEVEL_TOP &&
           out->radius_m <= LPL_LEVEL_MAX_RADIUS_M;
}

static void put_want(lpl_bit_writer* bits, const lpl_want* want, const lpl_want* previous) {
    lpl_bits_put(bits, 1, 1);
    lpl_bits_put(bits, want->is_region, 1);
    lpl_bits_put_signed(bits, (int64_t)want->x - previous->x);
    lpl_bits_put_signed(bits, (int64_t)want->z - previous->z);
    if (want->is_region) {
        return;
    }
    uint32_t words = HELD_WORDS;
    while (words != 0 && want->held[words - 1] == 0) {
        --words;
    }
    lpl_bits_put_small(bits, want->first_missing);
    lpl_bits_put(bits, words, HELD_WORDS_BITS);
    for (uint32_t word = 0; word < words; ++word) {
        lpl_bits_put(bits, want->held[word], 32);
    }
}

size_t lpl_wants_write(uint8_t* at, const lpl_wants* wants) {
    uint8_t* body = at + LPL_SECTION_HEADER_BYTES;
    lpl_store_u64(body, wants->level_hash);
    lpl_bit_writer bits =
        lpl_bits_writer(body + 8, LPL_WANTS_SECTION_MAX_BYTES - LPL_SECTION_HEADER_BYTES - 8);
    const lpl_want origin = {0};
    for (uint32_t index = 0; index < wants->count; ++index) {
        lpl_bit_writer longer = bits;
        put_want(&longer, &wants->wants[index], index != 0 ? &wants->wants[index - 1] : &origin);
        if (!lpl_bits_fit(&longer)) {
            break;
        }
        bits = longer;
    }
    return lpl_section_finish(at, LPL_SECTION_WANTS, 8 + lpl_bits_finish(&bits));
}

static bool is_wanted_coordinate(int64_t coordinate) {
    return coordinate >= -MAX_WANTED_COORDINATE && coordinate <= MAX_WANTED_COORDINATE;
}

bool lpl_wants_read(const lpl_section* section, lpl_wants* out) {
    if (section->body_bytes < 8) {
        return false;
    }
    out->level_hash = lpl_load_u64(section->body);
    out->count = 0;
    lpl_bit_reader bits = lpl_bits_reader(section->body + 8, section->body_bytes - 8);
    int64_t x = 0;
    int64_t z = 0;
    while (!bits.failed && !lpl_bits_at_end(&bits)) {
        const bool is_marked = lpl_bits_get(&bits, 1) != 0;
        const bool is_region = lpl_bits_get(&bits, 1) != 0;
        x = lpl_wrapping_add(x, lpl_bits_get_signed(&bits));
        z = lpl_wrapping_add(z, lpl_bits_get_signed(&bits));
        const uint32_t first_missing = is_region ? 0 : lpl_bits_get_small(&bits);
        const uint32_t words = is_region ? 0 : lpl_bits_get(&bits, HELD_WORDS_BITS);
        if (!is_marked || out->count == LPL_MAX_WANTS || !is_wanted_coordinate(x) ||
            !is_wanted_coordinate(z) || first_missing >= MAX_PIECES || words > HELD_WORDS) {
            return false;
        }
        lpl_want* want = &out->wants[out->count++];
        *want = (lpl_want){(int32_t)x, (int32_t)z, is_region, first_missing, {0}};
        for (uint32_t word = 0; word < words; ++word) {
            want->held[word] = lpl_bits_get(&bits, 32);
        }
    }
    return !bits.failed;
}

size_t lpl_region_write(uint8_t* at, const lpl_region* region) {
    uint8_t* body = at + LPL_SECTION_HEADER_BYTES;
    lpl_store_u64(body, region->level_hash);
    lpl_store_u32(body + 8, (uint32_t)region->x);
    lpl_store_u32(body + 12, (uint32_t)region->z);
    lpl_store_u64(body + 16, region->present);
    size_t bytes = REGION_HEAD_BYTES;
    for (uint64_t rest = region->present; rest != 0; rest &= rest - 1, bytes += REGION_ENTRY_BYTES) {
        lpl_store_u64(body + bytes, region->hashes[lpl_lowest_bit(rest)]);
        lpl_store_u32(body + bytes + 8, region->memory_bytes[lpl_lowest_bit(rest)]);
    }
    return lpl_section_finish(at, LPL_SECTION_REGION, bytes);
}

bool lpl_region_read(const lpl_section* section, lpl_region* out) {
    if (section->body_bytes < REGION_HEAD_BYTES) {
        return false;
    }
    const uint8_t* body = section->body;
    *out = (lpl_region){.level_hash = lpl_load_u64(body),
                        .x = (int32_t)lpl_load_u32(body + 8),
                        .z = (int32_t)lpl_load_u32(body + 12),
                        .present = lpl_load_u64(body + 16)};
    size_t bytes = REGION_HEAD_BYTES;
    for (uint64_t rest = out->present; rest != 0; rest &= rest - 1, bytes += REGION_ENTRY_BYTES) {
        if (section->body_bytes < bytes + REGION_ENTRY_BYTES) {
            return false;
        }
        out->hashes[lpl_lowest_bit(rest)] = lpl_load_u64(body + bytes);
        out->memory_bytes[lpl_lowest_bit(rest)] = lpl_load_u32(body + bytes + 8);
    }
    return is_wanted_coordinate(out->x) && is_wanted_coordinate(out->z);
}

size_t lpl_piece_write(uint8_t* at, const lpl_piece* piece) {
    uint8_t* body = at + LPL_SECTION_HEADER_BYTES;
    lpl_store_u64(body, piece->tile_hash);
    lpl_store_u32(body + 8, piece->tile_bytes);
    lpl_store_u32(body + 12, piece->index);
    memcpy(body + PIECE_HEAD_BYTES, piece->bytes, lpl_piece_bytes(piece));
    return lpl_section_finish(at, LPL_SECTION_PIECE, PIECE_HEAD_BYTES + (size_t)lpl_piece_bytes(piece));
}

bool lpl_piece_read(const lpl_section* section, lpl_piece* out) {
    if (section->body_bytes < PIECE_HEAD_BYTES) {
        return false;
    }
    const uint8_t* body = section->body;
    *out = (lpl_piece){lpl_load_u64(body), lpl_load_u32(body + 8), lpl_load_u32(body + 12),
                       body + PIECE_HEAD_BYTES};
    return out->index < lpl_piece_count(out->tile_bytes) &&
           section->body_bytes - PIECE_HEAD_BYTES == lpl_piece_bytes(out);
}

/* The third number of an encoding, in groups of 7 bits. */
static uint64_t claimed_triangles(const uint8_t* bytes, size_t byte_count) {
    size_t at = 0;
    for (int numbers = 0; numbers < 2 && at < byte_count; ++at) {
        numbers += bytes[at] < 0x80;
    }
    uint64_t count = 0;
    for (unsigned shift = 0; shift < 35 && at < byte_count; shift += 7, ++at) {
        count |= (uint64_t)(bytes[at] & 0x7f) << shift;
        if (bytes[at] < 0x80) {
            break;
        }
    }
    return count;
}

lpl_tile* lpl_listed_tile_decode(const uint8_t* bytes, size_t byte_count, int32_t x, int32_t z, uint64_t hash,
                                 uint32_t memory_bytes) {
    if (claimed_triangles(bytes, byte_count) * (sizeof(lpl_tile_leaf) / LPL_TILE_FAN) > memory_bytes) {
        return NULL;
    }
    lpl_tile* tile = lpl_tile_decode(bytes, byte_count);
    if (tile != NULL &&
        (tile->x != x || tile->z != z || tile->hash != hash || tile->memory_bytes > memory_bytes)) {
        free(tile);
        return NULL;
    }
    return tile;
}
