#include "replicas.h"

#include "proto/messages/packed_rotation.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

/* In grid steps. A spawn of the same entity that is further away than this is a teleport, and not a repeat.
 */
enum { TELEPORT_STEPS = 64 * 512 };

void lpl_replicas_free(lpl_replicas* replicas) {
    free(replicas->welcome);
    free(replicas->by_handle);
    free(replicas->older);
    free(replicas->announced_ids);
    free(replicas->values);
    free(replicas->buckets);
    free(replicas->list);
    free(replicas->departed_ids);
    memset(replicas, 0, sizeof *replicas);
}

void lpl_replicas_restart(lpl_replicas* replicas) {
    /* Despawns come first, so while any of the departed are left, nothing newer has been announced. */
    uint64_t** kept = replicas->departed_count != 0 ? &replicas->departed_ids : &replicas->announced_ids;
    uint64_t* ids = *kept;
    const uint32_t count = replicas->departed_count != 0 ? replicas->departed_count : replicas->capacity;
    const bool headers_only = replicas->headers_only;
    *kept = NULL;
    lpl_replicas_free(replicas);
    replicas->headers_only = headers_only;
    replicas->departed_ids = ids;
    replicas->departed_count = count;
}

lpl_reason lpl_replicas_welcome(lpl_replicas* replicas, const uint8_t* bytes, size_t byte_count,
                                uint32_t tick_rate) {
    lpl_welcome welcome;
    if (replicas->welcome != NULL || !lpl_welcome_read(bytes, byte_count, &welcome)) {
        return LPL_REASON_PROTOCOL_ERROR;
    }
    replicas->welcome = malloc(sizeof welcome);
    if (replicas->welcome == NULL) {
        return LPL_REASON_OUT_OF_MEMORY;
    }
    *replicas->welcome = welcome;
    replicas->spectator = welcome.spectator;
    replicas->interval_ticks = (tick_rate + welcome.snapshot_rate - 1) / welcome.snapshot_rate;
    return LPL_REASON_NONE;
}

static uint32_t* bucket_of(const lpl_replicas* replicas, uint64_t id) {
    return &replicas->buckets[(id * UINT64_C(0x9e3779b97f4a7c15) >> 32) & (replicas->capacity - 1)];
}

static void link(lpl_replicas* replicas, uint32_t handle) {
    uint32_t* bucket = bucket_of(replicas, replicas->by_handle[handle].id);
    replicas->by_handle[handle].next_in_bucket = *bucket;
    *bucket = handle;
}

bool lpl_replicas_is_announced(const lpl_replicas* replicas, uint64_t id) {
    uint32_t handle = *bucket_of(replicas, id);
    while (handle != LPL_NO_HANDLE &&
           (replicas->by_handle[handle].id != id || replicas->announced_ids[handle] != id)) {
        handle = replicas->by_handle[handle].next_in_bucket;
    }
    return handle != LPL_NO_HANDLE;
}

/* Keeps the block if it cannot grow. */
static void* grown(void* block, size_t bytes, bool* all_grew) {
    void* larger = realloc(block, bytes);
    *all_grew = *all_grew && larger != NULL;
    return larger != NULL ? larger : block;
}

/* The reader has checked the handle against LPL_MAX_HANDLES, which bounds this. */
static bool reserve(lpl_replicas* replicas, uint32_t handle) {
    const size_t capacity = (size_t)1 << lpl_bit_length(handle | (LPL_TRAIL_STRIDE - 1));
    bool all_grew = true;
    replicas->by_handle = grown(replicas->by_handle, capacity * sizeof *replicas->by_handle, &all_grew);
    replicas->older =
        grown(replicas->older, capacity * LPL_TRAIL_SAMPLES * sizeof *replicas->older, &all_grew);
    replicas->announced_ids =
        grown(replicas->announced_ids, capacity * sizeof *replicas->announced_ids, &all_grew);
    replicas->values = grown(replicas->values,
                             capacity * replicas->welcome->field_count * sizeof *replicas->values, &all_grew);
    replicas->buckets = grown(replicas->buckets, capacity * sizeof *replicas->buckets, &all_grew);
    replicas->list = grown(replicas->list, capacity * sizeof *replicas->list, &all_grew);
    if (!all_grew) {
        return false;
    }
    memset(replicas->by_handle + replicas->capacity, 0,
           (capacity - replicas->capacity) * sizeof *replicas->by_handle);
    memset(replicas->announced_ids + replicas->capacity, 0,
           (capacity - replicas->capacity) * sizeof *replicas->announced_ids);
    memset(replicas->buckets, 0xff, capacity * sizeof *replicas->buckets);
    replicas->capacity = (uint32_t)capacity;
    for (uint32_t index = 0; index < replicas->count; ++index) {
        link(replicas, replicas->list[index]);
    }
    return true;
}

