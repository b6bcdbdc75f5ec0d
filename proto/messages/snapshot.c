#include "proto/messages/snapshot.h"

#include <assert.h>
#include <string.h>

enum { KIND_BITS = 2, HANDLE_BITS = 15 };

_Static_assert(LPL_MAX_HANDLES == 1 << HANDLE_BITS, "every handle that can be read must be valid");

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
    writer->tally = NULL;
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

/* The code for a change of width, with its length in the upper half. Working one out takes an instruction
 * that is slow on AMD's processors, and which of the few common ones it is cannot be foreseen. */
#define ZIGZAG(change) ((change) < 0 ? -2 * (change) - 1 : 2 * (change))
#define ZEROS(value)                                                                                         \
    ((value) >= 31 ? 5 : (value) >= 15 ? 4 : (value) >= 7 ? 3 : (value) >= 3 ? 2 : (value) >= 1)
#define SMALL(value)                                                                                         \
    ((((value) + 1 - (1 << ZEROS(value))) << 1 | 1) << ZEROS(value) | (2 * ZEROS(value) + 1) << 16)
#define CODE(change) SMALL(ZIGZAG(change))
#define SIX_CODES(first)                                                                                     \
    CODE(first), CODE((first) + 1), CODE((first) + 2), CODE((first) + 3), CODE((first) + 4), CODE((first) + 5)
static const uint32_t width_codes[] = {SIX_CODES(-18), SIX_CODES(-12), SIX_CODES(-6), SIX_CODES(0),
                                       SIX_CODES(6),   SIX_CODES(12),  CODE(18)};
_Static_assert(sizeof width_codes / sizeof width_codes[0] == 2 * LPL_MAX_MOVE_BITS + 1,
               "one for each change");

static inline lpl_code widths_code(const lpl_move* move, unsigned last_horizontal_bits,
                                   unsigned last_vertical_bits) {
    assert(move->horizontal_bits <= LPL_MAX_MOVE_BITS && move->vertical_bits <= LPL_MAX_MOVE_BITS);
    const uint32_t horizontal = width_codes[LPL_MAX_MOVE_BITS + move->horizontal_bits - last_horizontal_bits];
    const uint32_t vertical = width_codes[LPL_MAX_MOVE_BITS + move->vertical_bits - last_vertical_bits];
    return lpl_code_join((lpl_code){horizontal & 0xffff, horizontal >> 16},
                         (lpl_code){vertical & 0xffff, vertical >> 16});
}

static inline lpl_code coordinates_code(const lpl_move* move) {
    const lpl_code x = {lpl_low_bits(move->position[0], move->horizontal_bits), move->horizontal_bits};
    const lpl_code y = {lpl_low_bits(move->position[1], move->vertical_bits), move->vertical_bits};
    const lpl_code z = {move->position[2], move->horizontal_bits};
    return lpl_code_join(lpl_code_join(x, y), z);
}

static LPL_ALWAYS_INLINE size_t put_moves(lpl_snapshot_writer* writer, const lpl_move* moves, size_t count) {
    /* Copies, which the compiler can keep in registers. */
    lpl_bit_writer bits = writer->bits;
    uint32_t next_handle = writer->context.next_handle;
    unsigned horizontal_bits = writer->context.horizontal_bits;
    unsigned vertical_bits = writer->context.vertical_bits;
    size_t done = 0;
    for (; done < count; ++done) {
        const lpl_move move = moves[done];
        assert(move.handle >= next_handle);
        const lpl_code gap =
            move.handle == next_handle ? (lpl_code){1, 1} : lpl_small_code(move.handle - next_handle);
        const lpl_code start = lpl_code_join(lpl_code_join(gap, (lpl_code){1, 1}),
                                             widths_code(&move, horizontal_bits, vertical_bits));
        const lpl_code coordinates = coordinates_code(&move);
        if (8 * bits.flushed_bytes + bits.pending_bits + start.count + coordinates.count >
            8 * bits.capacity_bytes) {
            break;
        }
        lpl_bits_put(&bits, start.value, start.count);
        lpl_bits_put(&bits, coordinates.value, coordinates.count);
        next_handle = move.handle + 1U;
        horizontal_bits = move.horizontal_bits;
        vertical_bits = move.vertical_bits;
    }
    writer->bits = bits;
    writer->context.next_handle = next_handle;
    writer->context.horizontal_bits = horizontal_bits;
    writer->context.vertical_bits = vertical_bits;
    return done;
}

