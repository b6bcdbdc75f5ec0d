#include "proto/connection/channel.h"

#include "proto/bytes.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* In a queue each message starts with a u32: its size, and its kind in the top byte. */
    PREFIX_BYTES = 4,
    NUMBER_BYTES = 2,
    FRAGMENT_OVERHEAD = LPL_SECTION_HEADER_BYTES + NUMBER_BYTES,
    ACK_BODY_BYTES = LPL_FRAGMENT_ACK_SECTION_BYTES - LPL_SECTION_HEADER_BYTES,
    /* Smaller ones would waste the window. */
    SMALLEST_CUT_BYTES = 256,
    MOST_DOUBLINGS = 2
};

static uint32_t held_size(const uint8_t* held) {
    return lpl_load_u16(held);
}

void lpl_channel_free(lpl_channel* channel) {
    lpl_byte_queue_free(&channel->outgoing);
    lpl_byte_queue_free(&channel->unreliable_out);
    lpl_byte_queue_free(&channel->incoming);
    lpl_byte_queue_free(&channel->unreliable_in);
    for (int i = 0; i < LPL_CHANNEL_WINDOW; ++i) {
        free(channel->held[i]);
    }
    memset(channel, 0, sizeof *channel);
}

size_t lpl_channel_heap_bytes(const lpl_channel* channel) {
    size_t bytes = (size_t)channel->outgoing.capacity + channel->unreliable_out.capacity +
                   channel->incoming.capacity + channel->unreliable_in.capacity;
    for (int i = 0; i < LPL_CHANNEL_WINDOW; ++i) {
        bytes += channel->held[i] != NULL ? 2 + held_size(channel->held[i]) : 0;
    }
    return bytes;
}

static lpl_channel_result enqueue(lpl_byte_queue* queue, const lpl_channel_message* message,
                                  uint32_t max_queued_bytes) {
    if (queue->size != 0 && queue->size + PREFIX_BYTES + message->size > max_queued_bytes) {
        return LPL_CHANNEL_FULL;
    }
    uint8_t* at = lpl_byte_queue_extend(queue, PREFIX_BYTES + message->size);
    if (at == NULL) {
        return LPL_CHANNEL_NO_MEMORY;
    }
    lpl_store_u32(at, message->size | (uint32_t)message->kind << 24);
    if (message->size != 0) {
        memcpy(at + PREFIX_BYTES, message->bytes, message->size);
    }
    return LPL_CHANNEL_OK;
}

static lpl_channel_result peek_queue(const lpl_byte_queue* queue, lpl_channel_message* out) {
    if (queue->size < PREFIX_BYTES) {
        return LPL_CHANNEL_EMPTY;
    }
    const uint32_t prefix = lpl_load_u32(lpl_byte_queue_front(queue));
    out->bytes = lpl_byte_queue_front(queue) + PREFIX_BYTES;
    out->size = prefix & 0xffffff;
    out->kind = (uint8_t)(prefix >> 24);
    if (out->size > LPL_CHANNEL_MAX_RELIABLE_BYTES) {
        return LPL_CHANNEL_MALFORMED;
    }
    return queue->size - PREFIX_BYTES < out->size ? LPL_CHANNEL_EMPTY : LPL_CHANNEL_OK;
}

lpl_channel_result lpl_channel_send(lpl_channel* channel, const lpl_channel_message* message,
                                    uint32_t max_queued_bytes) {
    if (message->size >
        (message->reliable ? LPL_CHANNEL_MAX_RELIABLE_BYTES : LPL_CHANNEL_MAX_UNRELIABLE_BYTES)) {
        return LPL_CHANNEL_TOO_LARGE;
    }
    return message->reliable ? enqueue(&channel->outgoing, message, max_queued_bytes)
                             : enqueue(&channel->unreliable_out, message, LPL_CHANNEL_UNRELIABLE_QUEUE_BYTES);
}

static uint16_t in_flight(const lpl_channel* channel) {
    return (uint16_t)(channel->next_number - channel->oldest_number);
}

static bool can_cut(const lpl_channel* channel) {
    return channel->cut_bytes < channel->outgoing.size && in_flight(channel) < LPL_CHANNEL_WINDOW;
}

bool lpl_channel_has_backlog(const lpl_channel* channel) {
    return can_cut(channel) || channel->unreliable_out.size != 0;
}

static size_t write_unreliable(lpl_channel* channel, uint8_t* at, size_t room_bytes) {
    size_t written = 0;
    lpl_channel_message message;
    while (peek_queue(&channel->unreliable_out, &message) == LPL_CHANNEL_OK &&
           written + LPL_SECTION_HEADER_BYTES + message.size <= room_bytes) {
        memcpy(at + written + LPL_SECTION_HEADER_BYTES, message.bytes, message.size);
        written += lpl_section_finish(at + written, LPL_SECTION_MESSAGE, message.size);
        lpl_byte_queue_pop(&channel->unreliable_out, PREFIX_BYTES + message.size);
    }
    return written;
}

