#include "downloads.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* The way ahead comes before all else, as far as the viewer gets in this time. */
    LOOK_AHEAD_SECONDS = 3,
    /* The plan is made again after a move of 4 m, and the way ahead is followed in steps of that. */
    PLAN_STEP_SHIFT = 18,
    PLAN_STEP = 1 << PLAN_STEP_SHIFT,
    /* No more is asked for once the wanted tiles come to this, which bounds the unfinished ones. */
    WANTED_MEMORY_BYTES = 8 * 1024 * 1024
};

static void clear_downloads(lpl_downloads* downloads) {
    while (downloads->count != 0) {
        free(downloads->list[--downloads->count].bytes);
    }
}

void lpl_downloads_cancel(lpl_downloads* downloads) {
    clear_downloads(downloads);
    downloads->needs_plan = true;
}

void lpl_downloads_restart(lpl_downloads* downloads) {
    clear_downloads(downloads);
    downloads->summary_sequence = 0;
}

static void end_download(lpl_downloads* downloads, uint32_t index) {
    free(downloads->list[index].bytes);
    downloads->count -= 1;
    memmove(&downloads->list[index], &downloads->list[index + 1],
            (downloads->count - index) * sizeof downloads->list[0]);
    downloads->needs_plan = true;
}

static lpl_reason receive_summary(lpl_downloads* downloads, lpl_tile_store* store, const lpl_section* section,
                                  uint64_t sequence) {
    lpl_level_summary summary;
    if (!lpl_level_summary_read(section, &summary)) {
        return LPL_REASON_PROTOCOL_ERROR;
    }
    if (sequence <= downloads->summary_sequence) {
        return LPL_REASON_NONE;
    }
    const bool is_first = downloads->summary_sequence == 0;
    downloads->summary_sequence = sequence;
    downloads->needs_plan = true;
    if (summary.hash != store->summary.hash) {
        clear_downloads(downloads);
    }
    return lpl_tile_store_set_summary(store, &summary, is_first) ? LPL_REASON_NONE : LPL_REASON_OUT_OF_MEMORY;
}

static uint32_t find_download(const lpl_download* list, uint32_t count, lpl_place place, bool is_region) {
    uint32_t index = 0;
    while (index < count && (list[index].is_region != is_region || list[index].place.x != place.x ||
                             list[index].place.z != place.z)) {
        ++index;
    }
    return index;
}

static lpl_reason receive_region(lpl_downloads* downloads, lpl_tile_store* store,
                                 const lpl_section* section) {
    lpl_region list;
    if (!lpl_region_read(section, &list)) {
        return LPL_REASON_PROTOCOL_ERROR;
    }
    const uint32_t index =
        find_download(downloads->list, downloads->count, (lpl_place){list.x, list.z}, true);
    if (list.level_hash != store->summary.hash || index == downloads->count) {
        return LPL_REASON_NONE;
    }
    end_download(downloads, index);
    return lpl_tile_store_add_region(store, &list) ? LPL_REASON_NONE : LPL_REASON_OUT_OF_MEMORY;
}

static lpl_reason finish_with_stub(lpl_downloads* downloads, lpl_tile_store* store, uint32_t index) {
    const lpl_download* done = &downloads->list[index];
    lpl_tile* stub = malloc(sizeof *stub);
    if (stub == NULL) {
        return LPL_REASON_OUT_OF_MEMORY;
    }
    *stub = (lpl_tile){
        .x = done->place.x, .z = done->place.z, .hash = done->hash, .memory_bytes = done->memory_bytes};
    end_download(downloads, index);
    return lpl_tile_store_add(store, stub) ? LPL_REASON_NONE : LPL_REASON_OUT_OF_MEMORY;
}

static lpl_reason finish_tile(lpl_downloads* downloads, lpl_tile_store* store, uint32_t index) {
    if (downloads->discards_tiles) {
        return finish_with_stub(downloads, store, index);
    }
    const lpl_download* done = &downloads->list[index];
    lpl_tile* tile = lpl_listed_tile_decode(done->bytes, done->byte_count, done->place.x, done->place.z,
                                            done->hash, done->memory_bytes);
    end_download(downloads, index);
    if (tile == NULL) {
        return LPL_REASON_PROTOCOL_ERROR;
    }
    return lpl_tile_store_add(store, tile) ? LPL_REASON_NONE : LPL_REASON_OUT_OF_MEMORY;
}

