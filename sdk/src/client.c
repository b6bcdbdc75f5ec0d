#include "lpl/client.h"

#include "inputs.h"
#include "proto/handshake.h"
#include "replicas.h"
#include "sized.h"

#include <sodium.h>
#include <stdlib.h>

#define SAME_REASON(name) ((int)LPL_REASON_##name == (int)LPL_CLOSE_##name)
_Static_assert(SAME_REASON(QUIT) && SAME_REASON(TIMED_OUT) && SAME_REASON(SERVER_FULL) &&
                   SAME_REASON(WORLD_FULL) && SAME_REASON(SERVER_STOPPING) && SAME_REASON(REPLACED) &&
                   SAME_REASON(KICKED) && SAME_REASON(TOKEN_EXPIRED) && SAME_REASON(WRONG_SERVER) &&
                   SAME_REASON(WRONG_PROTOCOL) && SAME_REASON(PROTOCOL_ERROR),
               "the public reasons are the wire's");
_Static_assert(LPL_MAX_DATAGRAM_BYTES == LPL_WIRE_MAX_BYTES, "the public limit is the wire's");

#define NS_PER_MS UINT64_C(1000000)

enum {
    /* The longest silence, which serves as the keep-alive and as the handshake's retry. */
    RESEND_MS = 100,
    /* How long an acknowledgement may wait for an input to ride with. */
    ACK_DELAY_MS = 25,
    /* Bounds one update under a flood. */
    MAX_DATAGRAMS_PER_UPDATE = 1024
};

typedef enum phase {
    PHASE_IDLE,
    PHASE_HELLO,      /* sending requests, or responses once challenged */
    PHASE_CONFIRMING, /* accepted, and waiting for the server's first packet under the new keys */
    PHASE_CONNECTED
} phase;

/* All that belongs to one attempt on one server. */
typedef struct connection {
    lpl_hello hello;
    lpl_connection_keys keys;
    uint32_t id;
    uint64_t sent_sequence;
    lpl_window received;
    lpl_input_batch inputs;
    bool ack_due;
    bool send_now;
    uint64_t started_ns;
    uint64_t last_sent_ns;
    uint64_t last_received_ns;
} connection;

struct lpl_client {
    lpl_client_def def;
    lpl_udp* own_socket;
    phase phase;
    lpl_reason reason;
    uint64_t now_ns;
    lpl_netcode_public token;
    uint32_t server_index;
    connection connection;
    lpl_replicas replicas;
    lpl_stats stats;
};

static bool has_keys(const lpl_client* client) {
    return client->phase == PHASE_CONFIRMING || client->phase == PHASE_CONNECTED;
}

static bool transmit(lpl_client* client, const uint8_t* packet, size_t packet_bytes) {
    const lpl_address* server = &client->token.terms.addresses[client->server_index];
    lpl_endpoint to = {.port = server->port,
                       .family = server->family == LPL_FAMILY_IPV6 ? LPL_ENDPOINT_IPV6 : LPL_ENDPOINT_IPV4};
    memcpy(to.ip, server->ip, sizeof to.ip);
    client->connection.last_sent_ns = client->now_ns;
    client->connection.send_now = false;
    client->stats.sent_datagrams += 1;
    client->stats.sent_bytes += packet_bytes;
    return client->def.send(client->def.user, &to, packet, packet_bytes);
}

static void seal_and_transmit(lpl_client* client, uint8_t* packet, size_t payload_bytes) {
    connection* link = &client->connection;
    const size_t packet_bytes =
        lpl_packet_seal(packet, payload_bytes, link->id, ++link->sent_sequence, link->keys.client_to_server);
    /* A route that vanishes in mid-game may come back before the timeout. */
    (void)transmit(client, packet, packet_bytes);
}

static void send_data(lpl_client* client) {
    uint8_t packet[LPL_WIRE_MAX_BYTES];
    uint8_t* payload = packet + LPL_WIRE_HEADER_BYTES;
    size_t payload_bytes = lpl_ack_write(payload, &client->connection.received);
    if (client->connection.inputs.count != 0) {
        payload_bytes += lpl_input_batch_write(payload + payload_bytes, &client->connection.inputs);
    }
    client->connection.ack_due = false;
    seal_and_transmit(client, packet, payload_bytes);
}

