#include "replicas.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

void lpl_replicas_free(lpl_replicas* replicas) {
    free(replicas->welcome);
    free(replicas->by_handle);
    lpl_values_free(&replicas->game_values);
    free(replicas->announced_ids);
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
    *kept = NULL;
    const bool headers_only = replicas->headers_only;
    lpl_replicas_free(replicas);
    replicas->headers_only = headers_only;
    replicas->departed_ids = ids;
    replicas->departed_count = count;
}

lpl_reason lpl_replicas_welcome(lpl_replicas* replicas, const uint8_t* bytes, size_t byte_count,
                                uint32_t tick_rate) {
    if (replicas->welcome != NULL || !lpl_welcome_parse(bytes, byte_count, &replicas->welcome)) {
        return LPL_REASON_PROTOCOL_ERROR;
    }
    const lpl_welcome* welcome = replicas->welcome;
    if (welcome == NULL) {
        return LPL_REASON_OUT_OF_MEMORY;
    }
    replicas->spectator = welcome->spectator;
    replicas->interval_ticks = (tick_rate + welcome->snapshot_rate - 1) / welcome->snapshot_rate;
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
    const size_t capacity = (size_t)1 << lpl_bit_length(handle | 63);
    bool all_grew = true;
    replicas->by_handle = grown(replicas->by_handle, capacity * sizeof *replicas->by_handle, &all_grew);
    replicas->announced_ids =
        grown(replicas->announced_ids, capacity * sizeof *replicas->announced_ids, &all_grew);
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
    lpl_values_clear(&replicas->game_values, handle);
    replica->id = 0;
    replica->trail.count = 0;
    replicas->event_cursor = 0;
}

void lpl_replicas_remove_all(lpl_replicas* replicas) {
    while (replicas->count != 0) {
        remove_replica(replicas, replicas->list[replicas->count - 1]);
    }
}

static void add_replica(lpl_replicas* replicas, uint32_t handle, uint64_t id) {
    remove_replica(replicas, handle);
    lpl_replica* replica = &replicas->by_handle[handle];
    replica->id = id;
    assert(replicas->count < replicas->capacity);
    replica->list_index = replicas->count;
    replicas->list[replicas->count++] = handle;
    link(replicas, handle);
    replicas->event_cursor = 0;
}

static lpl_reason apply_fields(lpl_replicas* replicas, const lpl_record* record, bool is_new) {
    lpl_replica* replica = &replicas->by_handle[record->handle];
    const bool is_spawn = record->kind == LPL_RECORD_SPAWN;
    lpl_field_value changed[LPL_BUILT_IN_FIELDS + LPL_MAX_RECORD_FIELDS];
    uint32_t count = 0;
    for (uint32_t field = 0; is_spawn && field < LPL_BUILT_IN_FIELDS; ++field) {
        changed[count] = (lpl_field_value){field, record->built_in[field]};
        count += replica->built_in[field] != record->built_in[field];
        replica->built_in[field] = record->built_in[field];
    }
    for (uint32_t index = 0; index < record->field_count; ++index) {
        const lpl_field_value value = changed[count] = record->fields[index];
        if (value.field >= LPL_BUILT_IN_FIELDS) {
            ++count;
        } else if (replica->built_in[value.field] != value.code) {
            replica->built_in[value.field] = value.code;
            ++count;
        }
    }
    set_static(replicas, record->handle, (replica->built_in[LPL_FIELD_TRAITS] & LPL_TRAIT_STATIC) != 0);
    return lpl_values_apply(&replicas->game_values, record->handle, changed, count, is_spawn,
                            record->first_field, record->end_field, is_new);
}

static lpl_reason apply_record(lpl_replicas* replicas, const lpl_record* record, uint64_t packet_sequence,
                               const lpl_arrival* arrival) {
    lpl_replica* replica = &replicas->by_handle[record->handle];
    /* All parts of a record count as its first packet, so they may come in any order. */
    const uint64_t sequence = packet_sequence - record->part;
    const bool has_newest_motion = sequence >= replica->motion_sequence;
    const bool has_newest_fields = sequence >= replica->fields_sequence;
    const bool is_new = record->kind == LPL_RECORD_SPAWN && record->id != replica->id;
    if (record->kind == LPL_RECORD_REMOVE || is_new || replica->id == 0) {
        if (!has_newest_motion || !has_newest_fields) {
            return LPL_REASON_NONE;
        }
        replica->motion_sequence = replica->fields_sequence = sequence;
        if (record->kind == LPL_RECORD_REMOVE) {
            remove_replica(replicas, record->handle);
            return LPL_REASON_NONE;
        }
        /* The server sends an update only once we have acknowledged the spawn. */
        if (!is_new) {
            return LPL_REASON_PROTOCOL_ERROR;
        }
        add_replica(replicas, record->handle, record->id);
    }
    if (lpl_record_has_keyframe(record->kind) && has_newest_motion) {
        replica->motion_sequence = sequence;
        lpl_trail_add(&replica->trail, record->keyframe, arrival);
    }
    if (lpl_record_has_fields(record->kind) && has_newest_fields) {
        replica->fields_sequence = sequence;
        return apply_fields(replicas, record, is_new);
    }
    return LPL_REASON_NONE;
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
        if (replicas->header_sequence == 0 || header.tick != replicas->header.tick) {
            stats->snapshots += 1;
            replicas->previous_tick = replicas->header.tick;
        }
        stats->server_tick = header.tick;
        replicas->header = header;
        replicas->header_sequence = sequence;
    }
    const lpl_arrival arrival = {header.tick, replicas->previous_tick, stats->view_tick,
                                 replicas->interval_ticks};
    lpl_record record;
    while (!replicas->headers_only && lpl_snapshot_get(&reader, &record)) {
        if (record.part >= sequence) {
            return LPL_REASON_PROTOCOL_ERROR;
        }
        if (record.handle >= replicas->capacity && !reserve(replicas, record.handle)) {
            return LPL_REASON_OUT_OF_MEMORY;
        }
        stats->entity_updates += record.kind != LPL_RECORD_REMOVE;
        const lpl_reason reason = apply_record(replicas, &record, sequence, &arrival);
        if (reason != LPL_REASON_NONE) {
            return reason;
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
    const lpl_replica* replica = &replicas->by_handle[handle];
    /* Games get every rotation in the same 32 bits. */
    const uint64_t code = field == LPL_FIELD_ROTATION ? lpl_trail_rotation(&replica->trail)
                          : field < LPL_BUILT_IN_FIELDS
                              ? replica->built_in[field]
                              : lpl_values_code(&replicas->game_values, handle, field);
    const bool is_signed = spec->type == LPL_WIRE_SIGNED || spec->type == LPL_WIRE_FIXED;
    return (int64_t)((is_signed ? (uint64_t)lpl_unzigzag(code) : code) << spec->dropped_bits);
}

void lpl_replicas_exact_rotation(const lpl_replicas* replicas, uint32_t handle, int16_t rotation[4]) {
    lpl_exact_rotation(replicas->by_handle[handle].built_in[LPL_FIELD_ROTATION], rotation);
}

void lpl_replicas_position(const lpl_replicas* replicas, uint32_t handle, int64_t position_q16[3]) {
    const lpl_replica* replica = &replicas->by_handle[handle];
    lpl_trail_position(&replica->trail, replicas->header.tick, position_q16);
    for (int axis = 0; axis < 3; ++axis) {
        position_q16[axis] = lpl_fine_to_q16(lpl_grid_from_q16(position_q16[axis]),
                                             replica->built_in[LPL_FIELD_FINE_POSITION], axis);
    }
}
