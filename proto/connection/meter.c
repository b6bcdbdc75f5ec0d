#include "proto/connection/meter.h"

#include <assert.h>

enum {
    REORDERING_PACKETS = 6,
    RECENT_PACKETS = 100,
    /* A peer answers within a tick or a frame. */
    ANSWER_US = 60000,
    UNKNOWN_ROUND_TRIP_US = 300000,
    LONGEST_ROUND_TRIP_US = 10000000
};

void lpl_loss_update(lpl_loss* loss, const lpl_window* received) {
    /* A peer chooses its sequences, so a leap must not take a step for each. */
    if (received->newest > loss->judged + 4 * RECENT_PACKETS) {
        const uint64_t skipped = received->newest - loss->judged - 4 * RECENT_PACKETS;
        loss->judged += skipped;
        loss->lost += skipped;
    }
    while (loss->judged + REORDERING_PACKETS < received->newest) {
        const bool lost = !lpl_window_has(received, ++loss->judged);
        loss->lost += lost;
        loss->recent = (loss->recent * (RECENT_PACKETS - 1) + (lost ? 65536 : 0)) / RECENT_PACKETS;
    }
}

void lpl_meter_sent(lpl_meter* meter, uint64_t sequence, uint64_t now_ns) {
    assert(sequence >= meter->newest_sent);
    for (uint64_t age = 0; age < LPL_METER_PACKETS && sequence - age > meter->newest_sent; ++age) {
        meter->sent_us[(sequence - age) % LPL_METER_PACKETS] = (uint32_t)(now_ns / 1000);
    }
    meter->newest_sent = sequence;
}

static void add_round_trip(lpl_meter* meter, uint32_t sample_us) {
    meter->latest_round_trip_us = sample_us;
    if (!meter->has_round_trip) {
        meter->has_round_trip = true;
        meter->round_trip_us = sample_us;
        meter->deviation_us = sample_us / 8;
        return;
    }
    const uint32_t error = sample_us > meter->round_trip_us ? sample_us - meter->round_trip_us
                                                            : meter->round_trip_us - sample_us;
    meter->deviation_us = (3 * meter->deviation_us + error) / 4;
    meter->round_trip_us = (7 * meter->round_trip_us + sample_us) / 8;
}

bool lpl_meter_acknowledged(lpl_meter* meter, const lpl_ack* ack, uint64_t now_ns) {
    const uint64_t newest = ack->received.newest;
    /* lpl_ack_read() refuses any other. */
    assert(newest <= meter->newest_sent);
    if (newest < meter->acknowledged.newest) {
        return false;
    }
    bool sampled = false;
    if (newest > meter->acknowledged.newest && meter->newest_sent - newest < LPL_METER_PACKETS) {
        const uint32_t elapsed_us = (uint32_t)(now_ns / 1000) - meter->sent_us[newest % LPL_METER_PACKETS];
        const uint64_t delay_us = ack->delay_ns / 1000;
        if (elapsed_us <= LONGEST_ROUND_TRIP_US) {
            add_round_trip(meter, elapsed_us > delay_us ? (uint32_t)(elapsed_us - delay_us) : 0);
            sampled = true;
        }
    }
    meter->acknowledged = ack->received;
    lpl_loss_update(&meter->loss, &ack->received);
    return sampled;
}

uint64_t lpl_meter_timeout_ns(const lpl_meter* meter) {
    const uint64_t round_trip_us = meter->has_round_trip
                                       ? meter->round_trip_us + UINT64_C(4) * meter->deviation_us
                                       : UNKNOWN_ROUND_TRIP_US;
    return (round_trip_us + ANSWER_US) * 1000;
}