static void send_close(lpl_client* client, lpl_reason reason) {
    for (int copy = 0; copy < LPL_CLOSE_COPIES && has_keys(client); ++copy) {
        uint8_t packet[LPL_WIRE_HEADER_BYTES + LPL_CLOSE_SECTION_BYTES + LPL_WIRE_TAG_BYTES];
        seal_and_transmit(client, packet, lpl_close_write(packet + LPL_WIRE_HEADER_BYTES, (uint16_t)reason));
    }
}

static void begin_attempt(lpl_client* client, uint32_t server_index) {
    client->phase = PHASE_HELLO;
    client->server_index = server_index;
    client->connection = (connection){.hello = {.type = LPL_PACKET_REQUEST, .token = client->token.sealed},
                                      .send_now = true,
                                      .started_ns = client->now_ns};
    randombytes_buf(client->connection.hello.client_random, LPL_CLIENT_RANDOM_BYTES);
}

static void finish(lpl_client* client, lpl_reason reason) {
    client->phase = PHASE_IDLE;
    client->reason = reason;
    sodium_memzero(&client->connection, sizeof client->connection);
    sodium_memzero(&client->token, sizeof client->token);
    lpl_replicas_clear(&client->replicas);
}

/* A client that has yet to get in moves on to the token's next server. */
static void fail(lpl_client* client, lpl_reason reason) {
    if (client->phase == PHASE_CONNECTED) {
        finish(client, reason);
        return;
    }
    /* What one server said is worth more to the player than the silence of the next. */
    const bool silence = reason == LPL_REASON_NO_ANSWER || reason == LPL_REASON_UNREACHABLE;
    if (!silence || client->reason == LPL_REASON_NONE || client->reason == LPL_REASON_UNREACHABLE) {
        client->reason = reason;
    }
    if (client->server_index + 1 < client->token.terms.address_count) {
        begin_attempt(client, client->server_index + 1);
    } else {
        finish(client, client->reason);
    }
}

static bool receive_reply(lpl_client* client, const uint8_t* packet, size_t packet_bytes) {
    connection* link = &client->connection;
    lpl_reply reply;
    if (!lpl_reply_read(packet, packet_bytes, link->hello.client_random,
                        client->token.terms.server_to_client_key, &reply)) {
        return false;
    }
    if (reply.type == LPL_PACKET_CHALLENGE) {
        /* Only the first is answered at once, or two parties could chase each other at line rate. */
        link->send_now = link->send_now || link->hello.type == LPL_PACKET_REQUEST;
        link->hello.type = LPL_PACKET_RESPONSE;
        memcpy(link->hello.cookie, reply.cookie, sizeof reply.cookie);
    } else if (reply.type == LPL_PACKET_ACCEPT) {
        lpl_connection_keys_derive(&client->token.terms, link->hello.client_random, reply.server_random,
                                   &link->keys);
        link->id = reply.connection_id;
        link->send_now = true;
        client->stats.tick_rate = reply.tick_rate;
        client->phase = PHASE_CONFIRMING;
    } else {
        fail(client, (lpl_reason)reply.reason);
    }
    return true;
}

/* Gives LPL_REASON_NONE, or why the connection cannot go on. */
static lpl_reason read_sections(lpl_client* client, const lpl_payload* payload) {
    for (size_t offset = 0; offset < payload->byte_count;) {
        lpl_section section;
        if (!lpl_section_next(payload, &offset, &section)) {
            return LPL_REASON_PROTOCOL_ERROR;
        }
        if (section.type == LPL_SECTION_CLOSE) {
            uint16_t reason = 0;
            return lpl_close_read(&section, &reason) ? (lpl_reason)reason : LPL_REASON_PROTOCOL_ERROR;
        }
        if (section.type == LPL_SECTION_SNAPSHOT) {
            const lpl_reason reason =
                lpl_replicas_apply(&client->replicas, &section, payload->sequence, &client->stats);
            if (reason != LPL_REASON_NONE) {
                return reason;
            }
            lpl_inputs_confirm(&client->connection.inputs, client->replicas.header.input_sequence);
            client->connection.ack_due = true;
        }
    }
    return LPL_REASON_NONE;
}

