/* Measures the round trip and the loss of one direction of a connection, from its acknowledgements. */
#ifndef LPL_PROTO_METER_H
#define LPL_PROTO_METER_H

#include "proto/messages/control.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct lpl_loss {
    uint64_t judged; /* each sequence up to this one has been counted */
    uint64_t lost;
    /* The share of about the last hundred that was lost, in 2^-16. */
    uint32_t recent;
} lpl_loss;

/* Counts the packets that the window has passed by enough for them not to be merely late. */
void lpl_loss_update(lpl_loss* loss, const lpl_window* received);

enum { LPL_METER_PACKETS = 128 };

/* All zeros is a new one. */
typedef struct lpl_meter {
    uint64_t newest_sent;
    lpl_window acknowledged;
    lpl_loss loss;
    bool has_round_trip;
    uint32_t round_trip_us; /* smoothed, as is its mean deviation */
    uint32_t deviation_us;
    uint32_t latest_round_trip_us;
    uint32_t sent_us[LPL_METER_PACKETS]; /* by the low bits of the sequence */
} lpl_meter;

/* Notes that all packets up to this one have been sent by now. */
void lpl_meter_sent(lpl_meter* meter, uint64_t sequence, uint64_t now_ns);
/* For the ack of the peer's newest packet. True if it gave a new `latest_round_trip_us`. */
bool lpl_meter_acknowledged(lpl_meter* meter, const lpl_ack* ack, uint64_t now_ns);
/* How long to wait for an acknowledgement before taking a packet for lost. */
uint64_t lpl_meter_timeout_ns(const lpl_meter* meter);

#ifdef __cplusplus
}
#endif

#endif
