#include "replicas.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

/* Keeps what the timeline has left. */
static void free_newest(lpl_replicas* replicas) {
    free(replicas->welcome);
    free(replicas->by_handle);
    free(replicas->buckets);
    free(replicas->list);
    free(replicas->shots.list);
    lpl_values_free(&replicas->game_values, &replicas->budget);
    lpl_byte_values_free(&replicas->byte_values, &replicas->budget);
    /* Whatever else draws on the budget has been freed first. */
    assert(replicas->budget.used_bytes == 0);
    *replicas = (lpl_replicas){.headers_only = replicas->headers_only,
                               .reads_newest = replicas->reads_newest,
                               .timeline = replicas->timeline};
}

void lpl_replicas_free(lpl_replicas* replicas) {
    lpl_timeline_free(&replicas->timeline, &replicas->budget);
    free_newest(replicas);
}

void lpl_replicas_restart(lpl_replicas* replicas) {
    lpl_timeline_restart(&replicas->timeline, &replicas->budget);
    free_newest(replicas);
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
    replicas->tick_rate = tick_rate;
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

/* Keeps the block if it cannot grow. */
static void* grown(void* block, size_t bytes, bool* all_grew) {
    void* larger = realloc(block, bytes);
    *all_grew = *all_grew && larger != NULL;
    return larger != NULL ? larger : block;
}

/* The reader has checked the handle against LPL_MAX_HANDLES, which bounds this. */
bool lpl_replicas_reserve(lpl_replicas* replicas, uint32_t handle) {
    const size_t capacity = (size_t)1 << lpl_bit_length(handle | 63);
    bool all_grew = true;
    replicas->by_handle = grown(replicas->by_handle, capacity * sizeof *replicas->by_handle, &all_grew);
    replicas->buckets = grown(replicas->buckets, capacity * sizeof *replicas->buckets, &all_grew);
    replicas->list = grown(replicas->list, capacity * sizeof *replicas->list, &all_grew);
    if (!all_grew) {
        return false;
    }
    memset(replicas->by_handle + replicas->capacity, 0,
           (capacity - replicas->capacity) * sizeof *replicas->by_handle);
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

void lpl_replicas_set_static(lpl_replicas* replicas, uint32_t handle, bool is_static) {
    if (is_static != (replicas->by_handle[handle].list_index < replicas->static_count)) {
        move_in_list(replicas, handle, is_static ? replicas->static_count++ : --replicas->static_count);
    }
}

void lpl_replicas_remove(lpl_replicas* replicas, uint32_t handle) {
    lpl_replica* replica = &replicas->by_handle[handle];
    uint32_t* from = bucket_of(replicas, replica->id);
    while (*from != handle) {
        from = &replicas->by_handle[*from].next_in_bucket;
    }
    *from = replica->next_in_bucket;
    lpl_replicas_set_static(replicas, handle, false);
    move_in_list(replicas, handle, --replicas->count);
    assert(replicas->static_count <= replicas->count);
    lpl_values_clear(&replicas->game_values, &replicas->budget, handle);
    replica->id = 0;
    replica->trail.count = 0;
}

void lpl_replicas_remove_all(lpl_replicas* replicas) {
    while (replicas->count != 0) {
        lpl_replicas_remove(replicas, replicas->list[replicas->count - 1]);
    }
    lpl_timeline_remove_all(&replicas->timeline, &replicas->budget);
    replicas->shots.count = 0;
}

void lpl_replicas_unshow(lpl_replicas* replicas, uint32_t shown) {
    const lpl_shown* entity = &replicas->timeline.entities[shown];
    assert(entity->handle == LPL_NO_HANDLE);
    if (entity->shot != LPL_NO_INDEX) {
        lpl_shots_release(&replicas->shots, &replicas->timeline, entity->shot);
    }
    lpl_timeline_remove(&replicas->timeline, &replicas->budget, shown);
}

void lpl_replicas_add(lpl_replicas* replicas, uint32_t handle, uint64_t id) {
    lpl_replica* replica = &replicas->by_handle[handle];
    assert(replica->id == 0 && replicas->count < replicas->capacity);
    replica->id = id;
    replica->shown = LPL_NO_INDEX;
    replica->jump_tick = 0;
    replica->motion_tick = INT64_MIN;
    replica->base = (lpl_base){0};
    replica->list_index = replicas->count;
    replicas->list[replicas->count++] = handle;
    link(replicas, handle);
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

static lpl_entity_source newest_source(const lpl_replicas* replicas, uint32_t handle) {
    const lpl_replica* replica = &replicas->by_handle[handle];
    return (lpl_entity_source){
        replica->id, handle, NULL, replica->built_in, &replica->trail, &replicas->game_values, handle};
}

static lpl_entity_source shown_source(const lpl_replicas* replicas, uint32_t index) {
    const lpl_shown* shown = &replicas->timeline.entities[index];
    const lpl_trail* trail = shown->handle != LPL_NO_HANDLE ? &replicas->by_handle[shown->handle].trail
                             : shown->remains != NULL       ? &shown->remains->trail
                                                            : NULL;
    return (lpl_entity_source){
        shown->id, shown->handle, shown, shown->built_in, trail, &replicas->timeline.game_values, index};
}

lpl_entity_source lpl_replicas_source_at(const lpl_replicas* replicas, size_t place) {
    assert(place < lpl_replicas_count_in_view(replicas));
    return replicas->reads_newest ? newest_source(replicas, replicas->list[place])
                                  : shown_source(replicas, replicas->timeline.list[place]);
}

bool lpl_replicas_source_of(const lpl_replicas* replicas, uint64_t id, lpl_entity_source* source) {
    if (replicas->reads_newest) {
        const uint32_t handle = lpl_replicas_find(replicas, id);
        if (handle != LPL_NO_HANDLE) {
            *source = newest_source(replicas, handle);
        }
        return handle != LPL_NO_HANDLE;
    }
    const uint32_t index = lpl_timeline_find(&replicas->timeline, id);
    if (index == LPL_NO_INDEX || replicas->timeline.entities[index].list_index == LPL_NO_INDEX) {
        return false;
    }
    *source = shown_source(replicas, index);
    return true;
}

int64_t lpl_source_value(const lpl_replicas* replicas, const lpl_entity_source* source, uint32_t field) {
    assert(source->id != 0 && field < replicas->welcome->field_count);
    const lpl_field_spec* spec = &replicas->welcome->fields[field];
    /* Games get every rotation in the same 32 bits. */
    const uint64_t code =
        field == LPL_FIELD_ROTATION && source->trail != NULL ? lpl_trail_rotation(source->trail)
        : field < LPL_BUILT_IN_FIELDS                        ? source->built_in[field]
                                      : lpl_values_code(source->game_values, source->values_index, field);
    const bool is_signed = spec->type == LPL_WIRE_SIGNED || spec->type == LPL_WIRE_FIXED;
    return (int64_t)((is_signed ? (uint64_t)lpl_unzigzag(code) : code) << spec->dropped_bits);
}

int64_t lpl_replicas_value(const lpl_replicas* replicas, uint32_t handle, uint32_t field) {
    const lpl_entity_source source = newest_source(replicas, handle);
    return lpl_source_value(replicas, &source, field);
}

bool lpl_replicas_is_small(const lpl_replicas* replicas, uint32_t handle) {
    bool is_small = true;
    for (uint32_t axis = 0; axis < 3; ++axis) {
        is_small = is_small && lpl_replicas_value(replicas, handle, LPL_FIELD_HALF_SIZE + axis) < 65536 / 4;
    }
    return is_small;
}

void lpl_replicas_exact_rotation(const lpl_replicas* replicas, uint32_t handle, int16_t rotation[4]) {
    lpl_exact_rotation(replicas->by_handle[handle].built_in[LPL_FIELD_ROTATION], rotation);
}

void lpl_replicas_position(const lpl_replicas* replicas, uint32_t handle, int64_t position_q16[3]) {
    const lpl_replica* replica = &replicas->by_handle[handle];
    lpl_trail_position(&replica->trail, replicas->header.tick, position_q16);
    lpl_refine_position(replica->built_in, position_q16);
}

void lpl_refine_position(const uint64_t* built_in, int64_t position_q16[3]) {
    for (int axis = 0; axis < 3; ++axis) {
        position_q16[axis] =
            lpl_fine_to_q16(lpl_grid_from_q16(position_q16[axis]), built_in[LPL_FIELD_FINE_POSITION], axis);
    }
}
