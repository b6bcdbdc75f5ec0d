#include "proto/snapshot.h"

#include <string.h>

enum { ALL_FIELDS = (1 << LPL_FIELD_COUNT) - 1, KIND_BITS = 2 };

/* Arithmetic on what a peer sent wraps, so that no value is undefined behaviour. */
static int64_t wrapping_add(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static int64_t wrapping_subtract(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a - (uint64_t)b);
}

static void put_signed(lpl_bit_writer* bits, int64_t value) {
    lpl_bits_put_sized(bits, lpl_zigzag(value));
}

static int64_t get_signed(lpl_bit_reader* bits) {
    return lpl_unzigzag(lpl_bits_get_sized(bits));
}

static unsigned axis_bits(const lpl_record* record, int axis) {
    return axis == 1 ? record->vertical_bits : record->horizontal_bits;
}

static lpl_record_context first_context(const lpl_snapshot_header* header) {
    lpl_record_context context = {0};
    for (int axis = 0; axis < 3; ++axis) {
        context.origin[axis] = lpl_grid_from_q16(header->position_q16[axis]);
    }
    return context;
}

static void advance_context(lpl_record_context* context, const lpl_record* record) {
    context->next_handle = record->handle + 1;
    if (record->kind == LPL_RECORD_UPDATE) {
        context->horizontal_bits = record->horizontal_bits;
        context->vertical_bits = record->vertical_bits;
    }
}

static void put_fields(lpl_bit_writer* bits, unsigned fields, const lpl_replica* replica) {
    if (fields & LPL_FIELD_SIZE) {
        const int32_t* size = replica->half_size_q16;
        const bool cube = size[0] == size[1] && size[0] == size[2];
        lpl_bits_put(bits, cube, 1);
        for (int axis = 0; axis < (cube ? 1 : 3); ++axis) {
            lpl_bits_put_sized(bits, (uint32_t)size[axis]);
        }
    }
    if (fields & LPL_FIELD_ROTATION) {
        lpl_bits_put(bits, replica->rotation != 0, 1);
        lpl_bits_put(bits, replica->rotation, replica->rotation != 0 ? 32 : 0);
    }
    if (fields & LPL_FIELD_HEALTH) {
        put_signed(bits, replica->health);
    }
}

static void get_fields(lpl_bit_reader* bits, unsigned fields, lpl_replica* values) {
    if (fields & LPL_FIELD_SIZE) {
        const bool cube = lpl_bits_get(bits, 1) != 0;
        int32_t* size = values->half_size_q16;
        for (int axis = 0; axis < 3; ++axis) {
            size[axis] = cube && axis > 0 ? size[0] : (int32_t)lpl_bits_get_sized(bits);
        }
    }
    if (fields & LPL_FIELD_ROTATION) {
        values->rotation = lpl_bits_get(bits, 1) != 0 ? lpl_bits_get(bits, 32) : 0;
    }
    if (fields & LPL_FIELD_HEALTH) {
        values->health = (int32_t)get_signed(bits);
    }
}

void lpl_snapshot_begin(lpl_snapshot_writer* writer, uint8_t* at, size_t capacity_bytes,
                        const lpl_snapshot_header* header) {
    writer->section = at;
    writer->bits = lpl_bits_writer(at + LPL_SECTION_HEADER_BYTES, capacity_bytes - LPL_SECTION_HEADER_BYTES);
    writer->context = first_context(header);
    lpl_bits_put_sized(&writer->bits, header->tick);
    lpl_bits_put(&writer->bits, header->input_sequence, 32);
    lpl_bits_put(&writer->bits, header->avatar_handle, 16);
    for (int axis = 0; axis < 3; ++axis) {
        put_signed(&writer->bits, header->position_q16[axis]);
    }
    for (int axis = 0; axis < 3; ++axis) {
        put_signed(&writer->bits, header->velocity_q16[axis]);
    }
}

bool lpl_snapshot_put(lpl_snapshot_writer* writer, const lpl_record* record, const lpl_replica* replica) {
    const lpl_record_context* context = &writer->context;
    lpl_bit_writer bits = writer->bits;
    lpl_bits_put_small(&bits, record->handle - context->next_handle);
    const bool move_only = record->kind == LPL_RECORD_UPDATE && record->fields == 0;
    lpl_bits_put(&bits, move_only, 1);
    if (!move_only) {
        lpl_bits_put(&bits, record->kind, KIND_BITS);
    }
    if (record->kind == LPL_RECORD_UPDATE) {
        /* Neighbours tend to move alike, so a width is coded against the one before it. */
        lpl_bits_put_small(&bits, (uint32_t)lpl_zigzag(record->horizontal_bits - context->horizontal_bits));
        lpl_bits_put_small(&bits, (uint32_t)lpl_zigzag(record->vertical_bits - context->vertical_bits));
        for (int axis = 0; axis < 3; ++axis) {
            lpl_bits_put(&bits, (uint64_t)replica->position[axis], axis_bits(record, axis));
        }
        if (!move_only) {
            lpl_bits_put(&bits, record->fields, LPL_FIELD_COUNT);
            put_fields(&bits, record->fields, replica);
        }
    } else if (record->kind == LPL_RECORD_SPAWN) {
        lpl_bits_put(&bits, replica->id, 32);
        lpl_bits_put(&bits, replica->id >> 32, 32);
        for (int axis = 0; axis < 3; ++axis) {
            put_signed(&bits, wrapping_subtract(replica->position[axis], context->origin[axis]));
        }
        put_fields(&bits, ALL_FIELDS, replica);
    }
    if (!lpl_bits_fit(&bits)) {
        return false;
    }
    writer->bits = bits;
    advance_context(&writer->context, record);
    return true;
}

