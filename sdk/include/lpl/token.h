/** @file
 * Minting connect tokens, in the netcode 1.02 format.
 *
 * A game's back end mints a token for a player who has logged in, and hands it over by HTTPS. The key is
 * shared by the back end and the servers: never ship it in a client.
 */
#ifndef LPL_TOKEN_H
#define LPL_TOKEN_H

#include "lpl/common.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The sizes of the format. */
enum {
    LPL_TOKEN_BYTES = 2048,          /**< A token. */
    LPL_TOKEN_KEY_BYTES = 32,        /**< The key that seals tokens. */
    LPL_TOKEN_USER_DATA_BYTES = 256, /**< The game's part of a token. */
    LPL_TOKEN_MAX_SERVERS = 32       /**< The most addresses that a token lists. */
};

/** What a token grants. */
typedef struct lpl_token_def {
    /** Its `sizeof`. */
    uint32_t size;
    /** Seconds of silence after which either side hangs up; negative for never. Default 10. */
    int32_t timeout_seconds;
    /** Must equal the server's `auth.protocol_id`. Default 0. */
    uint64_t protocol_id;
    /** The player. A second connection with the same id replaces the first. */
    uint64_t player_id;
    /** The time of minting, in seconds since 1970. It has no default. */
    uint64_t now_unix_seconds;
    /** For how long the token can start a connection. Default 300. */
    uint32_t lifetime_seconds;
    /** From 1 to #LPL_TOKEN_MAX_SERVERS. */
    uint32_t server_count;
    /** Like "192.0.2.1:7777" or "[2001:db8::1]:7777". The client tries them in order. */
    const char* const* servers;
    /** Read by the server, hidden from the client. May be null. */
    const void* user_data;
    /** At most #LPL_TOKEN_USER_DATA_BYTES; the rest is zero. */
    size_t user_data_bytes;
    /** Admits a spectator, who has no avatar and can look anywhere. No user data can grant this. */
    bool spectator;
} lpl_token_def;

/** Set at least `player_id`, `now_unix_seconds`, `servers` and `server_count`. */
static inline lpl_token_def lpl_token_def_default(void) {
    const lpl_token_def def = {sizeof(lpl_token_def), 10, 0, 0, 0, 300, 0, LPL_NULL, LPL_NULL, 0, false};
    return def;
}

/** Mints a token with fresh random connection keys. Safe to call from any thread, like all here.
 * @return #LPL_ERROR_ADDRESS for a server that is not an IP address and port. */
LPL_API lpl_result lpl_token_mint(const lpl_token_def* def, const uint8_t key[LPL_TOKEN_KEY_BYTES],
                                  uint8_t token[LPL_TOKEN_BYTES]);

/** The #LPL_TOKEN_KEY_BYTES that a server with no `auth.key_file` uses. Everyone knows them. */
LPL_API const uint8_t* lpl_token_development_key(void);

/** Makes a new secret key.
 * @return #LPL_ERROR_SYSTEM if the host has no random numbers. */
LPL_API lpl_result lpl_token_key_generate(uint8_t key[LPL_TOKEN_KEY_BYTES]);

/** Reads the text of a key file: 64 hexadecimal digits. White space and a byte order mark around them are
 * ignored. The text need not end in a zero.
 * @return #LPL_ERROR_KEY for any other text, and `key` then holds nothing of use. */
LPL_API lpl_result lpl_token_key_parse(const char* text, size_t text_bytes, uint8_t key[LPL_TOKEN_KEY_BYTES]);

#ifdef __cplusplus
}
#endif

#endif