static bool receive_data(lpl_client* client, const uint8_t* packet, size_t packet_bytes) {
    connection* link = &client->connection;
    lpl_payload payload;
    /* The header is authenticated, so another version, type or connection fails here too. */
    if (lpl_packet_open(packet, packet_bytes, link->keys.server_to_client, &link->received, &payload) !=
        LPL_OPENED) {
        return false;
    }
    link->last_received_ns = client->now_ns;
    const lpl_reason reason = read_sections(client, &payload);
    if (reason == LPL_REASON_NONE) {
        client->phase = PHASE_CONNECTED;
        return true;
    }
    if (reason == LPL_REASON_PROTOCOL_ERROR || reason == LPL_REASON_OUT_OF_MEMORY) {
        send_close(client, reason == LPL_REASON_PROTOCOL_ERROR ? reason : LPL_REASON_QUIT);
    }
    lpl_replicas_clear(&client->replicas);
    fail(client, reason);
    return true;
}

static void receive_all(lpl_client* client) {
    for (int i = 0; i < MAX_DATAGRAMS_PER_UPDATE && client->phase != PHASE_IDLE; ++i) {
        uint8_t packet[LPL_WIRE_MAX_BYTES];
        const size_t packet_bytes = client->def.receive(client->def.user, packet, sizeof packet);
        if (packet_bytes == 0) {
            return;
        }
        const bool used = has_keys(client) ? receive_data(client, packet, packet_bytes)
                                           : receive_reply(client, packet, packet_bytes);
        client->stats.received_datagrams += 1;
        client->stats.received_bytes += packet_bytes;
        client->stats.rejected_datagrams += !used;
    }
}

static bool has_passed(const lpl_client* client, uint64_t since_ns, uint64_t duration_ms) {
    return client->now_ns - since_ns >= duration_ms * NS_PER_MS;
}

static void check_timeouts(lpl_client* client) {
    const int32_t timeout_seconds = client->token.terms.timeout_seconds;
    if (client->phase == PHASE_CONNECTED) {
        if (timeout_seconds > 0 &&
            has_passed(client, client->connection.last_received_ns, (uint64_t)timeout_seconds * 1000)) {
            send_close(client, LPL_REASON_TIMED_OUT);
            fail(client, LPL_REASON_TIMED_OUT);
        }
    } else if (client->phase != PHASE_IDLE &&
               has_passed(client, client->connection.started_ns, client->def.connect_timeout_ms)) {
        const bool answered = client->connection.hello.type == LPL_PACKET_RESPONSE;
        send_close(client, LPL_REASON_TIMED_OUT);
        fail(client, answered ? LPL_REASON_TIMED_OUT : LPL_REASON_NO_ANSWER);
    }
}

static void send_due(lpl_client* client) {
    const connection* link = &client->connection;
    const bool urgent = link->ack_due || link->inputs.count != 0;
    if (client->phase == PHASE_IDLE ||
        !(link->send_now || has_passed(client, link->last_sent_ns, urgent ? ACK_DELAY_MS : RESEND_MS))) {
        return;
    }
    if (has_keys(client)) {
        send_data(client);
        return;
    }
    uint8_t packet[LPL_WIRE_HELLO_BYTES];
    lpl_hello_write(&link->hello, client->token.terms.client_to_server_key, packet);
    if (!transmit(client, packet, sizeof packet)) {
        fail(client, LPL_REASON_UNREACHABLE);
    }
}

lpl_result lpl_client_create(const lpl_client_def* def, lpl_client** client) {
    if (client == NULL) {
        return LPL_ERROR_ARGUMENT;
    }
    *client = NULL;
    lpl_client_def chosen = lpl_client_def_default();
    if ((def != NULL && !lpl_sized_copy(&chosen, def, LPL_SIZE_THROUGH(lpl_client_def, user))) ||
        (chosen.send == NULL) != (chosen.receive == NULL) || chosen.connect_timeout_ms == 0) {
        return LPL_ERROR_ARGUMENT;
    }
    lpl_client* made = sodium_init() < 0 ? NULL : calloc(1, sizeof *made);
    if (made == NULL) {
        return LPL_ERROR_SYSTEM;
    }
    if (chosen.send == NULL) {
        made->own_socket = lpl_udp_create();
        if (made->own_socket == NULL) {
            free(made);
            return LPL_ERROR_SYSTEM;
        }
        chosen.send = lpl_udp_send;
        chosen.receive = lpl_udp_receive;
        chosen.user = made->own_socket;
    }
    made->def = chosen;
    made->stats = lpl_stats_default();
    *client = made;
    return LPL_OK;
}

