#include "values.h"

#include <assert.h>
#include <string.h>

enum { CHANGED_BYTES = LPL_FIELD_WORDS * sizeof(uint64_t) };

static uint64_t field_bit(uint32_t field) {
    return UINT64_C(1) << field % 64;
}

void lpl_values_clear(lpl_values* values, uint32_t handle) {
    if (handle < values->capacity) {
        /* It stays in the queue, where it is passed over. */
        lpl_entity_values* entity = &values->by_handle[handle];
        lpl_budget_free(&values->budget, entity->list, entity->capacity * sizeof *entity->list);
        lpl_budget_free(&values->budget, entity->changed, CHANGED_BYTES);
        entity->list = NULL;
        entity->changed = NULL;
        entity->count = entity->capacity = 0;
    }
}

void lpl_values_free(lpl_values* values) {
    for (uint32_t handle = 0; handle < values->capacity; ++handle) {
        lpl_values_clear(values, handle);
    }
    lpl_budget_free(&values->budget, values->by_handle, values->capacity * sizeof *values->by_handle);
    /* Whatever else draws on the budget has been freed first. */
    assert(values->budget.used_bytes == 0);
    memset(values, 0, sizeof *values);
}

/* Null if there is no memory. */
static lpl_entity_values* reserve_entity(lpl_values* values, uint32_t handle) {
    lpl_entity_values* all =
        lpl_budget_reserve(&values->budget, values->by_handle, &values->capacity, handle + 1, sizeof *all);
    if (all == NULL) {
        return NULL;
    }
    values->by_handle = all;
    return &all[handle];
}

/* How many in the list are below the field. */
static uint32_t rank_of_field(const lpl_field_value* list, uint32_t count, uint32_t field) {
    uint32_t low = 0;
    while (low < count) {
        const uint32_t middle = (low + count) / 2;
        if (list[middle].field < field) {
            low = middle + 1;
        } else {
            count = middle;
        }
    }
    return low;
}

uint64_t lpl_values_code(const lpl_values* values, uint32_t handle, uint32_t field) {
    if (handle >= values->capacity) {
        return 0;
    }
    const lpl_entity_values* entity = &values->by_handle[handle];
    const uint32_t rank = rank_of_field(entity->list, entity->count, field);
    return rank < entity->count && entity->list[rank].field == field ? entity->list[rank].code : 0;
}

/* The code differs from the one that is held. False if there is no memory. */
static bool change_code(lpl_values* values, uint32_t handle, lpl_field_value value) {
    lpl_entity_values* entity = reserve_entity(values, handle);
    if (entity == NULL) {
        return false;
    }
    const uint32_t rank = rank_of_field(entity->list, entity->count, value.field);
    lpl_field_value* list = entity->list;
    if (value.code == 0) {
        assert(rank < entity->count);
        entity->count -= 1;
        memmove(list + rank, list + rank + 1, (entity->count - rank) * sizeof *list);
        return true;
    }
    if (rank == entity->count || list[rank].field != value.field) {
        list = lpl_budget_reserve(&values->budget, list, &entity->capacity, entity->count + 1, sizeof *list);
        if (list == NULL) {
            return false;
        }
        memmove(list + rank + 1, list + rank, (entity->count - rank) * sizeof *list);
        entity->list = list;
        entity->count += 1;
    }
    list[rank] = value;
    return true;
}

/* False if there is no memory for an event. */
static bool zero_unlisted(lpl_values* values, uint32_t handle, const lpl_field_value* list, uint32_t count,
                          uint32_t first_field, uint32_t end_field, bool is_new) {
    lpl_entity_values* entity = &values->by_handle[handle];
    bool has_memory = true;
    uint32_t kept = 0;
    for (uint32_t index = 0; index < entity->count; ++index) {
        const uint32_t field = entity->list[index].field;
        const uint32_t rank = rank_of_field(list, count, field);
        if (field < first_field || field >= end_field || (rank < count && list[rank].field == field)) {
            entity->list[kept++] = entity->list[index];
        } else if (!is_new && !lpl_values_note_change(values, handle, field)) {
            has_memory = false;
        }
    }
    entity->count = kept;
    return has_memory;
}

lpl_reason lpl_values_apply(lpl_values* values, uint32_t handle, const lpl_field_value* list, uint32_t count,
                            bool replace, uint32_t first_field, uint32_t end_field, bool is_new) {
    if (replace && handle < values->capacity &&
        !zero_unlisted(values, handle, list, count, first_field, end_field, is_new)) {
        return LPL_REASON_OUT_OF_MEMORY;
    }
    for (uint32_t index = 0; index < count; ++index) {
        const lpl_field_value value = list[index];
        if (value.field >= LPL_BUILT_IN_FIELDS) {
            if (lpl_values_code(values, handle, value.field) == value.code) {
                continue;
            }
            if (!change_code(values, handle, value)) {
                return LPL_REASON_OUT_OF_MEMORY;
            }
        }
        if (!is_new && !lpl_values_note_change(values, handle, value.field)) {
            return LPL_REASON_OUT_OF_MEMORY;
        }
    }
    return LPL_REASON_NONE;
}

void lpl_values_watch(lpl_values* values, uint32_t field, bool watched) {
    assert(field < LPL_MAX_FIELDS);
    uint64_t* word = &values->watched[field / 64];
    *word = watched ? *word | field_bit(field) : *word & ~field_bit(field);
}

bool lpl_values_note_change(lpl_values* values, uint32_t handle, uint32_t field) {
    assert(handle < LPL_MAX_HANDLES && field < LPL_MAX_FIELDS);
    if ((values->watched[field / 64] & field_bit(field)) == 0) {
        return true;
    }
    lpl_entity_values* entity = reserve_entity(values, handle);
    if (entity == NULL) {
        return false;
    }
    if (entity->changed == NULL) {
        entity->changed = lpl_budget_resize(&values->budget, NULL, 0, CHANGED_BYTES);
        if (entity->changed == NULL) {
            return false;
        }
        memset(entity->changed, 0, CHANGED_BYTES);
    }
    entity->changed[field / 64] |= field_bit(field);
    if (!entity->queued) {
        entity->queued = true;
        entity->next_queued = 0;
        if (values->first_queued == 0) {
            values->first_queued = handle + 1;
        } else {
            values->by_handle[values->last_queued - 1].next_queued = handle + 1;
        }
        values->last_queued = handle + 1;
    }
    return true;
}

bool lpl_values_next_change(lpl_values* values, uint32_t* handle, uint32_t* field) {
    while (values->first_queued != 0) {
        lpl_entity_values* entity = &values->by_handle[values->first_queued - 1];
        for (uint32_t word = 0; entity->changed != NULL && word < LPL_FIELD_WORDS; ++word) {
            const uint64_t bits = entity->changed[word] & values->watched[word];
            entity->changed[word] = bits & (bits - 1);
            if (bits != 0) {
                *handle = values->first_queued - 1;
                *field = 64 * word + lpl_lowest_bit(bits);
                return true;
            }
        }
        entity->queued = false;
        values->first_queued = entity->next_queued;
    }
    return false;
}