static void move_in_list(lpl_replicas* replicas, uint32_t handle, uint32_t index) {
    const uint32_t other = replicas->list[index];
    const uint32_t old_index = replicas->by_handle[handle].list_index;
    assert(replicas->list[old_index] == handle && replicas->by_handle[other].list_index == index);
    replicas->list[old_index] = other;
    replicas->by_handle[other].list_index = old_index;
    replicas->list[index] = handle;
    replicas->by_handle[handle].list_index = index;
}

static void set_static(lpl_replicas* replicas, uint32_t handle, bool is_static) {
    if (is_static != (replicas->by_handle[handle].list_index < replicas->static_count)) {
        move_in_list(replicas, handle, is_static ? replicas->static_count++ : --replicas->static_count);
    }
}

static void remove_replica(lpl_replicas* replicas, uint32_t handle) {
    lpl_replica* replica = &replicas->by_handle[handle];
    if (replica->id == 0) {
        return;
    }
    uint32_t* from = bucket_of(replicas, replica->id);
    while (*from != handle) {
        from = &replicas->by_handle[*from].next_in_bucket;
    }
    *from = replica->next_in_bucket;
    set_static(replicas, handle, false);
    move_in_list(replicas, handle, --replicas->count);
    assert(replicas->static_count <= replicas->count);
    replica->id = 0;
    replica->trail.count = 0;
    replicas->event_cursor = 0;
}

void lpl_replicas_remove_all(lpl_replicas* replicas) {
    while (replicas->count != 0) {
        remove_replica(replicas, replicas->list[replicas->count - 1]);
    }
}

static void begin_spawn(lpl_replicas* replicas, const lpl_record* record, const int64_t held[3]) {
    lpl_replica* replica = &replicas->by_handle[record->handle];
    if (replica->id == record->id) {
        for (int axis = 0; axis < 3; ++axis) {
            if (lpl_zigzag(lpl_wrapping_subtract(record->position[axis], held[axis])) > 2 * TELEPORT_STEPS) {
                replica->trail.count = 0;
            }
        }
        return;
    }
    remove_replica(replicas, record->handle);
    replica->id = record->id;
    assert(replicas->count < replicas->capacity);
    replica->list_index = replicas->count;
    replicas->list[replicas->count++] = record->handle;
    link(replicas, record->handle);
    replicas->event_cursor = 0;
}

static uint64_t* values_of(const lpl_replicas* replicas, uint32_t handle) {
    return replicas->values + (size_t)handle * replicas->welcome->field_count;
}

/* Games get every rotation in the same 32 bits. */
static uint32_t packed_rotation_of(const uint64_t* values) {
    if (!lpl_has_exact_rotation(values[LPL_FIELD_TRAITS])) {
        return (uint32_t)values[LPL_FIELD_ROTATION];
    }
    int16_t parts[4];
    lpl_exact_rotation(values[LPL_FIELD_ROTATION], parts);
    const int32_t q16[4] = {4 * parts[0], 4 * parts[1], 4 * parts[2], 4 * parts[3]};
    return lpl_rotation_pack(q16);
}

static void apply_record(lpl_replicas* replicas, const lpl_record* record, uint64_t tick) {
    lpl_replica* replica = &replicas->by_handle[record->handle];
    uint64_t* values = values_of(replicas, record->handle);
    int64_t position[3] = {replica->trail.newest.x, replica->trail.newest.y, replica->trail.newest.z};
    if (record->kind == LPL_RECORD_SPAWN) {
        begin_spawn(replicas, record, position);
    }
    lpl_record_apply(record, position, values);
    /* Most records are only a move, and need not touch the values. */
    uint32_t rotation = replica->trail.newest.rotation;
    if (record->fields != 0) {
        rotation = packed_rotation_of(values);
        set_static(replicas, record->handle, (values[LPL_FIELD_TRAITS] & LPL_TRAIT_STATIC) != 0);
    }
    const lpl_sample sample = {tick, position[0], position[2], (int32_t)position[1], rotation};
    lpl_trail_add(&replica->trail, lpl_replicas_older(replicas, record->handle), sample, record->at_rest,
                  replicas->interval_ticks);
}

