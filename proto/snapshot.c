#include "proto/snapshot.h"

#include <string.h>

enum { KIND_BITS = 2, HANDLE_BITS = 15 };

_Static_assert(LPL_MAX_HANDLES == 1 << HANDLE_BITS, "every handle that can be read must be valid");

static unsigned lowest_bit(uint64_t bits) {
    return lpl_bit_length(bits & (0 - bits)) - 1;
}

static void start_context(lpl_record_context* context, const lpl_snapshot_header* header,
                          uint32_t field_count) {
    context->field_count = field_count;
    context->next_handle = 0;
    context->horizontal_bits = context->vertical_bits = 0;
    for (int axis = 0; axis < 3; ++axis) {
        context->position[axis] =
            header->state_count != 0 ? lpl_grid_from_q16(header->states[0].position_q16[axis]) : 0;
    }
    memset(context->values, 0, field_count * sizeof context->values[0]);
}

static inline void advance_context(lpl_record_context* context, const lpl_record* record) {
    context->next_handle = record->handle + 1;
    if (record->kind == LPL_RECORD_UPDATE) {
        context->horizontal_bits = record->horizontal_bits;
        context->vertical_bits = record->vertical_bits;
    } else if (record->kind == LPL_RECORD_SPAWN) {
        memcpy(context->position, record->position, sizeof context->position);
        memmove(context->values, record->values, context->field_count * sizeof context->values[0]);
    }
}

void lpl_snapshot_begin(lpl_snapshot_writer* writer, uint8_t* at, size_t capacity_bytes,
                        const lpl_snapshot_header* header, uint32_t field_count) {
    writer->section = at;
    writer->bits = lpl_bits_writer(at + LPL_SECTION_HEADER_BYTES, capacity_bytes - LPL_SECTION_HEADER_BYTES);
    start_context(&writer->context, header, field_count);
    lpl_bit_writer* bits = &writer->bits;
    lpl_bits_put_sized(bits, header->tick);
    lpl_bits_put(bits, header->has_avatar, 1);
    lpl_bits_put_small(bits, header->state_count);
    for (uint32_t i = 0; i < header->state_count; ++i) {
        const lpl_exact_state* state = &header->states[i];
        lpl_bits_put(bits, state->handle, HANDLE_BITS);
        lpl_bits_put(bits, state->on_body, 1);
        for (int axis = 0; axis < 3; ++axis) {
            lpl_bits_put_signed(bits, state->position_q16[axis]);
            lpl_bits_put_signed(bits, state->velocity_q16[axis]);
        }
    }
}

bool lpl_snapshot_limit(lpl_snapshot_writer* writer, size_t body_bytes) {
    lpl_bit_writer limited = writer->bits;
    limited.capacity_bytes = body_bytes < limited.capacity_bytes ? body_bytes : limited.capacity_bytes;
    const bool fits = lpl_bits_fit(&limited);
    writer->bits = fits ? limited : writer->bits;
    return fits;
}

static inline void put_move(lpl_bit_writer* bits, const lpl_record_context* context,
                            const lpl_record* record) {
    lpl_bits_put_small(bits, (uint32_t)lpl_zigzag(record->horizontal_bits - context->horizontal_bits));
    lpl_bits_put_small(bits, (uint32_t)lpl_zigzag(record->vertical_bits - context->vertical_bits));
    lpl_bits_put(bits, (uint64_t)record->position[0], record->horizontal_bits);
    lpl_bits_put(bits, (uint64_t)record->position[1], record->vertical_bits);
    lpl_bits_put(bits, (uint64_t)record->position[2], record->horizontal_bits);
}

static void put_fields(lpl_bit_writer* bits, uint64_t fields, const uint64_t* values) {
    for (unsigned next = 0; fields != 0; fields &= fields - 1) {
        const unsigned field = lowest_bit(fields);
        lpl_bits_put_small(bits, field - next + 1);
        lpl_bits_put_sized(bits, values[field]);
        next = field + 1;
    }
    lpl_bits_put_small(bits, 0);
}

static void put_rare_record(lpl_bit_writer* bits, const lpl_record_context* context,
                            const lpl_record* record) {
    lpl_bits_put(bits, (unsigned)record->kind << 1, 1 + KIND_BITS);
    if (record->kind == LPL_RECORD_UPDATE) {
        put_move(bits, context, record);
        put_fields(bits, record->fields, record->values);
    } else if (record->kind == LPL_RECORD_SPAWN) {
        lpl_bits_put_sized(bits, record->id);
        for (int axis = 0; axis < 3; ++axis) {
            lpl_bits_put_signed(bits, lpl_wrapping_subtract(record->position[axis], context->position[axis]));
        }
        uint64_t differing = 0;
        for (uint32_t field = 0; field < context->field_count; ++field) {
            differing |= (uint64_t)(record->values[field] != context->values[field]) << field;
        }
        put_fields(bits, differing, record->values);
    }
}

