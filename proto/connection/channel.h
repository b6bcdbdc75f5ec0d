/* One end of a connection's messages, reliable and unreliable.
 *
 * Reliable messages are one stream of bytes, cut into numbered fragments as packets have room. The receiver
 * takes a fragment into its stream only while that is short, and the sender stays within a window of the
 * first that it has not taken. So a reader that stops reading stops the sender, and loses nothing. */
#ifndef LPL_PROTO_CHANNEL_H
#define LPL_PROTO_CHANNEL_H

#include "proto/connection/byte_queue.h"
#include "proto/connection/packet.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    LPL_CHANNEL_MAX_RELIABLE_BYTES = 256 * 1024,
    LPL_CHANNEL_MAX_UNRELIABLE_BYTES = 1024,
    /* Each way, counting four for each message. */
    LPL_CHANNEL_UNRELIABLE_QUEUE_BYTES = 16 * 1024,
    LPL_CHANNEL_FRAGMENT_BYTES = 1024,
    LPL_CHANNEL_WINDOW = 64
};

#define LPL_FRAGMENT_ACK_SECTION_BYTES (LPL_SECTION_HEADER_BYTES + 10)

/* Who a reliable message is for. A reader skips the kinds that it does not know. */
enum { LPL_KIND_GAME = 0, LPL_KIND_WELCOME = 1 };

typedef enum lpl_channel_result {
    LPL_CHANNEL_OK,
    LPL_CHANNEL_TOO_LARGE,
    LPL_CHANNEL_FULL,
    LPL_CHANNEL_NO_MEMORY,
    LPL_CHANNEL_EMPTY,
    LPL_CHANNEL_MALFORMED
} lpl_channel_result;

typedef struct lpl_channel_message {
    const uint8_t* bytes;
    uint32_t size;
    uint8_t kind;
    bool reliable;
} lpl_channel_message;

typedef struct lpl_sent_fragment {
    uint64_t sent_ns;
    uint16_t size;
    uint8_t resends;
    bool held; /* the peer has it, and has yet to take it */
} lpl_sent_fragment;

/* All zeros is a new one. Fragment numbers wrap. */
typedef struct lpl_channel {
    lpl_byte_queue outgoing; /* from the oldest fragment that the peer has not taken */
    uint32_t cut_bytes;      /* how many bytes of `outgoing` are in fragments */
    uint16_t oldest_number;
    uint16_t next_number;
    uint64_t delivered_bytes;
    uint64_t resent_fragments;
    lpl_byte_queue unreliable_out;
    bool unreliable_first;

    lpl_byte_queue incoming;
    uint64_t popped_bytes; /* of the stream, before those in `incoming` */
    uint16_t expected_number;
    uint64_t held_bits; /* bit i stands for expected_number + i */
    bool ack_due;
    /* A metered channel takes fragments only while it has credit, and each lowers that by its size. */
    bool metered;
    int64_t credit_bytes;
    lpl_byte_queue unreliable_in;
    uint64_t dropped_unreliable;

    /* Last, so that a look at an idle channel touches few cache lines. */
    lpl_sent_fragment sent[LPL_CHANNEL_WINDOW];
    uint8_t* held[LPL_CHANNEL_WINDOW]; /* each is a u16 size and the bytes */
} lpl_channel;

void lpl_channel_free(lpl_channel* channel);
size_t lpl_channel_heap_bytes(const lpl_channel* channel);

/* A refused message leaves the channel as it was. A reliable one is refused if more than `max_queued_bytes`
 * would then be waiting, unless none are. */
lpl_channel_result lpl_channel_send(lpl_channel* channel, const lpl_channel_message* message,
                                    uint32_t max_queued_bytes);

/* Whether some message has yet to be sent for the first time, and could be. */
bool lpl_channel_has_backlog(const lpl_channel* channel);

/* Writes the sections that are due and fit, and returns their length. With `only_ack` it sends no message. */
size_t lpl_channel_write(lpl_channel* channel, uint8_t* at, size_t room_bytes, bool only_ack, uint64_t now_ns,
                         uint64_t timeout_ns);

/* Whether the section is well formed, or is none of a channel's. */
bool lpl_channel_accepts(const lpl_section* section);
/* Takes a section that it accepts. What it has no memory for counts as lost on the way. */
void lpl_channel_receive(lpl_channel* channel, const lpl_section* section);

/* Gives the next message of one sort, whose bytes last until the channel next changes. LPL_CHANNEL_MALFORMED
 * means that the peer has broken the limit on size, and the stream cannot go on. */
lpl_channel_result lpl_channel_peek(lpl_channel* channel, bool reliable, lpl_channel_message* out);
void lpl_channel_pop(lpl_channel* channel, const lpl_channel_message* peeked);
/* Where in the stream a reliable message ends, counted as `popped_bytes` is. */
uint64_t lpl_channel_end_of(const lpl_channel* channel, const lpl_channel_message* peeked);

#ifdef __cplusplus
}
#endif

#endif
