/* The small sections that keep a connection going. Each writer writes a whole section and returns its length.
 * Each reader ignores bytes past those that it knows, so these sections can grow. */
#ifndef LPL_PROTO_CONTROL_H
#define LPL_PROTO_CONTROL_H

#include "proto/connection/handshake.h"
#include "proto/connection/packet.h"

#ifdef __cplusplus
extern "C" {
#endif

#define LPL_CLOSE_SECTION_BYTES (LPL_SECTION_HEADER_BYTES + 2)
#define LPL_ACK_SECTION_MAX_BYTES (LPL_SECTION_HEADER_BYTES + 14)
#define LPL_TIMING_SECTION_MAX_BYTES (LPL_SECTION_HEADER_BYTES + 24)
#define LPL_PATH_SECTION_BYTES (LPL_SECTION_HEADER_BYTES + 8)
#define LPL_CAMERA_SECTION_BYTES (LPL_SECTION_HEADER_BYTES + 12)
/* Entities that a client can predict, besides its avatar. */
#define LPL_MAX_PREDICTED_HANDLES 7
#define LPL_PREDICTED_SECTION_MAX_BYTES (LPL_SECTION_HEADER_BYTES + 2 * LPL_MAX_PREDICTED_HANDLES)

size_t lpl_close_write(uint8_t* at, uint16_t reason);
bool lpl_close_read(const lpl_section* section, uint16_t* reason);

typedef struct lpl_ack {
    lpl_window received;
    /* From the arrival of the newest to the sending of this. It is cut to about 8 s. */
    uint64_t delay_ns;
} lpl_ack;

/* It is never shorter than a path challenge, so answering a packet with one amplifies nothing. */
size_t lpl_ack_write(uint8_t* at, const lpl_ack* ack);
/* False also if it acknowledges a packet later than `newest_sent`. */
bool lpl_ack_read(const lpl_section* section, uint64_t newest_sent, lpl_ack* out);

/* What a client sets its clocks by. */
typedef struct lpl_timing {
    uint64_t tick; /* the server's latest */
    /* Whether inputs have come since the last report. Without them the next three are zero. */
    bool has_inputs;
    uint64_t newest_input_tick;
    /* Of the one that came with the least time to spare, and how many ticks that was. 0 is just in time. */
    uint64_t tightest_input_tick;
    int32_t slack_ticks;
    /* The server is busy, and asks for two ticks' inputs in each datagram. */
    bool pair_inputs;
} lpl_timing;

size_t lpl_timing_write(uint8_t* at, const lpl_timing* timing);
bool lpl_timing_read(const lpl_section* section, lpl_timing* out);

/* `type` is LPL_SECTION_PATH_CHALLENGE or LPL_SECTION_PATH_RESPONSE. */
size_t lpl_path_write(uint8_t* at, unsigned type, uint64_t secret);
bool lpl_path_read(const lpl_section* section, uint64_t* secret);

/* Where a spectator looks from. It travels in 64ths of a metre. */
size_t lpl_camera_write(uint8_t* at, const int64_t position_q16[3]);
bool lpl_camera_read(const lpl_section* section, int64_t position_q16[3]);

/* Goes ahead of fragments. Their messages are to wait for the entities that had appeared by this tick. */
#define LPL_AWAIT_SECTION_BYTES (LPL_SECTION_HEADER_BYTES + 6)

size_t lpl_await_write(uint8_t* at, uint64_t tick);
bool lpl_await_read(const lpl_section* section, uint64_t* tick);

/* Where a connection goes on, on another node of a mesh. */
typedef struct lpl_redirect {
    lpl_address server;
    uint32_t connection_id;
    lpl_connection_keys keys;
} lpl_redirect;

#define LPL_REDIRECT_SECTION_BYTES (LPL_SECTION_HEADER_BYTES + 23 + 2 * LPL_KEY_BYTES)

size_t lpl_redirect_write(uint8_t* at, const lpl_redirect* redirect);
bool lpl_redirect_read(const lpl_section* section, lpl_redirect* out);

/* The entities whose exact state a client wants. */
typedef struct lpl_predicted_handles {
    uint32_t count;
    uint16_t handles[LPL_MAX_PREDICTED_HANDLES];
} lpl_predicted_handles;

size_t lpl_predicted_write(uint8_t* at, const lpl_predicted_handles* predicted);
void lpl_predicted_read(const lpl_section* section, lpl_predicted_handles* out);

#ifdef __cplusplus
}
#endif

#endif
