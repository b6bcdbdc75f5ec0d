/* The packets that turn a connect token into a connection.
 *
 * None of them is encrypted, so none needs a nonce, and a token can be used any number of times without a
 * key and nonce pair repeating. Each ends in a keyed hash that is salted with the client's random number. */
#ifndef LPL_PROTO_HANDSHAKE_H
#define LPL_PROTO_HANDSHAKE_H

#include "proto/connection/token.h"
#include "proto/wire.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define LPL_CLIENT_RANDOM_BYTES 16
#define LPL_SERVER_RANDOM_BYTES 32
#define LPL_COOKIE_BYTES 24
#define LPL_REPLY_MAX_BYTES (LPL_WIRE_HEADER_BYTES + LPL_SERVER_RANDOM_BYTES + 2 + 8 + LPL_WIRE_TAG_BYTES)

/* A request, or a response, which is the request again with the challenge's cookie filled in. Repeating the
 * token is what lets the server keep nothing between the two. */
typedef struct lpl_hello {
    uint8_t type;
    lpl_netcode_sealed token;
    uint8_t client_random[LPL_CLIENT_RANDOM_BYTES];
    uint8_t cookie[LPL_COOKIE_BYTES];
    /* 0 to log in. A client that reconnects by itself repeats the number from its last accept, by which the
     * server tells whether the player has logged in again since. A later login has a higher number. */
    uint64_t login;
} lpl_hello;

void lpl_hello_write(const lpl_hello* hello, const uint8_t client_to_server_key[LPL_KEY_BYTES],
                     uint8_t packet[LPL_WIRE_HELLO_BYTES]);
/* Checks only the length, since the key for lpl_hello_verify() is inside the token. */
bool lpl_hello_read(const uint8_t* packet, size_t packet_bytes, lpl_hello* out);
bool lpl_hello_verify(const uint8_t packet[LPL_WIRE_HELLO_BYTES],
                      const uint8_t client_to_server_key[LPL_KEY_BYTES]);

/* The server's answer to a hello. Its type says which fields count. */
typedef struct lpl_reply {
    uint8_t type;
    uint8_t cookie[LPL_COOKIE_BYTES];               /* challenge */
    uint16_t reason;                                /* deny */
    uint16_t tick_rate;                             /* accept */
    uint32_t connection_id;                         /* accept */
    uint8_t server_random[LPL_SERVER_RANDOM_BYTES]; /* accept */
    uint64_t login;                                 /* accept */
} lpl_reply;

/* Returns the packet's length. */
size_t lpl_reply_write(const lpl_reply* reply, const uint8_t client_random[LPL_CLIENT_RANDOM_BYTES],
                       const uint8_t server_to_client_key[LPL_KEY_BYTES],
                       uint8_t packet[LPL_REPLY_MAX_BYTES]);
/* True only for an authentic answer to the hello that carried `client_random`. */
bool lpl_reply_read(const uint8_t* packet, size_t packet_bytes,
                    const uint8_t client_random[LPL_CLIENT_RANDOM_BYTES],
                    const uint8_t server_to_client_key[LPL_KEY_BYTES], lpl_reply* out);

/* The answer to a request of another version, which is the same in every version. It has no tag, since those
 * may differ. It repeats the request's last bytes instead, which only one who saw the request can know. */
#define LPL_VERSION_REFUSAL_BYTES (LPL_WIRE_HEADER_BYTES + LPL_WIRE_TAG_BYTES)

/* Whether it has the shape that a request has in every version. */
bool lpl_is_any_request(const uint8_t* packet, size_t packet_bytes);
void lpl_version_refusal_write(const uint8_t* request, size_t request_bytes,
                               uint8_t packet[LPL_VERSION_REFUSAL_BYTES]);
/* True only for the answer to that request, from a server of another version. */
bool lpl_version_refusal_read(const uint8_t* packet, size_t packet_bytes,
                              const uint8_t request[LPL_WIRE_HELLO_BYTES]);

typedef struct lpl_connection_keys {
    uint8_t client_to_server[LPL_KEY_BYTES];
    uint8_t server_to_client[LPL_KEY_BYTES];
} lpl_connection_keys;

/* Both sides add randomness, so a replay aimed at either one leads to keys that were never used before. */
void lpl_connection_keys_derive(const lpl_netcode_configuration* configuration,
                                const uint8_t client_random[LPL_CLIENT_RANDOM_BYTES],
                                const uint8_t server_random[LPL_SERVER_RANDOM_BYTES],
                                lpl_connection_keys* out);

#ifdef __cplusplus
}
#endif

#endif
