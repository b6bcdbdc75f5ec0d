#include "timeline.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

void lpl_timeline_free(lpl_timeline* timeline, lpl_budget* budget) {
    lpl_timeline_remove_all(timeline, budget);
    lpl_values_free(&timeline->game_values, budget);
    free(timeline->entities);
    free(timeline->buckets);
    free(timeline->list);
    free(timeline->waiting);
    free(timeline->delayed);
    free(timeline->ids_in_view);
    free(timeline->announced_ids);
    free(timeline->stale_ids);
    memset(timeline, 0, sizeof *timeline);
}

void lpl_timeline_restart(lpl_timeline* timeline, lpl_budget* budget) {
    /* Despawns come first, so while any stale ids are left, nothing newer has been announced. */
    uint64_t** kept = timeline->stale_count != 0 ? &timeline->stale_ids : &timeline->announced_ids;
    uint64_t* ids = *kept;
    const uint32_t count = timeline->stale_count != 0 ? timeline->stale_count : timeline->capacity;
    *kept = NULL;
    lpl_timeline_free(timeline, budget);
    timeline->stale_ids = ids;
    timeline->stale_count = count;
}

static uint32_t* timeline_bucket(const lpl_timeline* timeline, uint64_t id) {
    return &timeline->buckets[(id * UINT64_C(0x9e3779b97f4a7c15) >> 32) & (timeline->capacity - 1)];
}

static void add_to_bucket(lpl_timeline* timeline, uint32_t index) {
    uint32_t* bucket = timeline_bucket(timeline, timeline->entities[index].id);
    timeline->entities[index].next = *bucket;
    *bucket = index;
}

static void take_from_bucket(lpl_timeline* timeline, uint32_t index) {
    uint32_t* from = timeline_bucket(timeline, timeline->entities[index].id);
    while (*from != index) {
        from = &timeline->entities[*from].next;
    }
    *from = timeline->entities[index].next;
}

uint32_t lpl_timeline_find(const lpl_timeline* timeline, uint64_t id) {
    uint32_t index = timeline->used_count == 0 ? LPL_NO_INDEX : *timeline_bucket(timeline, id);
    while (index != LPL_NO_INDEX && timeline->entities[index].id != id) {
        index = timeline->entities[index].next;
    }
    return index;
}

/* Zeroes the new elements. Keeps the block if it cannot grow. */
static void* extended(void* block, size_t old_count, size_t count, size_t element_bytes, bool* all_grew) {
    char* larger = realloc(block, count * element_bytes);
    if (larger == NULL) {
        *all_grew = false;
        return block;
    }
    memset(larger + old_count * element_bytes, 0, (count - old_count) * element_bytes);
    return larger;
}

/* The limits on handles, on the departed and on projectiles bound this. */
static bool grow_timeline(lpl_timeline* timeline) {
    const uint32_t old = timeline->capacity;
    const uint32_t capacity = old != 0 ? 2 * old : 64;
    assert(timeline->used_count == old && capacity <= 2 * LPL_MAX_HANDLES);
    bool all_grew = true;
    timeline->entities = extended(timeline->entities, old, capacity, sizeof(lpl_shown), &all_grew);
    timeline->buckets = extended(timeline->buckets, old, capacity, sizeof(uint32_t), &all_grew);
    timeline->list = extended(timeline->list, old, capacity, sizeof(uint32_t), &all_grew);
    timeline->waiting = extended(timeline->waiting, old, capacity, sizeof(uint32_t), &all_grew);
    timeline->ids_in_view = extended(timeline->ids_in_view, old, capacity, sizeof(uint64_t), &all_grew);
    timeline->announced_ids = extended(timeline->announced_ids, old, capacity, sizeof(uint64_t), &all_grew);
    if (!all_grew) {
        return false;
    }
    timeline->capacity = capacity;
    timeline->first_free = old;
    timeline->event_cursor = 0;
    memset(timeline->buckets, 0xff, capacity * sizeof *timeline->buckets);
    for (uint32_t index = 0; index < old; ++index) {
        add_to_bucket(timeline, index);
    }
    for (uint32_t index = old; index < capacity; ++index) {
        timeline->entities[index].next = index + 1;
    }
    return true;
}

