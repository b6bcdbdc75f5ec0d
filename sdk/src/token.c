#include "lpl/token.h"

#include "proto/connection/token.h"
#include "sized.h"

#include <sodium.h>

_Static_assert((int)LPL_TOKEN_BYTES == (int)LPL_NETCODE_TOKEN_BYTES &&
                   (int)LPL_TOKEN_KEY_BYTES == (int)LPL_KEY_BYTES &&
                   (int)LPL_TOKEN_USER_DATA_BYTES == (int)LPL_NETCODE_USER_DATA_BYTES &&
                   (int)LPL_TOKEN_MAX_SERVERS == (int)LPL_NETCODE_MAX_ADDRESSES,
               "the public sizes are the format's");

lpl_result lpl_token_mint(const lpl_token_def* def, const uint8_t key[LPL_TOKEN_KEY_BYTES],
                          uint8_t token[LPL_TOKEN_BYTES]) {
    lpl_token_def grant = lpl_token_def_default();
    if (!lpl_sized_copy(&grant, def, LPL_SIZE_THROUGH(lpl_token_def, spectator)) || key == NULL ||
        token == NULL || grant.servers == NULL || grant.server_count < 1 ||
        grant.server_count > LPL_TOKEN_MAX_SERVERS || grant.user_data_bytes > LPL_TOKEN_USER_DATA_BYTES ||
        (grant.user_data == NULL && grant.user_data_bytes != 0) || grant.now_unix_seconds == 0 ||
        grant.now_unix_seconds > UINT64_MAX - grant.lifetime_seconds) {
        return LPL_ERROR_ARGUMENT;
    }
    lpl_netcode_private contents = {
        .client_id = grant.player_id,
        .configuration = {.timeout_seconds = grant.timeout_seconds, .address_count = grant.server_count},
        .spectator = grant.spectator};
    for (uint32_t i = 0; i < grant.server_count; ++i) {
        if (grant.servers[i] == NULL ||
            !lpl_address_parse(grant.servers[i], &contents.configuration.addresses[i])) {
            return LPL_ERROR_ADDRESS;
        }
    }
    if (grant.user_data != NULL) {
        memcpy(contents.user_data, grant.user_data, grant.user_data_bytes);
    }
    if (sodium_init() < 0) {
        return LPL_ERROR_SYSTEM;
    }
    randombytes_buf(contents.configuration.client_to_server_key, LPL_KEY_BYTES);
    randombytes_buf(contents.configuration.server_to_client_key, LPL_KEY_BYTES);
    const bool minted = lpl_netcode_mint(&contents, grant.protocol_id, grant.now_unix_seconds,
                                         grant.now_unix_seconds + grant.lifetime_seconds, key, token);
    sodium_memzero(&contents, sizeof contents);
    return minted ? LPL_OK : LPL_ERROR_ARGUMENT;
}

const uint8_t* lpl_token_development_key(void) {
    return lpl_development_key;
}

lpl_result lpl_token_key_generate(uint8_t key[LPL_TOKEN_KEY_BYTES]) {
    if (key == NULL) {
        return LPL_ERROR_ARGUMENT;
    }
    if (sodium_init() < 0) {
        return LPL_ERROR_SYSTEM;
    }
    randombytes_buf(key, LPL_TOKEN_KEY_BYTES);
    return LPL_OK;
}

static bool is_space(char c) {
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

lpl_result lpl_token_key_parse(const char* text, size_t text_bytes, uint8_t key[LPL_TOKEN_KEY_BYTES]) {
    if (text == NULL || key == NULL) {
        return LPL_ERROR_ARGUMENT;
    }
    size_t begin = text_bytes >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    size_t end = text_bytes;
    while (begin < end && is_space(text[begin])) {
        ++begin;
    }
    while (begin < end && is_space(text[end - 1])) {
        --end;
    }
    const bool valid =
        end - begin == 2 * LPL_TOKEN_KEY_BYTES &&
        sodium_hex2bin(key, LPL_TOKEN_KEY_BYTES, text + begin, end - begin, NULL, NULL, NULL) == 0;
    return valid ? LPL_OK : LPL_ERROR_KEY;
}
