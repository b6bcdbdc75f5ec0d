/* A queue of bytes that lie in one piece. It takes memory only while it needs it. */
#ifndef LPL_PROTO_BYTE_QUEUE_H
#define LPL_PROTO_BYTE_QUEUE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* All zeros is an empty one. Its user keeps it far under 2 GiB. */
typedef struct lpl_byte_queue {
    uint8_t* memory;
    uint32_t capacity;
    uint32_t first;
    uint32_t size;
} lpl_byte_queue;

/* Adds `count` bytes, at least one, for the caller to fill. Null if there is no memory. */
uint8_t* lpl_byte_queue_extend(lpl_byte_queue* queue, uint32_t count);
/* Valid until the queue next changes. It must not be empty. */
static inline const uint8_t* lpl_byte_queue_front(const lpl_byte_queue* queue) {
    return queue->memory + queue->first;
}
void lpl_byte_queue_pop(lpl_byte_queue* queue, uint32_t count);
void lpl_byte_queue_free(lpl_byte_queue* queue);

#ifdef __cplusplus
}
#endif

#endif
