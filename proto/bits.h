/* Bit streams, least significant bit first. Neither side can leave its buffer: running out is remembered,
 * and the caller checks once at the end. */
#ifndef LPL_PROTO_BITS_H
#define LPL_PROTO_BITS_H

#include "proto/bytes.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The number of bits up to and including the highest one that is set. */
static inline unsigned lpl_bit_length(uint64_t value) {
#ifdef __GNUC__
    return value == 0 ? 0 : 64 - (unsigned)__builtin_clzll(value);
#else
    unsigned length = 0;
    for (; value != 0; value >>= 1) {
        ++length;
    }
    return length;
#endif
}

/* 0, -1, 1, -2 ... become 0, 1, 2, 3 ... */
static inline uint64_t lpl_zigzag(int64_t value) {
    return (uint64_t)value << 1 ^ (value < 0 ? UINT64_MAX : 0);
}

static inline int64_t lpl_unzigzag(uint64_t code) {
    return (int64_t)(code >> 1 ^ (0 - (code & 1)));
}

/* Arithmetic on what a peer sent wraps, so that no value is undefined behaviour. */
static inline int64_t lpl_wrapping_add(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static inline int64_t lpl_wrapping_subtract(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a - (uint64_t)b);
}

/* A copy of a writer is a mark: assigning it back undoes what was written since. */
typedef struct lpl_bit_writer {
    uint8_t* bytes;
    size_t capacity_bytes;
    size_t flushed_bytes; /* counts on past the capacity */
    uint64_t pending;
    unsigned pending_bits; /* below 32 */
} lpl_bit_writer;

static inline lpl_bit_writer lpl_bits_writer(uint8_t* bytes, size_t capacity_bytes) {
    const lpl_bit_writer writer = {bytes, capacity_bytes, 0, 0, 0};
    return writer;
}

/* Writes the low `count` bits of `value`; `count` is at most 32. */
static inline void lpl_bits_put(lpl_bit_writer* writer, uint64_t value, unsigned count) {
    writer->pending |= (value & ((UINT64_C(1) << count) - 1)) << writer->pending_bits;
    writer->pending_bits += count;
    if (writer->pending_bits >= 32) {
        if (writer->flushed_bytes + 4 <= writer->capacity_bytes) {
            lpl_store_u32(writer->bytes + writer->flushed_bytes, (uint32_t)writer->pending);
        }
        writer->flushed_bytes += 4;
        writer->pending >>= 32;
        writer->pending_bits -= 32;
    }
}

/* An Elias gamma code of value + 1, so 0 takes one bit and 1 or 2 take three. `value` is below 2^31. */
static inline void lpl_bits_put_small(lpl_bit_writer* writer, uint32_t value) {
    const unsigned zeros = lpl_bit_length((value + 1) >> 1);
    if (zeros < 16) {
        lpl_bits_put(writer, ((uint64_t)(value + 1) << 1 | 1) << zeros, 2 * zeros + 1);
        return;
    }
    lpl_bits_put(writer, UINT64_C(1) << zeros, zeros + 1);
    lpl_bits_put(writer, value + 1, zeros);
}

/* Six bits of length less one, then the value. */
static inline void lpl_bits_put_sized(lpl_bit_writer* writer, uint64_t value) {
    const unsigned length = lpl_bit_length(value | 1);
    lpl_bits_put(writer, length - 1, 6);
    lpl_bits_put(writer, value, length < 32 ? length : 32);
    lpl_bits_put(writer, value >> 32, length < 32 ? 0 : length - 32);
}

static inline void lpl_bits_put_signed(lpl_bit_writer* writer, int64_t value) {
    lpl_bits_put_sized(writer, lpl_zigzag(value));
}

static inline bool lpl_bits_fit(const lpl_bit_writer* writer) {
    return writer->flushed_bytes + (writer->pending_bits + 7) / 8 <= writer->capacity_bytes;
}

/* Pads with zeros to a whole byte. Returns the length in bytes, or 0 if the stream did not fit. */
static inline size_t lpl_bits_finish(const lpl_bit_writer* writer) {
    if (!lpl_bits_fit(writer)) {
        return 0;
    }
    size_t length = writer->flushed_bytes;
    for (unsigned bit = 0; bit < writer->pending_bits; bit += 8) {
        writer->bytes[length++] = (uint8_t)(writer->pending >> bit);
    }
    return length;
}

typedef struct lpl_bit_reader {
    const uint8_t* next;
    size_t bytes_left;
    uint64_t pending;
    unsigned pending_bits;
    bool failed;
} lpl_bit_reader;

static inline lpl_bit_reader lpl_bits_reader(const uint8_t* bytes, size_t byte_count) {
    const lpl_bit_reader reader = {bytes, byte_count, 0, 0, false};
    return reader;
}

/* Reads at most 32 bits. Past the end it gives 0 and sets `failed`. */
static inline uint32_t lpl_bits_get(lpl_bit_reader* reader, unsigned count) {
    if (reader->pending_bits < count && reader->bytes_left >= 4) {
        reader->pending |= (uint64_t)lpl_load_u32(reader->next) << reader->pending_bits;
        reader->pending_bits += 32;
        reader->next += 4;
        reader->bytes_left -= 4;
    }
    while (reader->pending_bits < count) {
        if (reader->bytes_left == 0) {
            reader->failed = true;
            return 0;
        }
        reader->pending |= (uint64_t)*reader->next++ << reader->pending_bits;
        reader->pending_bits += 8;
        reader->bytes_left -= 1;
    }
    const uint32_t value = (uint32_t)(reader->pending & ((UINT64_C(1) << count) - 1));
    reader->pending >>= count;
    reader->pending_bits -= count;
    return value;
}

static inline uint32_t lpl_bits_get_small(lpl_bit_reader* reader) {
    unsigned zeros = 0;
    while (lpl_bits_get(reader, 1) == 0) {
        if (++zeros == 32) {
            reader->failed = true;
            return 0;
        }
    }
    return (UINT32_C(1) << zeros | lpl_bits_get(reader, zeros)) - 1;
}

static inline uint64_t lpl_bits_get_sized(lpl_bit_reader* reader) {
    const unsigned length = lpl_bits_get(reader, 6) + 1;
    const uint64_t low = lpl_bits_get(reader, length < 32 ? length : 32);
    return low | (uint64_t)lpl_bits_get(reader, length < 32 ? 0 : length - 32) << 32;
}

static inline int64_t lpl_bits_get_signed(lpl_bit_reader* reader) {
    return lpl_unzigzag(lpl_bits_get_sized(reader));
}

/* True when nothing is left but the zeros that pad the last byte. */
static inline bool lpl_bits_at_end(const lpl_bit_reader* reader) {
    return reader->bytes_left == 0 && reader->pending == 0 && reader->pending_bits < 8;
}

#endif