#if defined(__x86_64__) && defined(__linux__)
/* Nearly all of the work is shifts by a variable, which take a third of the instructions with BMI2. */
__attribute__((target("bmi2"))) static size_t put_moves_with_bmi2(lpl_snapshot_writer* writer,
                                                                  const lpl_move* moves, size_t count) {
    return put_moves(writer, moves, count);
}
#endif

static size_t put_moves_fastest(lpl_snapshot_writer* writer, const lpl_move* moves, size_t count) {
#if defined(__x86_64__) && defined(__linux__)
    if (__builtin_cpu_supports("bmi2")) {
        return put_moves_with_bmi2(writer, moves, count);
    }
#endif
    return put_moves(writer, moves, count);
}

static uint64_t bits_so_far(const lpl_bit_writer* bits) {
    return 8 * (uint64_t)bits->flushed_bytes + bits->pending_bits;
}

size_t lpl_snapshot_put_moves(lpl_snapshot_writer* writer, const lpl_move* moves, size_t count) {
    const uint64_t bits_before = bits_so_far(&writer->bits);
    const size_t put = put_moves_fastest(writer, moves, count);
    if (writer->tally != NULL) {
        writer->tally->all_bits += bits_so_far(&writer->bits) - bits_before;
    }
    return put;
}

static void put_fields(lpl_bit_writer* bits, uint64_t fields, const uint64_t* values) {
    for (unsigned next = 0; fields != 0; fields &= fields - 1) {
        const unsigned field = lpl_lowest_bit(fields);
        lpl_bits_put_small(bits, field - next + 1);
        lpl_bits_put_sized(bits, values[field]);
        next = field + 1;
    }
    lpl_bits_put_small(bits, 0);
}

static uint64_t differing_fields(const lpl_record_context* context, const lpl_record* spawn) {
    uint64_t differing = 0;
    for (uint32_t field = 0; field < context->field_count; ++field) {
        differing |= (uint64_t)(spawn->values[field] != context->values[field]) << field;
    }
    return differing;
}

/* As put_fields() writes them. */
static void tally_fields(lpl_record_tally* tally, uint64_t fields, const uint64_t* values) {
    for (unsigned next = 0; fields != 0; fields &= fields - 1) {
        const unsigned field = lpl_lowest_bit(fields);
        tally->field_bits[field] +=
            lpl_small_code(field - next + 1).count + 6 + lpl_bit_length(values[field] | 1);
        next = field + 1;
    }
}

static void put_record(lpl_bit_writer* bits, const lpl_record_context* context, const lpl_record* record) {
    assert(record->handle >= context->next_handle);
    lpl_bits_put_small(bits, record->handle - context->next_handle);
    lpl_bits_put(bits, (unsigned)record->kind << 1, 1 + KIND_BITS);
    lpl_bits_put(bits, record->at_rest, record->kind != LPL_RECORD_REMOVE ? 1 : 0);
    if (record->kind == LPL_RECORD_UPDATE) {
        const lpl_move move = {
            0,
            record->horizontal_bits,
            record->vertical_bits,
            {(uint32_t)record->position[0], (uint32_t)record->position[1], (uint32_t)record->position[2]}};
        const lpl_code widths = widths_code(&move, context->horizontal_bits, context->vertical_bits);
        const lpl_code coordinates = coordinates_code(&move);
        lpl_bits_put(bits, widths.value, widths.count);
        lpl_bits_put(bits, coordinates.value, coordinates.count);
        put_fields(bits, record->fields, record->values);
    } else if (record->kind == LPL_RECORD_SPAWN) {
        lpl_bits_put_sized(bits, record->id);
        for (int axis = 0; axis < 3; ++axis) {
            lpl_bits_put_signed(bits, lpl_wrapping_subtract(record->position[axis], context->position[axis]));
        }
        put_fields(bits, differing_fields(context, record), record->values);
    }
}