bool lpl_snapshot_put(lpl_snapshot_writer* writer, const lpl_record* record) {
    /* A copy, which the compiler can keep in registers, and which is dropped if the record does not fit. */
    lpl_bit_writer bits = writer->bits;
    lpl_bits_put_small(&bits, record->handle - writer->context.next_handle);
    if (record->kind == LPL_RECORD_UPDATE && record->fields == 0) {
        lpl_bits_put(&bits, 1, 1);
        put_move(&bits, &writer->context, record);
    } else {
        lpl_bit_writer in_memory = bits;
        put_rare_record(&in_memory, &writer->context, record);
        bits = in_memory;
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

bool lpl_snapshot_open(lpl_snapshot_reader* reader, const lpl_section* section, uint32_t field_count,
                       lpl_snapshot_header* header) {
    reader->bits = lpl_bits_reader(section->body, section->body_bytes);
    lpl_bit_reader* bits = &reader->bits;
    header->tick = lpl_bits_get_sized(bits);
    header->has_avatar = lpl_bits_get(bits, 1) != 0;
    header->state_count = lpl_bits_get_small(bits);
    if (header->tick >= LPL_TICK_LIMIT || header->state_count > LPL_MAX_EXACT_STATES ||
        (header->has_avatar && header->state_count == 0)) {
        return false;
    }
    for (uint32_t i = 0; i < header->state_count; ++i) {
        lpl_exact_state* state = &header->states[i];
        state->handle = (uint16_t)lpl_bits_get(bits, HANDLE_BITS);
        state->on_body = lpl_bits_get(bits, 1) != 0;
        for (int axis = 0; axis < 3; ++axis) {
            state->position_q16[axis] = lpl_bits_get_signed(bits);
            state->velocity_q16[axis] = (int32_t)lpl_bits_get_signed(bits);
        }
    }
    start_context(&reader->context, header, field_count);
    return !bits->failed;
}

static inline uint8_t get_width(lpl_bit_reader* bits, uint8_t previous) {
    const int64_t width = previous + lpl_unzigzag(lpl_bits_get_small(bits));
    if (width < 0 || width > LPL_MAX_MOVE_BITS) {
        bits->failed = true;
        return 0;
    }
    return (uint8_t)width;
}

/* Returns a bit for each field that it set. */
static uint64_t get_fields(lpl_bit_reader* bits, uint32_t field_count, uint64_t* values) {
    uint64_t fields = 0;
    uint64_t next = 0;
    for (uint32_t gap = lpl_bits_get_small(bits); gap != 0; gap = lpl_bits_get_small(bits)) {
        next += gap;
        if (next > field_count) {
            bits->failed = true;
            break;
        }
        values[next - 1] = lpl_bits_get_sized(bits);
        fields |= UINT64_C(1) << (next - 1);
    }
    return fields;
}

bool lpl_snapshot_get(lpl_snapshot_reader* reader, lpl_record* record) {
    lpl_bit_reader* bits = &reader->bits;
    lpl_record_context* context = &reader->context;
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
        record->position[0] = lpl_bits_get(bits, record->horizontal_bits);
        record->position[1] = lpl_bits_get(bits, record->vertical_bits);
        record->position[2] = lpl_bits_get(bits, record->horizontal_bits);
        record->fields = move_only ? 0 : get_fields(bits, context->field_count, reader->updated_values);
        record->values = reader->updated_values;
    } else if (record->kind == LPL_RECORD_SPAWN) {
        record->id = lpl_bits_get_sized(bits);
        for (int axis = 0; axis < 3; ++axis) {
            record->position[axis] = lpl_wrapping_add(context->position[axis], lpl_bits_get_signed(bits));
        }
        (void)get_fields(bits, context->field_count, context->values);
        record->fields = (UINT64_C(1) << context->field_count) - 1;
        record->values = context->values;
        bits->failed |= record->id == 0;
    }
    bits->failed |= handle >= LPL_MAX_HANDLES || record->kind > LPL_RECORD_UPDATE;
    advance_context(context, record);
    return !bits->failed;
}

/* The value nearest to `held` that ends in the low `count` bits of `low`. */
static int64_t nearest_with_low_bits(int64_t held, int64_t low, unsigned count) {
    if (count == 0) {
        return held;
    }
    const uint64_t half = UINT64_C(1) << (count - 1);
    const uint64_t biased = ((uint64_t)low - (uint64_t)held + half) & (2 * half - 1);
    return lpl_wrapping_add(held, (int64_t)biased - (int64_t)half);
}

void lpl_record_apply(const lpl_record* record, int64_t position[3], uint64_t* values) {
    for (int axis = 0; axis < 3; ++axis) {
        position[axis] =
            record->kind == LPL_RECORD_SPAWN
                ? record->position[axis]
                : nearest_with_low_bits(position[axis], record->position[axis],
                                        axis == 1 ? record->vertical_bits : record->horizontal_bits);
    }
    for (uint64_t fields = record->fields; fields != 0; fields &= fields - 1) {
        values[lowest_bit(fields)] = record->values[lowest_bit(fields)];
    }
}
