/* Bit streams, least significant bit first. Neither side can leave its buffer: running out is remembered,
 * and the caller checks once at the end. */
#ifndef LPL_PROTO_BITS_H
#define LPL_PROTO_BITS_H

#include "proto/bytes.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __GNUC__
#define LPL_ALWAYS_INLINE __attribute__((always_inline)) inline
#else
#define LPL_ALWAYS_INLINE inline
#endif

/* The most bits that one call writes or reads. */
enum { LPL_BITS_AT_ONCE = 56 };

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

/* The place of the lowest bit that is set. There must be one. */
static inline unsigned lpl_lowest_bit(uint64_t value) {
#ifdef __GNUC__
    return (unsigned)__builtin_ctzll(value);
#else
    return lpl_bit_length(value & (0 - value)) - 1;
#endif
}

static inline uint64_t lpl_low_bits(uint64_t value, unsigned count) {
    return value & ((UINT64_C(1) << count) - 1);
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
    unsigned pending_bits; /* below 8 */
} lpl_bit_writer;

static inline lpl_bit_writer lpl_bits_writer(uint8_t* bytes, size_t capacity_bytes) {
    const lpl_bit_writer writer = {bytes, capacity_bytes, 0, 0, 0};
    return writer;
}

/* Writes the low `count` bits of `value`. Away from the end it stores a whole word each time, which takes no
 * branch that depends on the data. */
static LPL_ALWAYS_INLINE void lpl_bits_put(lpl_bit_writer* writer, uint64_t value, unsigned count) {
    const uint64_t pending = writer->pending | lpl_low_bits(value, count) << writer->pending_bits;
    const unsigned bits = writer->pending_bits + count;
    const size_t at = writer->flushed_bytes;
    if (at + 8 <= writer->capacity_bytes) {
        lpl_store_u64(writer->bytes + at, pending);
    } else {
        for (size_t byte = at; byte < writer->capacity_bytes; ++byte) {
            writer->bytes[byte] = (uint8_t)(pending >> 8 * (byte - at));
        }
    }
    writer->flushed_bytes = at + bits / 8;
    writer->pending = pending >> (bits & ~7U);
    writer->pending_bits = bits % 8;
}

/* Some bits, to be joined to others and written at once. */
typedef struct lpl_code {
    uint64_t value;
    unsigned count;
} lpl_code;

static inline lpl_code lpl_code_join(lpl_code first, lpl_code second) {
    const lpl_code both = {first.value | second.value << first.count, first.count + second.count};
    return both;
}

/* An Elias gamma code of value + 1, so 0 takes one bit and 1 or 2 take three. `value` is below 2^27. */
static inline lpl_code lpl_small_code(uint32_t value) {
    const unsigned zeros = lpl_bit_length(((uint64_t)value + 1) | 1) - 1;
    const lpl_code code = {(lpl_low_bits(value + 1, zeros) << 1 | 1) << zeros, 2 * zeros + 1};
    return code;
}

static inline void lpl_bits_put_small(lpl_bit_writer* writer, uint32_t value) {
    const lpl_code code = lpl_small_code(value);
    lpl_bits_put(writer, code.value, code.count);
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
    if (writer->pending_bits == 0) {
        return writer->flushed_bytes;
    }
    writer->bytes[writer->flushed_bytes] = (uint8_t)writer->pending;
    return writer->flushed_bytes + 1;
}

typedef struct lpl_bit_reader {
    const uint8_t* bytes;
    size_t byte_count;
    size_t position; /* in bits; it counts on past the end */
    bool failed;
} lpl_bit_reader;

static inline lpl_bit_reader lpl_bits_reader(const uint8_t* bytes, size_t byte_count) {
    const lpl_bit_reader reader = {bytes, byte_count, 0, false};
    return reader;
}

/* At least the next LPL_BITS_AT_ONCE bits, with zeros past the end. */
static LPL_ALWAYS_INLINE uint64_t lpl_bits_peek(const lpl_bit_reader* reader) {
    const size_t at = reader->position / 8;
    uint64_t word = 0;
    if (at + 8 <= reader->byte_count) {
        word = lpl_load_u64(reader->bytes + at);
    } else {
        for (size_t byte = at; byte < reader->byte_count; ++byte) {
            word |= (uint64_t)reader->bytes[byte] << 8 * (byte - at);
        }
    }
    return word >> reader->position % 8;
}

static inline void lpl_bits_skip(lpl_bit_reader* reader, unsigned count) {
    reader->position += count;
    reader->failed |= reader->position > 8 * reader->byte_count;
}

/* Reads at most 32 bits. Past the end it gives zeros and sets `failed`. */
static LPL_ALWAYS_INLINE uint32_t lpl_bits_get(lpl_bit_reader* reader, unsigned count) {
    const uint64_t value = lpl_low_bits(lpl_bits_peek(reader), count);
    lpl_bits_skip(reader, count);
    return (uint32_t)value;
}

/* Gives 0 once the reader has failed, so a list that ends in 0 ends there too. */
static LPL_ALWAYS_INLINE uint32_t lpl_bits_get_small(lpl_bit_reader* reader) {
    const uint64_t word = lpl_bits_peek(reader);
    const unsigned zeros = lpl_lowest_bit(word | UINT64_C(1) << LPL_BITS_AT_ONCE / 2);
    reader->failed |= zeros == LPL_BITS_AT_ONCE / 2;
    lpl_bits_skip(reader, 2 * zeros + 1);
    return reader->failed ? 0
                          : (uint32_t)((UINT64_C(1) << zeros | lpl_low_bits(word >> (zeros + 1), zeros)) - 1);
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
    return reader->position + 8 > 8 * reader->byte_count && lpl_bits_peek(reader) == 0;
}

#endif
