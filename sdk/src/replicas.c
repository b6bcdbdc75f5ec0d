#include "replicas.h"

#include "proto/packed_rotation.h"

#include <stdlib.h>
#include <string.h>

void lpl_replicas_clear(lpl_replicas* replicas) {
    free(replicas->slots);
    free(replicas->list);
    memset(replicas, 0, sizeof *replicas);
}

/* The reader has checked the handle against LPL_MAX_HANDLES, which bounds this. */
static bool reserve(lpl_replicas* replicas, uint32_t handle) {
    if (handle < replicas->capacity) {
        return true;
    }
    const uint32_t capacity = UINT32_C(1) << lpl_bit_length(handle | 63);
    lpl_replica_slot* slots = realloc(replicas->slots, capacity * sizeof *slots);
    if (slots == NULL) {
        return false;
    }
    replicas->slots = slots;
    uint32_t* list = realloc(replicas->list, capacity * sizeof *list);
    if (list == NULL) {
        return false;
    }
    replicas->list = list;
    memset(slots + replicas->capacity, 0, (capacity - replicas->capacity) * sizeof *slots);
    replicas->capacity = capacity;
    return true;
}

static void set_present(lpl_replicas* replicas, uint32_t handle, bool present) {
    lpl_replica_slot* slot = &replicas->slots[handle];
    if (present && !slot->present) {
        slot->list_index = replicas->count;
        replicas->list[replicas->count++] = handle;
    } else if (!present && slot->present) {
        const uint32_t last = replicas->list[--replicas->count];
        replicas->list[slot->list_index] = last;
        replicas->slots[last].list_index = slot->list_index;
    }
    slot->present = present;
}

lpl_reason lpl_replicas_apply(lpl_replicas* replicas, const lpl_section* section, uint64_t sequence,
                              lpl_stats* stats) {
    lpl_snapshot_reader reader;
    lpl_snapshot_header header;
    if (!lpl_snapshot_open(&reader, section, &header)) {
        return LPL_REASON_PROTOCOL_ERROR;
    }
    if (sequence > replicas->header_sequence) {
        stats->snapshots += replicas->header_sequence == 0 || header.tick != replicas->header.tick;
        stats->server_tick = header.tick;
        replicas->header = header;
        replicas->header_sequence = sequence;
    }
    lpl_record record;
    lpl_replica values;
    while (lpl_snapshot_get(&reader, &record, &values)) {
        if (!reserve(replicas, record.handle)) {
            return LPL_REASON_OUT_OF_MEMORY;
        }
        stats->entity_updates += record.kind != LPL_RECORD_REMOVE;
        lpl_replica_slot* slot = &replicas->slots[record.handle];
        if (sequence <= slot->sequence) {
            continue;
        }
        /* The server sends an update only once we have acknowledged the spawn. */
        if (record.kind == LPL_RECORD_UPDATE && !slot->present) {
            return LPL_REASON_PROTOCOL_ERROR;
        }
        slot->sequence = sequence;
        set_present(replicas, record.handle, record.kind != LPL_RECORD_REMOVE);
        if (slot->present) {
            lpl_replica_apply(&slot->replica, &record, &values);
        }
    }
    return reader.bits.failed ? LPL_REASON_PROTOCOL_ERROR : LPL_REASON_NONE;
}

bool lpl_replicas_describe(const lpl_replicas* replicas, uint32_t handle, lpl_entity* out) {
    if (handle >= replicas->capacity || !replicas->slots[handle].present) {
        return false;
    }
    const double q16 = 1.0 / 65536;
    const lpl_replica* replica = &replicas->slots[handle].replica;
    out->id = replica->id;
    out->health = replica->health;
    out->is_own_avatar = handle == replicas->header.avatar_handle;
    for (int axis = 0; axis < 3; ++axis) {
        out->position_q16[axis] = out->is_own_avatar ? replicas->header.position_q16[axis]
                                                     : lpl_grid_to_q16(replica->position[axis]);
        out->position[axis] = (double)out->position_q16[axis] * q16;
        out->half_size[axis] = (float)(replica->half_size_q16[axis] * q16);
    }
    int32_t rotation[4];
    lpl_rotation_unpack(replica->rotation, rotation);
    for (int i = 0; i < 4; ++i) {
        out->rotation[i] = (float)(rotation[i] * q16);
    }
    return true;
}