static size_t write_fragment(lpl_channel* channel, uint8_t* at, uint16_t number, uint32_t offset,
                             uint64_t now_ns) {
    lpl_sent_fragment* fragment = &channel->sent[number % LPL_CHANNEL_WINDOW];
    assert(offset + fragment->size <= channel->outgoing.size);
    fragment->sent_ns = now_ns;
    lpl_store_u16(at + LPL_SECTION_HEADER_BYTES, number);
    memcpy(at + FRAGMENT_OVERHEAD, lpl_byte_queue_front(&channel->outgoing) + offset, fragment->size);
    return lpl_section_finish(at, LPL_SECTION_FRAGMENT, NUMBER_BYTES + (size_t)fragment->size);
}

static size_t write_reliable(lpl_channel* channel, uint8_t* at, size_t room_bytes, uint64_t now_ns,
                             uint64_t timeout_ns) {
    size_t written = 0;
    uint32_t offset = 0;
    for (uint16_t number = channel->oldest_number; number != channel->next_number; ++number) {
        lpl_sent_fragment* fragment = &channel->sent[number % LPL_CHANNEL_WINDOW];
        /* The oldest goes again even if it is held, since the ack that said it was taken may have been lost.
         */
        const bool wanted = !fragment->held || number == channel->oldest_number;
        if (wanted && now_ns - fragment->sent_ns >= timeout_ns << fragment->resends &&
            written + FRAGMENT_OVERHEAD + fragment->size <= room_bytes) {
            fragment->resends += fragment->resends < MOST_DOUBLINGS;
            channel->resent_fragments += 1;
            written += write_fragment(channel, at + written, number, offset, now_ns);
        }
        offset += fragment->size;
    }
    assert(offset == channel->cut_bytes && in_flight(channel) <= LPL_CHANNEL_WINDOW);
    while (can_cut(channel) && written + FRAGMENT_OVERHEAD < room_bytes) {
        const size_t waiting = channel->outgoing.size - channel->cut_bytes;
        size_t size = room_bytes - written - FRAGMENT_OVERHEAD;
        size = size < waiting ? size : waiting;
        size = size < LPL_CHANNEL_FRAGMENT_BYTES ? size : LPL_CHANNEL_FRAGMENT_BYTES;
        if (size < waiting && size < SMALLEST_CUT_BYTES) {
            break;
        }
        channel->sent[channel->next_number % LPL_CHANNEL_WINDOW] =
            (lpl_sent_fragment){.size = (uint16_t)size};
        written += write_fragment(channel, at + written, channel->next_number++, channel->cut_bytes, now_ns);
        channel->cut_bytes += (uint32_t)size;
    }
    return written;
}

size_t lpl_channel_write(lpl_channel* channel, uint8_t* at, size_t room_bytes, bool only_ack, uint64_t now_ns,
                         uint64_t timeout_ns) {
    size_t written = 0;
    if (channel->ack_due && room_bytes >= LPL_SECTION_HEADER_BYTES + ACK_BODY_BYTES) {
        channel->ack_due = false;
        lpl_store_u16(at + LPL_SECTION_HEADER_BYTES, channel->expected_number);
        lpl_store_u64(at + LPL_SECTION_HEADER_BYTES + NUMBER_BYTES, channel->held_bits);
        written = lpl_section_finish(at, LPL_SECTION_FRAGMENT_ACK, ACK_BODY_BYTES);
    }
    if (only_ack || (channel->outgoing.size == 0 && channel->unreliable_out.size == 0)) {
        return written;
    }
    /* The two sorts take turns to go first, so that neither can starve the other. */
    channel->unreliable_first = !channel->unreliable_first;
    written += channel->unreliable_first ? write_unreliable(channel, at + written, room_bytes - written) : 0;
    written += write_reliable(channel, at + written, room_bytes - written, now_ns, timeout_ns);
    return written + write_unreliable(channel, at + written, room_bytes - written);
}

bool lpl_channel_accepts(const lpl_section* section) {
    switch (section->type) {
    case LPL_SECTION_FRAGMENT:
        return section->body_bytes > NUMBER_BYTES &&
               section->body_bytes <= NUMBER_BYTES + LPL_CHANNEL_FRAGMENT_BYTES;
    case LPL_SECTION_FRAGMENT_ACK:
        return section->body_bytes >= ACK_BODY_BYTES;
    case LPL_SECTION_MESSAGE:
        return section->body_bytes <= LPL_CHANNEL_MAX_UNRELIABLE_BYTES;
    default:
        return true;
    }
}