static lpl_reason receive_piece(lpl_downloads* downloads, lpl_tile_store* store, const lpl_section* section) {
    lpl_piece piece;
    if (!lpl_piece_read(section, &piece)) {
        return LPL_REASON_PROTOCOL_ERROR;
    }
    uint32_t index = 0;
    while (index < downloads->count &&
           (downloads->list[index].is_region || downloads->list[index].hash != piece.tile_hash)) {
        ++index;
    }
    if (index == downloads->count) {
        return LPL_REASON_NONE;
    }
    lpl_download* download = &downloads->list[index];
    const uint32_t piece_count = lpl_piece_count(piece.tile_bytes);
    if (piece.tile_bytes > lpl_listed_tile_max_bytes(download->memory_bytes) ||
        piece.tile_bytes > INT32_MAX ||
        (download->bytes != NULL && download->byte_count != piece.tile_bytes)) {
        return LPL_REASON_PROTOCOL_ERROR;
    }
    if (download->bytes == NULL) {
        download->bytes = calloc((size_t)piece.tile_bytes + piece_count, 1);
        download->byte_count = piece.tile_bytes;
        if (download->bytes == NULL) {
            return LPL_REASON_OUT_OF_MEMORY;
        }
    }
    uint8_t* held = download->bytes + download->byte_count;
    memcpy(download->bytes + (size_t)piece.index * LPL_PIECE_BYTES, piece.bytes, lpl_piece_bytes(&piece));
    held[piece.index] = 1;
    while (download->first_missing < piece_count && held[download->first_missing] != 0) {
        download->first_missing += 1;
    }
    return download->first_missing == piece_count ? finish_tile(downloads, store, index) : LPL_REASON_NONE;
}

lpl_reason lpl_downloads_receive(lpl_downloads* downloads, lpl_tile_store* store, const lpl_section* section,
                                 uint64_t sequence) {
    return section->type == LPL_SECTION_LEVEL    ? receive_summary(downloads, store, section, sequence)
           : section->type == LPL_SECTION_REGION ? receive_region(downloads, store, section)
                                                 : receive_piece(downloads, store, section);
}

/* Places are offered in the order of need, and each is taken if it still fits. */
typedef struct download_plan {
    lpl_tile_store* store;
    uint64_t number;
    lpl_download list[LPL_MAX_WANTS];
    uint32_t count;
    /* Of the tiles that it has room for, and of those among them that are not held. */
    uint64_t planned_bytes;
    uint64_t wanted_bytes;
} download_plan;

static bool is_full_plan(const download_plan* plan) {
    return plan->count == LPL_MAX_WANTS || plan->wanted_bytes >= WANTED_MEMORY_BYTES;
}

static void plan_region(download_plan* plan, lpl_place place) {
    if (!is_full_plan(plan) && find_download(plan->list, plan->count, place, true) == plan->count) {
        plan->list[plan->count++] = (lpl_download){.place = place, .is_region = true};
    }
}

static void plan_tile(download_plan* plan, int32_t x, int32_t z) {
    lpl_known_region* region = lpl_tile_store_region(plan->store, x, z);
    if (region == NULL || region->list.level_hash != plan->store->summary.hash) {
        plan_region(plan, (lpl_place){x >> LPL_REGION_SHIFT, z >> LPL_REGION_SHIFT});
        return;
    }
    if (region->plan_number != plan->number) {
        region->plan_number = plan->number;
        region->planned = 0;
    }
    const uint32_t index = lpl_region_index(x, z);
    const uint32_t bytes = region->list.memory_bytes[index];
    if (((region->list.present & ~region->planned) >> index & 1) == 0 || is_full_plan(plan) ||
        plan->planned_bytes + bytes > lpl_tile_store_limit(plan->store)) {
        return;
    }
    region->planned |= UINT64_C(1) << index;
    plan->planned_bytes += bytes;
    if (lpl_level_find(&plan->store->level, x, z) == NULL) {
        plan->wanted_bytes += bytes;
        plan->list[plan->count++] =
            (lpl_download){.place = {x, z}, .hash = region->list.hashes[index], .memory_bytes = bytes};
    }
}

static void plan_square(download_plan* plan, int64_t x, int64_t z, int64_t half) {
    for (int64_t row = (z - half) >> LPL_TILE_SHIFT; row <= (z + half) >> LPL_TILE_SHIFT; ++row) {
        for (int64_t column = (x - half) >> LPL_TILE_SHIFT; column <= (x + half) >> LPL_TILE_SHIFT;
             ++column) {
            plan_tile(plan, (int32_t)column, (int32_t)row);
        }
    }
}

/* From a coordinate to the nearest point of a tile. */
static int64_t gap_to_tile(int64_t coordinate, int32_t tile) {
    const int64_t low = (int64_t)tile * LPL_TILE_SIDE;
    return lpl_max(lpl_max(low - coordinate, coordinate - low - LPL_TILE_SIDE), 0);
}

