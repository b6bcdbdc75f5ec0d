/* Copies between the library's version of a public struct and the caller's, which may be older or newer.
 * A field that is added later must start at or past the old sizeof, since the old padding is copied too. */
#ifndef LPL_SDK_SIZED_H
#define LPL_SDK_SIZED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* The size of a struct in the release whose last field was `field`, less any padding after it. */
#define LPL_SIZE_THROUGH(type, field) (offsetof(type, field) + sizeof(((type*)NULL)->field))

/* Copies the fields that both structs have, but for the leading size. False if either is null, or shorter
 * than the struct ever was. */
static inline bool lpl_sized_copy(void* to, const void* from, size_t first_release_bytes) {
    if (to == NULL || from == NULL) {
        return false;
    }
    const uint32_t to_bytes = *(const uint32_t*)to;
    const uint32_t from_bytes = *(const uint32_t*)from;
    const size_t shared_bytes = to_bytes < from_bytes ? to_bytes : from_bytes;
    if (shared_bytes < first_release_bytes) {
        return false;
    }
    memcpy((char*)to + sizeof to_bytes, (const char*)from + sizeof to_bytes, shared_bytes - sizeof to_bytes);
    return true;
}

#endif