lpl_reason lpl_replicas_apply(lpl_replicas* replicas, const lpl_section* section, uint64_t sequence,
                              lpl_stats* stats) {
    lpl_snapshot_reader reader;
    lpl_snapshot_header header = {0};
    /* The server sends a snapshot only once we have acknowledged the welcome. */
    if (replicas->welcome == NULL ||
        !lpl_snapshot_open(&reader, section, replicas->welcome->field_count, &header)) {
        return LPL_REASON_PROTOCOL_ERROR;
    }
    if (sequence > replicas->header_sequence) {
        stats->snapshots += replicas->header_sequence == 0 || header.tick != replicas->header.tick;
        stats->server_tick = header.tick;
        replicas->header = header;
        replicas->header_sequence = sequence;
    }
    if (replicas->headers_only) {
        return LPL_REASON_NONE;
    }
    lpl_record record;
    while (lpl_snapshot_get(&reader, &record)) {
        if (record.handle >= replicas->capacity && !reserve(replicas, record.handle)) {
            return LPL_REASON_OUT_OF_MEMORY;
        }
        stats->entity_updates += record.kind != LPL_RECORD_REMOVE;
        lpl_replica* replica = &replicas->by_handle[record.handle];
        if (sequence <= replica->sequence) {
            continue;
        }
        replica->sequence = sequence;
        if (record.kind == LPL_RECORD_REMOVE) {
            remove_replica(replicas, record.handle);
        } else if (record.kind == LPL_RECORD_SPAWN || replica->id != 0) {
            apply_record(replicas, &record, header.tick);
        } else {
            /* The server sends an update only once we have acknowledged the spawn. */
            return LPL_REASON_PROTOCOL_ERROR;
        }
    }
    return reader.bits.failed ? LPL_REASON_PROTOCOL_ERROR : LPL_REASON_NONE;
}

uint32_t lpl_replicas_find(const lpl_replicas* replicas, uint64_t id) {
    /* Prediction asks for the avatar in every tick. */
    if (id != 0 && lpl_replicas_id(replicas, replicas->header.states[0].handle) == id) {
        return replicas->header.states[0].handle;
    }
    uint32_t handle = replicas->count == 0 ? LPL_NO_HANDLE : *bucket_of(replicas, id);
    while (handle != LPL_NO_HANDLE && replicas->by_handle[handle].id != id) {
        handle = replicas->by_handle[handle].next_in_bucket;
    }
    return handle;
}

int64_t lpl_replicas_value(const lpl_replicas* replicas, uint32_t handle, uint32_t field) {
    assert(lpl_replicas_id(replicas, handle) != 0 && field < replicas->welcome->field_count);
    const lpl_field_spec* spec = &replicas->welcome->fields[field];
    const uint64_t* values = values_of(replicas, handle);
    const uint64_t code = field == LPL_FIELD_ROTATION ? packed_rotation_of(values) : values[field];
    const bool is_signed = spec->type == LPL_WIRE_SIGNED || spec->type == LPL_WIRE_FIXED;
    return (int64_t)((is_signed ? (uint64_t)lpl_unzigzag(code) : code) << spec->dropped_bits);
}

void lpl_replicas_exact_rotation(const lpl_replicas* replicas, uint32_t handle, int16_t rotation[4]) {
    lpl_exact_rotation(values_of(replicas, handle)[LPL_FIELD_ROTATION], rotation);
}

void lpl_replicas_position(const lpl_replicas* replicas, uint32_t handle, int64_t position_q16[3]) {
    const uint64_t fine = values_of(replicas, handle)[LPL_FIELD_FINE_POSITION];
    const lpl_sample* newest = &replicas->by_handle[handle].trail.newest;
    position_q16[0] = lpl_fine_to_q16(newest->x, fine, 0);
    position_q16[1] = lpl_fine_to_q16(newest->y, fine, 1);
    position_q16[2] = lpl_fine_to_q16(newest->z, fine, 2);
}