static void plan_rings(download_plan* plan, const int64_t position[3], lpl_place centre) {
    const int64_t radius = (int64_t)plan->store->summary.radius_m * LPL_FIXED_ONE + 2 * (int64_t)PLAN_STEP;
    for (int32_t ring = 1; (int64_t)(ring - 1) * LPL_TILE_SIDE <= radius && !is_full_plan(plan); ++ring) {
        for (int32_t z = centre.z - ring; z <= centre.z + ring; ++z) {
            const int32_t step = abs(z - centre.z) == ring ? 1 : 2 * ring;
            for (int32_t x = centre.x - ring; x <= centre.x + ring; x += step) {
                const int64_t across = gap_to_tile(position[0], x);
                const int64_t along = gap_to_tile(position[2], z);
                if (across * across + along * along <= radius * radius) {
                    plan_tile(plan, x, z);
                }
            }
        }
    }
}

static void plan_around(download_plan* plan, const int64_t position[3], const int64_t way[2],
                        lpl_place centre) {
    plan_square(plan, position[0], position[2], 0);
    const int64_t steps = lpl_max(lpl_abs(way[0]), lpl_abs(way[1])) / PLAN_STEP + 1;
    for (int64_t step = 0; step <= steps && !is_full_plan(plan); ++step) {
        plan_square(plan, position[0] + way[0] * step / steps, position[2] + way[1] * step / steps,
                    PLAN_STEP * INT64_C(3) / 2);
    }
    plan_square(plan, position[0], position[2], LPL_TILE_SIDE / 2);
    plan_rings(plan, position, centre);
    /* One at a time would be slow, and all at once would crowd out what the viewer needs next. */
    const lpl_tile_store* store = plan->store;
    for (uint32_t index = 0; index < store->unchecked_count && index < LPL_MAX_WANTS / 2; ++index) {
        plan_region(plan, store->unchecked[store->unchecked_count - 1 - index]);
    }
}

static bool replace_place(lpl_place* kept, int64_t x, int64_t z, int shift) {
    const lpl_place place = {(int32_t)(x >> shift), (int32_t)(z >> shift)};
    const bool differs = place.x != kept->x || place.z != kept->z;
    *kept = place;
    return differs;
}

bool lpl_downloads_plan(lpl_downloads* downloads, lpl_tile_store* store, const int64_t position[3],
                        const int32_t velocity[3]) {
    const int64_t way[2] = {(int64_t)velocity[0] * LOOK_AHEAD_SECONDS,
                            (int64_t)velocity[2] * LOOK_AHEAD_SECONDS};
    const bool moved = replace_place(&downloads->planned_from, position[0], position[2], PLAN_STEP_SHIFT);
    const bool turned =
        replace_place(&downloads->planned_toward, position[0] + way[0], position[2] + way[1], LPL_TILE_SHIFT);
    if (downloads->summary_sequence == 0 || !(downloads->needs_plan || moved || turned)) {
        return true;
    }
    downloads->needs_plan = false;
    if (lpl_tile_store_is_complete(store) && store->memory_bytes <= lpl_tile_store_limit(store)) {
        clear_downloads(downloads);
        return true;
    }
    const lpl_place centre = {(int32_t)(position[0] >> LPL_TILE_SHIFT),
                              (int32_t)(position[2] >> LPL_TILE_SHIFT)};
    download_plan plan = {.store = store, .number = ++downloads->plan_number};
    plan_around(&plan, position, way, centre);
    for (uint32_t index = 0; index < downloads->count; ++index) {
        lpl_download* old = &downloads->list[index];
        const uint32_t found = find_download(plan.list, plan.count, old->place, old->is_region);
        if (found < plan.count && plan.list[found].hash == old->hash) {
            plan.list[found] = *old;
            old->bytes = NULL;
        }
    }
    clear_downloads(downloads);
    memcpy(downloads->list, plan.list, plan.count * sizeof plan.list[0]);
    downloads->count = plan.count;
    return lpl_tile_store_make_room(store, plan.wanted_bytes, centre, plan.number);
}

size_t lpl_downloads_write(const lpl_downloads* downloads, const lpl_tile_store* store, uint8_t* at) {
    if (downloads->count == 0) {
        return 0;
    }
    lpl_wants wants = {.level_hash = store->summary.hash, .count = downloads->count};
    for (uint32_t index = 0; index < downloads->count; ++index) {
        const lpl_download* download = &downloads->list[index];
        lpl_want* want = &wants.wants[index];
        *want = (lpl_want){
            download->place.x, download->place.z, download->is_region, download->first_missing, {0}};
        const uint32_t left = lpl_piece_count(download->byte_count) - download->first_missing;
        for (uint32_t ahead = 0; ahead < left && ahead < LPL_PIECE_WINDOW; ++ahead) {
            const uint32_t is_held = download->bytes[download->byte_count + download->first_missing + ahead];
            want->held[ahead / 32] |= is_held << ahead % 32;
        }
    }
    return lpl_wants_write(at, &wants);
}
