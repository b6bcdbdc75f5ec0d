/* Little-endian integers at any alignment. The caller has checked the length. */
#ifndef LPL_PROTO_BYTES_H
#define LPL_PROTO_BYTES_H

#include <stdint.h>

static inline uint16_t lpl_load_u16(const uint8_t* at) {
    return (uint16_t)(at[0] | at[1] << 8);
}

static inline uint32_t lpl_load_u32(const uint8_t* at) {
    return (uint32_t)at[0] | (uint32_t)at[1] << 8 | (uint32_t)at[2] << 16 | (uint32_t)at[3] << 24;
}

/* Compilers do not always merge eight single bytes, and the bit streams live on these two. */
#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define LPL_LITTLE_ENDIAN
#endif

static inline uint64_t lpl_load_u64(const uint8_t* at) {
#ifdef LPL_LITTLE_ENDIAN
    uint64_t value;
    __builtin_memcpy(&value, at, sizeof value);
    return value;
#else
    return lpl_load_u32(at) | (uint64_t)lpl_load_u32(at + 4) << 32;
#endif
}

static inline void lpl_store_u16(uint8_t* at, uint16_t value) {
    at[0] = (uint8_t)value;
    at[1] = (uint8_t)(value >> 8);
}

static inline void lpl_store_u32(uint8_t* at, uint32_t value) {
    lpl_store_u16(at, (uint16_t)value);
    lpl_store_u16(at + 2, (uint16_t)(value >> 16));
}

static inline void lpl_store_u64(uint8_t* at, uint64_t value) {
#ifdef LPL_LITTLE_ENDIAN
    __builtin_memcpy(at, &value, sizeof value);
#else
    lpl_store_u32(at, (uint32_t)value);
    lpl_store_u32(at + 4, (uint32_t)(value >> 32));
#endif
}

#endif
