/* The client, as the files of the library share it. Those files form layers, and each uses only lower ones:
 *
 *   client.c, entities.c, events.c, level/access.c,  the public functions
 *   data/fields.c, data/tables.c
 *   bot_access.c                                     what the daemon's own clients need besides
 *   traffic.c                                        data packets
 *   prediction/predictor.c and queries.c,            prediction
 *   then movement.c, then scenery.c
 *   this header
 *   the parts that it includes, which know nothing of the client as a whole
 */
#ifndef LPL_SDK_STATE_H
#define LPL_SDK_STATE_H

#include "data/receiver.h"
#include "inputs.h"
#include "level/downloads.h"
#include "lpl/prediction.h"
#include "prediction/platforms.h"
#include "proto/connection/channel.h"
#include "proto/connection/handshake.h"
#include "proto/connection/meter.h"
#include "proto/messages/control.h"
#include "reconnect.h"
#include "replicas.h"

#define LPL_NS_PER_MS UINT64_C(1000000)

/* The longest silence, which serves as the keep-alive and as the handshake's retry. */
enum { LPL_RESEND_MS = 100 };

typedef enum lpl_phase {
    LPL_PHASE_IDLE,
    LPL_PHASE_WAITING,    /* between two tries at reconnecting */
    LPL_PHASE_HELLO,      /* sending requests, or responses once challenged */
    LPL_PHASE_CONFIRMING, /* accepted, and waiting for the server's first packet under the new keys */
    LPL_PHASE_CONNECTED
} lpl_phase;

/* What belongs to one attempt on one server, and is wiped with it. */
typedef struct lpl_connection {
    lpl_address server;
    lpl_hello hello;
    lpl_connection_keys keys;
    uint32_t id;
    uint64_t sent_sequence;
    /* The packets of the nodes that served it before this one, so that snapshots keep one order. */
    uint64_t earlier_packets;
    lpl_meter meter;
    lpl_window received;
    lpl_loss received_loss;
    uint64_t newest_received_ns;
    /* The newest sequence that an ack has covered. */
    uint64_t acknowledged_sequence;
    bool ack_due;
    bool send_now;
    bool path_response_due;
    uint64_t path_secret;
    /* The server's latest tick, and whether it came in this update. */
    uint64_t server_tick;
    bool heard;
    double message_credit_bytes;
    uint64_t started_ns;
    /* Whether a server of another version has refused the request, and when it first did. */
    bool version_refused;
    uint64_t version_refused_ns;
    uint64_t last_sent_ns;
    uint64_t last_received_ns;
    /* What is read in the update after a long sleep may be as old as that, and is no sign of life. So a
     * machine that has slept does not reconnect and take the place of the player's newer connection. */
    uint64_t woke_ns;
    uint64_t known_alive_ns;
    /* The start of the second over which bandwidth is being measured, and the totals then. */
    uint64_t measured_ns;
    uint64_t measured_received_bytes;
    uint64_t measured_sent_bytes;
} lpl_connection;

/* What is saved of the steered body in each tick, besides its lpl_body. */
typedef struct lpl_predicted_movement {
    lpl_character_state state;
    int32_t half_size[3];
    /* How far a change of height raised its centre in this tick. */
    int32_t lift;
    uint32_t facing;
    bool has_facing;
    bool grounded;
    bool on_dynamic_body;
} lpl_predicted_movement;

/* What predictor.c keeps between updates. */
typedef struct lpl_predictor {
    /* The ids that the game has marked. */
    uint64_t marks[LPL_MAX_PREDICTED_HANDLES];
    uint32_t mark_count;

    /* `body_count` bodies for each place in the ring of inputs. It is 0 while there is no avatar. */
    lpl_body* ring;
    uint32_t body_count;
    /* For the first body, in each of those places. It is part of the same allocation. */
    lpl_predicted_movement* movements;
    /* What the ring was predicted with. */
    lpl_character_rules rules;
    bool is_held;
    /* The predictor's function is making the tick after `predicted_tick`. */
    bool is_stepping;
    lpl_platforms platforms;
    uint64_t snapshot_sequence; /* of the header that was last reconciled */
    /* The ring holds the ticks from the first, which is a snapshot's, to the second. */
    uint64_t known_tick;
    uint64_t predicted_tick;
    /* The avatar is being interpolated until the level around it has come. */
    bool awaits_level;
    /* From where each body now is to where it would have been shown without corrections, in metres. */
    double errors[LPL_MAX_PREDICTED][3];
} lpl_predictor;

struct lpl_client {
    lpl_client_def def;
    lpl_udp* own_socket;
    lpl_predict_fn* predict;
    void* predict_user;
    lpl_movement_fn* move;
    void* move_user;
    int64_t camera_q16[3];

    lpl_phase phase;
    lpl_reason reason;
    uint64_t now_ns;
    lpl_netcode_public token;
    uint32_t server_index;
    lpl_connection connection;
    lpl_reconnect reconnect;
    lpl_clock clock;
    lpl_inputs inputs;
    lpl_predictor predictor;
    lpl_downloads downloads;

    /* These outlast the connection, for the game to read. */
    lpl_replicas replicas;
    lpl_data_receiver data;
    lpl_tile_store tiles;
    lpl_channel channel;
    /* The message that the latest event points into. Its `bytes` are null if there is none. */
    lpl_channel_message lent;
    lpl_stats stats;
};

static inline bool lpl_has_passed(const lpl_client* client, uint64_t since_ns, uint64_t duration_ms) {
    return client->now_ns - since_ns >= duration_ms * LPL_NS_PER_MS;
}

static inline void lpl_take_back_message(lpl_client* client) {
    if (client->lent.bytes != NULL) {
        lpl_channel_pop(&client->channel, &client->lent);
        client->lent.bytes = NULL;
    }
}

#endif