/* Takes the expected fragment, unless the stream is already long enough to hold any whole message, or the
 * credit is used up. */
static bool take(lpl_channel* channel, const uint8_t* bytes, uint32_t size) {
    const bool allowed = channel->incoming.size < PREFIX_BYTES + LPL_CHANNEL_MAX_RELIABLE_BYTES &&
                         (!channel->metered || channel->credit_bytes > 0);
    uint8_t* at = allowed ? lpl_byte_queue_extend(&channel->incoming, size) : NULL;
    if (at == NULL) {
        return false;
    }
    memcpy(at, bytes, size);
    channel->credit_bytes -= channel->metered ? size : 0;
    uint8_t** held = &channel->held[channel->expected_number++ % LPL_CHANNEL_WINDOW];
    free(*held);
    *held = NULL;
    channel->held_bits >>= 1;
    channel->ack_due = true;
    return true;
}

static void take_held(lpl_channel* channel) {
    while ((channel->held_bits & 1) != 0) {
        const uint8_t* held = channel->held[channel->expected_number % LPL_CHANNEL_WINDOW];
        assert(held != NULL);
        if (!take(channel, held + 2, held_size(held))) {
            return;
        }
    }
}

static void receive_fragment(lpl_channel* channel, uint16_t number, const uint8_t* bytes, uint32_t size) {
    const uint16_t ahead = (uint16_t)(number - channel->expected_number);
    channel->ack_due = true;
    if (ahead >= LPL_CHANNEL_WINDOW || (channel->held_bits >> ahead & 1) != 0) {
        return;
    }
    if (ahead == 0 && take(channel, bytes, size)) {
        take_held(channel);
        return;
    }
    uint8_t* held = malloc(2 + size);
    if (held != NULL) {
        lpl_store_u16(held, (uint16_t)size);
        memcpy(held + 2, bytes, size);
        assert(channel->held[number % LPL_CHANNEL_WINDOW] == NULL);
        channel->held[number % LPL_CHANNEL_WINDOW] = held;
        channel->held_bits |= UINT64_C(1) << ahead;
    }
}

static void receive_ack(lpl_channel* channel, uint16_t expected_number, uint64_t held_bits) {
    /* An ack that was overtaken names a fragment from before the window. */
    if ((uint16_t)(expected_number - channel->oldest_number) > in_flight(channel)) {
        return;
    }
    while (channel->oldest_number != expected_number) {
        const uint16_t size = channel->sent[channel->oldest_number++ % LPL_CHANNEL_WINDOW].size;
        lpl_byte_queue_pop(&channel->outgoing, size);
        assert(size <= channel->cut_bytes);
        channel->cut_bytes -= size;
        channel->delivered_bytes += size;
    }
    for (uint16_t ahead = 0; ahead < in_flight(channel); ++ahead) {
        channel->sent[(expected_number + ahead) % LPL_CHANNEL_WINDOW].held |= (held_bits >> ahead & 1) != 0;
    }
}

void lpl_channel_receive(lpl_channel* channel, const lpl_section* section) {
    assert(lpl_channel_accepts(section));
    const uint32_t size = (uint32_t)section->body_bytes;
    if (section->type == LPL_SECTION_FRAGMENT) {
        receive_fragment(channel, lpl_load_u16(section->body), section->body + NUMBER_BYTES,
                         size - NUMBER_BYTES);
    } else if (section->type == LPL_SECTION_FRAGMENT_ACK) {
        receive_ack(channel, lpl_load_u16(section->body), lpl_load_u64(section->body + NUMBER_BYTES));
    } else if (section->type == LPL_SECTION_MESSAGE) {
        const lpl_channel_message message = {section->body, size, LPL_KIND_GAME, false};
        channel->dropped_unreliable +=
            enqueue(&channel->unreliable_in, &message, LPL_CHANNEL_UNRELIABLE_QUEUE_BYTES) != LPL_CHANNEL_OK;
    }
}

lpl_channel_result lpl_channel_peek(lpl_channel* channel, bool reliable, lpl_channel_message* out) {
    if (reliable) {
        take_held(channel);
    }
    out->reliable = reliable;
    return peek_queue(reliable ? &channel->incoming : &channel->unreliable_in, out);
}

uint64_t lpl_channel_end_of(const lpl_channel* channel, const lpl_channel_message* peeked) {
    assert(peeked->reliable);
    return channel->popped_bytes + PREFIX_BYTES + peeked->size;
}

void lpl_channel_pop(lpl_channel* channel, const lpl_channel_message* peeked) {
    channel->popped_bytes += peeked->reliable ? PREFIX_BYTES + peeked->size : 0;
    lpl_byte_queue_pop(peeked->reliable ? &channel->incoming : &channel->unreliable_in,
                       PREFIX_BYTES + peeked->size);
}
