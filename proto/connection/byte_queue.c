#include "proto/connection/byte_queue.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

/* An empty queue keeps this much, so that small messages call no allocator. */
enum { KEPT_BYTES = 4096, FEWEST_BYTES = 256 };

uint8_t* lpl_byte_queue_extend(lpl_byte_queue* queue, uint32_t count) {
    const uint32_t size = queue->size + count;
    if (queue->first + size > queue->capacity) {
        /* A fifth stays free, which bounds how often the bytes are moved. */
        if (size + size / 4 > queue->capacity) {
            const uint32_t capacity = size + size / 2 + FEWEST_BYTES;
            uint8_t* larger = realloc(queue->memory, capacity);
            if (larger == NULL) {
                return NULL;
            }
            queue->memory = larger;
            queue->capacity = capacity;
        }
        memmove(queue->memory, queue->memory + queue->first, queue->size);
        queue->first = 0;
    }
    assert(queue->first + size <= queue->capacity);
    queue->size = size;
    return queue->memory + queue->first + size - count;
}

void lpl_byte_queue_pop(lpl_byte_queue* queue, uint32_t count) {
    assert(count <= queue->size);
    queue->size -= count;
    queue->first = queue->size == 0 ? 0 : queue->first + count;
    if (queue->size == 0 && queue->capacity > KEPT_BYTES) {
        lpl_byte_queue_free(queue);
    }
}

void lpl_byte_queue_free(lpl_byte_queue* queue) {
    free(queue->memory);
    *queue = (lpl_byte_queue){0};
}