bool lpl_snapshot_put(lpl_snapshot_writer* writer, const lpl_record* record) {
    lpl_bit_writer bits = writer->bits;
    put_record(&bits, &writer->context, record);
    if (!lpl_bits_fit(&bits)) {
        return false;
    }
    if (writer->tally != NULL) {
        writer->tally->all_bits += bits_so_far(&bits) - bits_so_far(&writer->bits);
        tally_fields(writer->tally,
                     record->kind == LPL_RECORD_SPAWN    ? differing_fields(&writer->context, record)
                     : record->kind == LPL_RECORD_UPDATE ? record->fields
                                                         : 0,
                     record->values);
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

/* Takes a change of width from the front of a word, and adds the bits that it had to `used`. A width over
 * LPL_MAX_MOVE_BITS is malformed. */
static LPL_ALWAYS_INLINE unsigned take_width(uint64_t* word, unsigned* used, unsigned previous) {
    const unsigned zeros = lpl_lowest_bit(*word | 1U << 8);
    const uint64_t code = (UINT64_C(1) << zeros | lpl_low_bits(*word >> (zeros + 1), zeros)) - 1;
    *word >>= 2 * zeros + 1;
    *used += 2 * zeros + 1;
    return previous + (unsigned)lpl_unzigzag(code);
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

/* `word` is what lpl_bits_peek() gave `used` bits before the move. */
static LPL_ALWAYS_INLINE void get_move(lpl_bit_reader* bits, uint64_t word, unsigned used,
                                       lpl_record_context* context, lpl_record* record) {
    word >>= used;
    unsigned horizontal = take_width(&word, &used, context->horizontal_bits);
    unsigned vertical = take_width(&word, &used, context->vertical_bits);
    if (horizontal > LPL_MAX_MOVE_BITS || vertical > LPL_MAX_MOVE_BITS) {
        bits->failed = true;
        horizontal = vertical = 0;
    }
    bits->position += used;
    word = lpl_bits_peek(bits);
    lpl_bits_skip(bits, 2 * horizontal + vertical);
    context->horizontal_bits = horizontal;
    context->vertical_bits = vertical;
    record->kind = LPL_RECORD_UPDATE;
    record->horizontal_bits = (uint8_t)horizontal;
    record->vertical_bits = (uint8_t)vertical;
    record->position[0] = (int64_t)lpl_low_bits(word, horizontal);
    record->position[1] = (int64_t)lpl_low_bits(word >> horizontal, vertical);
    record->position[2] = (int64_t)lpl_low_bits(word >> (horizontal + vertical), horizontal);
}

static bool get_any_record(lpl_snapshot_reader* reader, lpl_record* record) {
    lpl_bit_reader* bits = &reader->bits;
    lpl_record_context* context = &reader->context;
    if (lpl_bits_at_end(bits)) {
        return false;
    }
    record->handle += lpl_bits_get_small(bits);
    const bool move_only = lpl_bits_get(bits, 1) != 0;
    record->kind = move_only ? LPL_RECORD_UPDATE : (uint8_t)lpl_bits_get(bits, KIND_BITS);
    record->at_rest = !move_only && record->kind != LPL_RECORD_REMOVE && lpl_bits_get(bits, 1) != 0;
    if (record->kind == LPL_RECORD_UPDATE) {
        get_move(bits, lpl_bits_peek(bits), 0, context, record);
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
    bits->failed |= record->kind > LPL_RECORD_UPDATE || record->handle >= LPL_MAX_HANDLES;
    advance_context(context, record);
    return !bits->failed;
}

bool lpl_snapshot_get(lpl_snapshot_reader* reader, lpl_record* record) {
    if (reader->bits.failed) {
        return false;
    }
    /* A copy, which the compiler can keep in registers. */
    lpl_bit_reader bits = {reader->bits.bytes, reader->bits.byte_count, reader->bits.position, false};
    const uint64_t word = lpl_bits_peek(&bits);
    const uint32_t handle = record->handle = reader->context.next_handle;
    record->fields = 0;
    record->at_rest = false;
    /* Nearly every record is a move of the next handle. */
    if ((word & 3) != 3 || handle >= LPL_MAX_HANDLES) {
        return get_any_record(reader, record);
    }
    get_move(&bits, word, 2, &reader->context, record);
    reader->context.next_handle = handle + 1;
    reader->bits.position = bits.position;
    reader->bits.failed = bits.failed;
    return !bits.failed;
}
