/* The connect token of netcode 1.02. Call sodium_init() before anything here. */
#ifndef LPL_PROTO_TOKEN_H
#define LPL_PROTO_TOKEN_H

#include "proto/address.h"

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    LPL_NETCODE_TOKEN_BYTES = 2048,
    LPL_NETCODE_PRIVATE_BYTES = 1024,
    LPL_NETCODE_NONCE_BYTES = 24,
    LPL_NETCODE_USER_DATA_BYTES = 256,
    LPL_NETCODE_MAX_ADDRESSES = 32,
    LPL_KEY_BYTES = 32
};

/* What a server with no key of its own uses. It is published, so it protects nothing. */
extern const uint8_t lpl_development_key[LPL_KEY_BYTES];

/* The fields that a token holds twice: in the clear for the client, and sealed for the server. */
typedef struct lpl_netcode_configuration {
    int32_t timeout_seconds; /* none unless positive */
    uint32_t address_count;
    lpl_address addresses[LPL_NETCODE_MAX_ADDRESSES];
    uint8_t client_to_server_key[LPL_KEY_BYTES];
    uint8_t server_to_client_key[LPL_KEY_BYTES];
} lpl_netcode_configuration;

/* What the client passes to the server unread. */
typedef struct lpl_netcode_sealed {
    uint64_t protocol_id;
    uint64_t expire_unix_seconds;
    uint8_t nonce[LPL_NETCODE_NONCE_BYTES];
    uint8_t bytes[LPL_NETCODE_PRIVATE_BYTES];
} lpl_netcode_sealed;

typedef struct lpl_netcode_public {
    uint64_t create_unix_seconds;
    lpl_netcode_sealed sealed;
    lpl_netcode_configuration configuration;
} lpl_netcode_public;

typedef struct lpl_netcode_private {
    uint64_t client_id;
    lpl_netcode_configuration configuration;
    uint8_t user_data[LPL_NETCODE_USER_DATA_BYTES];
    bool spectator; /* our one addition to the format, in bytes that it leaves zero */
} lpl_netcode_private;

/* Seals `contents` under a random nonce. False if its addresses are not 1 to 32 valid ones. */
bool lpl_netcode_mint(const lpl_netcode_private* contents, uint64_t protocol_id, uint64_t create_unix_seconds,
                      uint64_t expire_unix_seconds, const uint8_t key[LPL_KEY_BYTES],
                      uint8_t token[LPL_NETCODE_TOKEN_BYTES]);

bool lpl_netcode_read(const uint8_t token[LPL_NETCODE_TOKEN_BYTES], lpl_netcode_public* out);

/* True proves the protocol id and the expiry too. Comparing them with the server's is the caller's job. */
bool lpl_netcode_open(const lpl_netcode_sealed* sealed, const uint8_t key[LPL_KEY_BYTES],
                      lpl_netcode_private* out);

#ifdef __cplusplus
}
#endif

#endif