uint32_t lpl_timeline_add(lpl_timeline* timeline, uint64_t id) {
    assert(id != 0 && lpl_timeline_find(timeline, id) == LPL_NO_INDEX);
    if (timeline->used_count == timeline->capacity && !grow_timeline(timeline)) {
        return LPL_NO_INDEX;
    }
    const uint32_t index = timeline->first_free;
    lpl_shown* shown = &timeline->entities[index];
    assert(index < timeline->capacity && shown->id == 0);
    timeline->first_free = shown->next;
    timeline->used_count += 1;
    *shown = (lpl_shown){.id = id,
                         .handle = LPL_NO_HANDLE,
                         .shot = LPL_NO_INDEX,
                         .list_index = LPL_NO_INDEX,
                         .generation = (uint16_t)(shown->generation + 1),
                         .is_waiting = shown->is_waiting};
    add_to_bucket(timeline, index);
    return index;
}

void lpl_timeline_rename(lpl_timeline* timeline, uint32_t index, uint64_t id) {
    lpl_shown* shown = &timeline->entities[index];
    assert(shown->list_index != LPL_NO_INDEX && lpl_timeline_find(timeline, id) == LPL_NO_INDEX);
    take_from_bucket(timeline, index);
    shown->provisional_id = shown->id;
    shown->id = timeline->ids_in_view[index] = id;
    add_to_bucket(timeline, index);
    timeline->event_cursor = 0;
}

void lpl_timeline_wait(lpl_timeline* timeline, uint32_t index) {
    if (!timeline->entities[index].is_waiting) {
        assert(timeline->waiting_count < timeline->capacity);
        timeline->entities[index].is_waiting = true;
        timeline->waiting[timeline->waiting_count++] = index;
    }
}

void lpl_timeline_show(lpl_timeline* timeline, uint32_t index) {
    lpl_shown* shown = &timeline->entities[index];
    assert(shown->id != 0 && shown->list_index == LPL_NO_INDEX);
    shown->list_index = timeline->count;
    timeline->list[timeline->count++] = index;
    timeline->ids_in_view[index] = shown->id;
    timeline->event_cursor = 0;
}

void lpl_timeline_remove(lpl_timeline* timeline, lpl_budget* budget, uint32_t index) {
    lpl_shown* shown = &timeline->entities[index];
    assert(shown->id != 0);
    if (shown->list_index != LPL_NO_INDEX) {
        const uint32_t moved = timeline->list[--timeline->count];
        timeline->list[shown->list_index] = moved;
        timeline->entities[moved].list_index = shown->list_index;
        timeline->ids_in_view[index] = 0;
        timeline->event_cursor = 0;
    }
    lpl_timeline_drop_remains(timeline, budget, index);
    lpl_values_clear(&timeline->game_values, budget, index);
    take_from_bucket(timeline, index);
    shown->id = 0;
    shown->next = timeline->first_free;
    timeline->first_free = index;
    timeline->used_count -= 1;
}

void lpl_timeline_remove_all(lpl_timeline* timeline, lpl_budget* budget) {
    for (uint32_t index = 0; timeline->used_count != 0; ++index) {
        if (timeline->entities[index].id != 0) {
            lpl_timeline_remove(timeline, budget, index);
        }
    }
    timeline->delayed_count = 0;
}

lpl_remains* lpl_timeline_keep_remains(lpl_timeline* timeline, uint32_t index, const lpl_trail* trail) {
    lpl_shown* shown = &timeline->entities[index];
    assert(shown->remains == NULL);
    shown->handle = LPL_NO_HANDLE;
    shown->remains = timeline->departed_count < LPL_MAX_DEPARTED ? malloc(sizeof *shown->remains) : NULL;
    if (shown->remains != NULL) {
        *shown->remains = (lpl_remains){.trail = *trail};
        timeline->departed_count += 1;
    }
    return shown->remains;
}

