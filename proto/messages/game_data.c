#include "proto/messages/game_data.h"

#include "proto/bits.h"

#include <string.h>

enum { VALUE_KIND_BITS = 2, PART_OF_TABLE = 0x80 };

/* Seven bits to a byte, the lowest first. */
static size_t put_varint(uint8_t* at, uint64_t value) {
    size_t length = 0;
    for (; value >= 0x80; value >>= 7) {
        at[length++] = (uint8_t)(value | 0x80);
    }
    at[length] = (uint8_t)value;
    return length + 1;
}

/* Null if there are not so many. */
static const uint8_t* take_bytes(lpl_data_reader* reader, size_t count) {
    if (reader->failed || count > reader->left_bytes) {
        reader->failed = true;
        return NULL;
    }
    const uint8_t* bytes = reader->at;
    reader->at += count;
    reader->left_bytes -= count;
    return bytes;
}

static uint8_t take_byte(lpl_data_reader* reader) {
    const uint8_t* byte = take_bytes(reader, 1);
    return byte != NULL ? *byte : 0;
}

/* Fails, and gives 0, if the value is over `most`. */
static uint64_t take_varint(lpl_data_reader* reader, uint64_t most) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        const uint8_t byte = take_byte(reader);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            reader->failed = reader->failed || value > most;
            return reader->failed ? 0 : value;
        }
    }
    reader->failed = true;
    return 0;
}

size_t lpl_value_head_write(uint8_t* at, const lpl_value_head* head) {
    size_t length = put_varint(at, head->handle);
    length += put_varint(at + length, head->field << VALUE_KIND_BITS | head->kind);
    if (head->kind != LPL_VALUE_EMPTY) {
        length += put_varint(at + length, head->kind == LPL_VALUE_WHOLE ? head->id : head->size);
    }
    return length;
}

size_t lpl_value_run_head_write(uint8_t* at, uint32_t gap_bytes, uint32_t size) {
    const size_t length = put_varint(at, gap_bytes);
    return length + put_varint(at + length, size);
}

bool lpl_value_head_read(lpl_data_reader* reader, lpl_value_head* out) {
    memset(out, 0, sizeof *out);
    out->handle = (uint32_t)take_varint(reader, LPL_MAX_HANDLES - 1);
    const uint64_t both = take_varint(reader, (LPL_MAX_FIELDS << VALUE_KIND_BITS) - 1);
    out->field = (uint32_t)(both >> VALUE_KIND_BITS);
    out->kind = (uint32_t)lpl_low_bits(both, VALUE_KIND_BITS);
    if (out->kind == LPL_VALUE_EMPTY) {
        return !reader->failed && reader->left_bytes == 0;
    }
    if (out->kind == LPL_VALUE_WHOLE) {
        out->id = take_varint(reader, UINT64_MAX);
        out->size = reader->left_bytes <= LPL_MAX_VALUE_BYTES ? (uint32_t)reader->left_bytes : 0;
    } else if (out->kind == LPL_VALUE_PATCH) {
        out->size = (uint32_t)take_varint(reader, LPL_MAX_VALUE_BYTES);
    }
    return !reader->failed && out->size != 0;
}

bool lpl_value_run_read(lpl_data_reader* reader, uint32_t value_bytes, lpl_value_run* run) {
    if (reader->left_bytes == 0) {
        return false;
    }
    const uint32_t end = run->offset + run->size;
    run->offset = end + (uint32_t)take_varint(reader, value_bytes - end);
    run->size = (uint32_t)take_varint(reader, value_bytes - run->offset);
    run->bytes = take_bytes(reader, run->size);
    return !reader->failed;
}

size_t lpl_table_head_write(uint8_t* at, uint32_t table, uint8_t flags) {
    const size_t length = put_varint(at, table);
    at[length] = flags;
    return length + 1;
}

size_t lpl_wire_entry_write(uint8_t* at, uint32_t max_bytes, const lpl_wire_entry* entry) {
    size_t length = put_varint(at, entry->key);
    if (entry->erased) {
        return length + put_varint(at + length, 0);
    }
    uint8_t number[8];
    lpl_store_u64(number, lpl_zigzag(entry->value));
    const uint32_t size = max_bytes != 0 ? entry->size : (lpl_bit_length(lpl_zigzag(entry->value)) + 7) / 8;
    length += put_varint(at + length, size + 1);
    if (size != 0) {
        memcpy(at + length, max_bytes != 0 ? entry->bytes : number, size);
    }
    return length + size;
}

bool lpl_table_head_read(lpl_data_reader* reader, uint32_t* table, uint8_t* flags) {
    *table = (uint32_t)take_varint(reader, LPL_MAX_SHARED_TABLES - 1);
    *flags = take_byte(reader);
    return !reader->failed;
}

bool lpl_wire_entry_read(lpl_data_reader* reader, uint32_t max_bytes, lpl_wire_entry* out) {
    if (reader->left_bytes == 0) {
        return false;
    }
    memset(out, 0, sizeof *out);
    out->key = take_varint(reader, UINT64_MAX);
    const uint32_t tag = (uint32_t)take_varint(reader, (max_bytes != 0 ? max_bytes : 8) + 1);
    out->erased = tag == 0;
    const uint32_t size = out->erased ? 0 : tag - 1;
    const uint8_t* bytes = take_bytes(reader, size);
    if (bytes == NULL) {
        return false;
    }
    if (max_bytes != 0) {
        out->bytes = bytes;
        out->size = size;
    } else {
        uint64_t code = 0;
        for (uint32_t byte = 0; byte < size; ++byte) {
            code |= (uint64_t)bytes[byte] << 8 * byte;
        }
        out->value = lpl_unzigzag(code);
    }
    return true;
}

size_t lpl_part_write(uint8_t* at, const lpl_part* part) {
    uint8_t* body = at + LPL_SECTION_HEADER_BYTES;
    body[0] = (uint8_t)(part->lane | (part->type == LPL_SECTION_TABLE ? (unsigned)PART_OF_TABLE : 0U));
    size_t length = 1 + put_varint(body + 1, part->number);
    length += put_varint(body + length, part->message_bytes);
    length += put_varint(body + length, part->first_unit);
    memcpy(body + length, part->bytes, part->size);
    return lpl_section_finish(at, LPL_SECTION_PART, length + part->size);
}

bool lpl_part_read(const lpl_section* section, lpl_part* out) {
    lpl_data_reader reader = {section->body, section->body_bytes, false};
    const uint8_t first = take_byte(&reader);
    out->lane = first & (PART_OF_TABLE - 1U);
    out->type = (first & PART_OF_TABLE) != 0 ? LPL_SECTION_TABLE : LPL_SECTION_VALUE;
    out->number = (uint32_t)take_varint(&reader, UINT32_MAX);
    out->message_bytes = (uint32_t)take_varint(&reader, LPL_DATA_MAX_MESSAGE_BYTES);
    out->first_unit = (uint32_t)take_varint(&reader, LPL_DATA_MAX_UNITS - 1);
    out->size = (uint32_t)reader.left_bytes;
    out->bytes = reader.at;
    const size_t end = (size_t)out->first_unit * LPL_DATA_UNIT_BYTES + reader.left_bytes;
    return !reader.failed && out->lane < LPL_DATA_LANES && out->number != 0 && out->size != 0 &&
           (end == out->message_bytes || (end < out->message_bytes && end % LPL_DATA_UNIT_BYTES == 0));
}