void lpl_client_destroy(lpl_client* client) {
    if (client != NULL) {
        lpl_client_disconnect(client, LPL_REASON_QUIT);
        lpl_udp_destroy(client->own_socket);
        free(client);
    }
}

lpl_result lpl_client_connect(lpl_client* client, const uint8_t* token, size_t token_bytes, uint64_t now_ns) {
    if (token == NULL) {
        return LPL_ERROR_ARGUMENT;
    }
    if (client->phase != PHASE_IDLE) {
        return LPL_ERROR_STATE;
    }
    if (token_bytes != LPL_NETCODE_TOKEN_BYTES || !lpl_netcode_read(token, &client->token)) {
        return LPL_ERROR_TOKEN;
    }
    client->now_ns = now_ns;
    client->reason = LPL_REASON_NONE;
    client->stats = lpl_stats_default();
    begin_attempt(client, 0);
    return LPL_OK;
}

lpl_state lpl_client_update(lpl_client* client, uint64_t now_ns) {
    /* A clock that steps back must not look like a very long silence. */
    client->now_ns = now_ns > client->now_ns ? now_ns : client->now_ns;
    /* Reading comes first, so that a pause of our own is not taken for the server's silence. */
    receive_all(client);
    check_timeouts(client);
    send_due(client);
    return lpl_client_state(client);
}

lpl_result lpl_client_send_input(lpl_client* client, const lpl_input* input) {
    lpl_input whole = lpl_input_default();
    if (!lpl_sized_copy(&whole, input, LPL_SIZE_THROUGH(lpl_input, jump))) {
        return LPL_ERROR_ARGUMENT;
    }
    if (client->phase != PHASE_CONNECTED) {
        return LPL_ERROR_STATE;
    }
    lpl_inputs_push(&client->connection.inputs, &whole);
    send_data(client);
    return LPL_OK;
}

void lpl_client_disconnect(lpl_client* client, lpl_reason reason) {
    if (client->phase != PHASE_IDLE) {
        const bool games_own = reason >= LPL_REASON_GAME_FIRST && reason <= LPL_REASON_GAME_LAST;
        const lpl_reason given = games_own ? reason : LPL_REASON_QUIT;
        send_close(client, given);
        finish(client, given);
    }
}

lpl_state lpl_client_state(const lpl_client* client) {
    if (client->phase == PHASE_IDLE) {
        return LPL_STATE_DISCONNECTED;
    }
    return client->phase == PHASE_CONNECTED ? LPL_STATE_CONNECTED : LPL_STATE_CONNECTING;
}

lpl_reason lpl_client_reason(const lpl_client* client) {
    return client->phase == PHASE_IDLE ? client->reason : LPL_REASON_NONE;
}

size_t lpl_client_entity_count(const lpl_client* client) {
    return client->replicas.count;
}

static bool describe(const lpl_client* client, uint32_t handle, lpl_entity* entity) {
    lpl_entity whole = lpl_entity_default();
    return lpl_replicas_describe(&client->replicas, handle, &whole) &&
           lpl_sized_copy(entity, &whole, LPL_SIZE_THROUGH(lpl_entity, is_own_avatar));
}

bool lpl_client_entity(const lpl_client* client, size_t index, lpl_entity* entity) {
    return index < client->replicas.count && describe(client, client->replicas.list[index], entity);
}

bool lpl_client_avatar(const lpl_client* client, lpl_entity* entity) {
    return describe(client, client->replicas.header.avatar_handle, entity);
}

lpl_result lpl_client_stats(const lpl_client* client, lpl_stats* stats) {
    const bool copied = lpl_sized_copy(stats, &client->stats, LPL_SIZE_THROUGH(lpl_stats, sent_bytes));
    return copied ? LPL_OK : LPL_ERROR_ARGUMENT;
}