void lpl_timeline_drop_remains(lpl_timeline* timeline, lpl_budget* budget, uint32_t index) {
    lpl_shown* shown = &timeline->entities[index];
    if (shown->remains != NULL) {
        lpl_held_values_free(&shown->remains->byte_values, budget);
        free(shown->remains);
        shown->remains = NULL;
        timeline->departed_count -= 1;
    }
}

void lpl_timeline_change_base(lpl_timeline* timeline, uint32_t index, const lpl_base* base, int64_t tick,
                              bool jumps) {
    lpl_shown* shown = &timeline->entities[index];
    /* A change that is still waiting must not be put off by each that follows it. */
    if (!shown->has_next_base) {
        shown->next_base_tick = tick;
        shown->jumps_to_next_base = false;
    }
    shown->next_base_tick = tick == LPL_AT_ONCE || jumps ? tick : shown->next_base_tick;
    shown->jumps_to_next_base = shown->jumps_to_next_base || jumps;
    shown->next_base = *base;
    shown->has_next_base = true;
    shown->pin_tick = tick;
    lpl_timeline_wait(timeline, index);
}

bool lpl_timeline_note_change(lpl_timeline* timeline, lpl_budget* budget, uint32_t index, uint32_t field) {
    /* An entity that the game has not been told of needs no event, since its spawn is still to come. */
    return index == LPL_NO_INDEX || timeline->announced_ids[index] != timeline->entities[index].id ||
           lpl_values_note_change(&timeline->game_values, budget, index, field);
}

bool lpl_timeline_set_field(lpl_timeline* timeline, lpl_budget* budget, uint32_t index,
                            lpl_field_value value) {
    uint64_t* built_in = timeline->entities[index].built_in;
    const bool is_built_in = value.field < LPL_BUILT_IN_FIELDS;
    if (value.code ==
        (is_built_in ? built_in[value.field] : lpl_values_code(&timeline->game_values, index, value.field))) {
        return true;
    }
    if (is_built_in) {
        built_in[value.field] = value.code;
    } else if (!lpl_values_change(&timeline->game_values, budget, index, value)) {
        return false;
    }
    return lpl_timeline_note_change(timeline, budget, index, value.field);
}

bool lpl_timeline_set_delayed_field(lpl_timeline* timeline, lpl_budget* budget) {
    assert(timeline->delayed_count != 0);
    const lpl_delayed_field change = timeline->delayed[timeline->first_delayed];
    timeline->first_delayed = (timeline->first_delayed + 1) & (timeline->delayed_capacity - 1);
    timeline->delayed_count -= 1;
    lpl_shown* shown = &timeline->entities[change.index];
    if (shown->id == 0 || shown->generation != change.generation) {
        return true;
    }
    shown->delayed_fields -= 1;
    return lpl_timeline_set_field(timeline, budget, change.index,
                                  (lpl_field_value){change.field, change.code});
}

static bool make_room_to_delay(lpl_timeline* timeline, lpl_budget* budget) {
    const uint32_t old = timeline->delayed_capacity;
    if (old == LPL_MAX_DELAYED_FIELDS) {
        return lpl_timeline_set_delayed_field(timeline, budget);
    }
    const uint32_t capacity = old != 0 ? 2 * old : 64;
    bool grew = true;
    timeline->delayed = extended(timeline->delayed, old, capacity, sizeof *timeline->delayed, &grew);
    if (grew) {
        /* The part that had wrapped around now follows the rest. */
        memcpy(timeline->delayed + old, timeline->delayed,
               timeline->first_delayed * sizeof *timeline->delayed);
        timeline->delayed_capacity = capacity;
    }
    return grew;
}

bool lpl_timeline_delay_field(lpl_timeline* timeline, lpl_budget* budget, uint32_t index,
                              lpl_field_value value, int64_t tick) {
    if (timeline->delayed_count == timeline->delayed_capacity && !make_room_to_delay(timeline, budget)) {
        return false;
    }
    lpl_shown* shown = &timeline->entities[index];
    const uint32_t last =
        (timeline->first_delayed + timeline->delayed_count++) & (timeline->delayed_capacity - 1);
    timeline->delayed[last] =
        (lpl_delayed_field){tick, value.code, index, shown->generation, (uint16_t)value.field};
    shown->delayed_fields += 1;
    return true;
}