size_t lpl_snapshot_finish(const lpl_snapshot_writer* writer) {
    return lpl_section_finish(writer->section, LPL_SECTION_SNAPSHOT, lpl_bits_finish(&writer->bits));
}

bool lpl_snapshot_open(lpl_snapshot_reader* reader, const lpl_section* section, lpl_snapshot_header* header) {
    reader->bits = lpl_bits_reader(section->body, section->body_bytes);
    header->tick = lpl_bits_get_sized(&reader->bits);
    header->input_sequence = lpl_bits_get(&reader->bits, 32);
    header->avatar_handle = lpl_bits_get(&reader->bits, 16);
    for (int axis = 0; axis < 3; ++axis) {
        header->position_q16[axis] = get_signed(&reader->bits);
    }
    for (int axis = 0; axis < 3; ++axis) {
        header->velocity_q16[axis] = (int32_t)get_signed(&reader->bits);
    }
    reader->context = first_context(header);
    return !reader->bits.failed && header->avatar_handle <= LPL_NO_HANDLE;
}

static uint8_t get_width(lpl_bit_reader* bits, uint8_t previous) {
    const int64_t width = previous + lpl_unzigzag(lpl_bits_get_small(bits));
    if (width < 0 || width > LPL_MAX_MOVE_BITS) {
        bits->failed = true;
        return 0;
    }
    return (uint8_t)width;
}

bool lpl_snapshot_get(lpl_snapshot_reader* reader, lpl_record* record, lpl_replica* values) {
    lpl_bit_reader* bits = &reader->bits;
    const lpl_record_context* context = &reader->context;
    /* Every record has a bit set, so none looks like padding. */
    if (bits->failed || lpl_bits_at_end(bits)) {
        return false;
    }
    const uint64_t handle = (uint64_t)context->next_handle + lpl_bits_get_small(bits);
    const bool move_only = lpl_bits_get(bits, 1) != 0;
    *record = (lpl_record){.handle = (uint32_t)handle,
                           .kind = move_only ? LPL_RECORD_UPDATE : (uint8_t)lpl_bits_get(bits, KIND_BITS)};
    if (record->kind == LPL_RECORD_UPDATE) {
        record->horizontal_bits = get_width(bits, context->horizontal_bits);
        record->vertical_bits = get_width(bits, context->vertical_bits);
        for (int axis = 0; axis < 3; ++axis) {
            values->position[axis] = lpl_bits_get(bits, axis_bits(record, axis));
        }
        if (!move_only) {
            record->fields = (uint8_t)lpl_bits_get(bits, LPL_FIELD_COUNT);
            get_fields(bits, record->fields, values);
        }
    } else if (record->kind == LPL_RECORD_SPAWN) {
        values->id = lpl_bits_get(bits, 32);
        values->id |= (uint64_t)lpl_bits_get(bits, 32) << 32;
        for (int axis = 0; axis < 3; ++axis) {
            values->position[axis] = wrapping_add(context->origin[axis], get_signed(bits));
        }
        get_fields(bits, ALL_FIELDS, values);
    }
    if (handle >= LPL_MAX_HANDLES || record->kind > LPL_RECORD_UPDATE) {
        bits->failed = true;
    }
    advance_context(&reader->context, record);
    return !bits->failed;
}

/* The value nearest to `held` that ends in the low `count` bits of `low`. */
static int64_t nearest_with_low_bits(int64_t held, int64_t low, unsigned count) {
    if (count == 0) {
        return held;
    }
    const uint64_t half = UINT64_C(1) << (count - 1);
    const uint64_t biased = ((uint64_t)low - (uint64_t)held + half) & (2 * half - 1);
    return wrapping_add(held, (int64_t)biased - (int64_t)half);
}

void lpl_replica_apply(lpl_replica* replica, const lpl_record* record, const lpl_replica* values) {
    if (record->kind == LPL_RECORD_SPAWN) {
        *replica = *values;
        return;
    }
    for (int axis = 0; axis < 3; ++axis) {
        replica->position[axis] =
            nearest_with_low_bits(replica->position[axis], values->position[axis], axis_bits(record, axis));
    }
    if (record->fields & LPL_FIELD_SIZE) {
        memcpy(replica->half_size_q16, values->half_size_q16, sizeof replica->half_size_q16);
    }
    if (record->fields & LPL_FIELD_ROTATION) {
        replica->rotation = values->rotation;
    }
    if (record->fields & LPL_FIELD_HEALTH) {
        replica->health = values->health;
    }
}
