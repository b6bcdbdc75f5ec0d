#include "proto/connection/token.h"

#include "proto/bytes.h"

#include <sodium.h>
#include <string.h>

/* Exactly 32 characters, with no terminator. */
const uint8_t lpl_development_key[LPL_KEY_BYTES] = "lplserverd development key 00001";

static const char version[] = "NETCODE 1.02";

enum {
    PROTOCOL_OFFSET = sizeof version,
    CREATE_OFFSET = PROTOCOL_OFFSET + 8,
    EXPIRE_OFFSET = CREATE_OFFSET + 8,
    NONCE_OFFSET = EXPIRE_OFFSET + 8,
    PRIVATE_OFFSET = NONCE_OFFSET + LPL_NETCODE_NONCE_BYTES,
    CONFIGURATION_OFFSET = PRIVATE_OFFSET + LPL_NETCODE_PRIVATE_BYTES,
    PLAIN_BYTES = LPL_NETCODE_PRIVATE_BYTES - crypto_aead_xchacha20poly1305_ietf_ABYTES,
    GRANT_OFFSET = PLAIN_BYTES - crypto_auth_hmacsha256_BYTES,
    ASSOCIATED_BYTES = sizeof version + 8 + 8,
    MAX_CONFIGURATION_BYTES = 4 + 4 + LPL_NETCODE_MAX_ADDRESSES * (1 + 16 + 2) + 2 * LPL_KEY_BYTES
};

/* The longest configuration fits in both places, so checking the address count is the only bound needed. */
_Static_assert(CONFIGURATION_OFFSET + MAX_CONFIGURATION_BYTES <= LPL_NETCODE_TOKEN_BYTES,
               "public configuration");
_Static_assert(8 + MAX_CONFIGURATION_BYTES + LPL_NETCODE_USER_DATA_BYTES <= GRANT_OFFSET,
               "private configuration");

/* The format stores IPv6 as eight little-endian groups, which swaps each pair of network-order bytes. */
static void swap_pairs(uint8_t to[16], const uint8_t from[16]) {
    for (int i = 0; i < 16; ++i) {
        to[i] = from[i ^ 1];
    }
}

/* Returns the end of what it wrote, or null. */
static uint8_t* write_configuration(uint8_t* at, const lpl_netcode_configuration* configuration) {
    if (configuration->address_count < 1 || configuration->address_count > LPL_NETCODE_MAX_ADDRESSES) {
        return NULL;
    }
    lpl_store_u32(at, (uint32_t)configuration->timeout_seconds);
    lpl_store_u32(at + 4, configuration->address_count);
    at += 8;
    for (uint32_t i = 0; i < configuration->address_count; ++i) {
        const lpl_address* address = &configuration->addresses[i];
        *at++ = (uint8_t)address->family;
        if (address->family == LPL_FAMILY_IPV4) {
            memcpy(at, address->ip, 4);
            at += 4;
        } else if (address->family == LPL_FAMILY_IPV6) {
            swap_pairs(at, address->ip);
            at += 16;
        } else {
            return NULL;
        }
        lpl_store_u16(at, address->port);
        at += 2;
    }
    memcpy(at, configuration->client_to_server_key, LPL_KEY_BYTES);
    memcpy(at + LPL_KEY_BYTES, configuration->server_to_client_key, LPL_KEY_BYTES);
    return at + 2 * LPL_KEY_BYTES;
}

/* Returns the end of what it read, or null. */
static const uint8_t* read_configuration(const uint8_t* at, lpl_netcode_configuration* configuration) {
    memset(configuration, 0, sizeof *configuration);
    configuration->timeout_seconds = (int32_t)lpl_load_u32(at);
    configuration->address_count = lpl_load_u32(at + 4);
    at += 8;
    if (configuration->address_count < 1 || configuration->address_count > LPL_NETCODE_MAX_ADDRESSES) {
        return NULL;
    }
    for (uint32_t i = 0; i < configuration->address_count; ++i) {
        lpl_address* address = &configuration->addresses[i];
        const uint8_t family = *at++;
        if (family == LPL_FAMILY_IPV4) {
            address->family = LPL_FAMILY_IPV4;
            memcpy(address->ip, at, 4);
            at += 4;
        } else if (family == LPL_FAMILY_IPV6) {
            uint8_t ip[16];
            swap_pairs(ip, at);
            *address = lpl_address_from_ipv6(ip, 0);
            at += 16;
        } else {
            return NULL;
        }
        address->port = lpl_load_u16(at);
        at += 2;
    }
    memcpy(configuration->client_to_server_key, at, LPL_KEY_BYTES);
    memcpy(configuration->server_to_client_key, at + LPL_KEY_BYTES, LPL_KEY_BYTES);
    return at + 2 * LPL_KEY_BYTES;
}

static void write_associated(uint8_t out[ASSOCIATED_BYTES], uint64_t protocol_id, uint64_t expire) {
    memcpy(out, version, sizeof version);
    lpl_store_u64(out + sizeof version, protocol_id);
    lpl_store_u64(out + sizeof version + 8, expire);
}

/* The proof that a token admits a spectator. It takes the key, so no text that a back end passes on can hold
 * it, even text that overruns the user data. It covers the nonce, so it is of no use in another token. */
static void write_spectator_grant(uint8_t out[crypto_auth_hmacsha256_BYTES],
                                  const uint8_t nonce[LPL_NETCODE_NONCE_BYTES],
                                  const uint8_t key[LPL_KEY_BYTES]) {
    static const char purpose[] = "lplserverd spectator";
    uint8_t message[sizeof purpose + LPL_NETCODE_NONCE_BYTES];
    memcpy(message, purpose, sizeof purpose);
    memcpy(message + sizeof purpose, nonce, LPL_NETCODE_NONCE_BYTES);
    crypto_auth_hmacsha256(out, message, sizeof message, key);
}

static bool grants_spectator(const uint8_t plain[PLAIN_BYTES], const uint8_t nonce[LPL_NETCODE_NONCE_BYTES],
                             const uint8_t key[LPL_KEY_BYTES]) {
    uint8_t grant[crypto_auth_hmacsha256_BYTES];
    if (sodium_is_zero(plain + GRANT_OFFSET, sizeof grant)) {
        return false;
    }
    write_spectator_grant(grant, nonce, key);
    return sodium_memcmp(grant, plain + GRANT_OFFSET, sizeof grant) == 0;
}

bool lpl_netcode_mint(const lpl_netcode_private* contents, uint64_t protocol_id, uint64_t create_unix_seconds,
                      uint64_t expire_unix_seconds, const uint8_t key[LPL_KEY_BYTES],
                      uint8_t token[LPL_NETCODE_TOKEN_BYTES]) {
    memset(token, 0, LPL_NETCODE_TOKEN_BYTES);
    if (write_configuration(token + CONFIGURATION_OFFSET, &contents->configuration) == NULL) {
        return false;
    }
    memcpy(token, version, sizeof version);
    lpl_store_u64(token + PROTOCOL_OFFSET, protocol_id);
    lpl_store_u64(token + CREATE_OFFSET, create_unix_seconds);
    lpl_store_u64(token + EXPIRE_OFFSET, expire_unix_seconds);
    randombytes_buf(token + NONCE_OFFSET, LPL_NETCODE_NONCE_BYTES);

    uint8_t* plain = token + PRIVATE_OFFSET;
    lpl_store_u64(plain, contents->client_id);
    memcpy(write_configuration(plain + 8, &contents->configuration), contents->user_data,
           LPL_NETCODE_USER_DATA_BYTES);
    if (contents->spectator) {
        write_spectator_grant(plain + GRANT_OFFSET, token + NONCE_OFFSET, key);
    }

    uint8_t associated[ASSOCIATED_BYTES];
    write_associated(associated, protocol_id, expire_unix_seconds);
    crypto_aead_xchacha20poly1305_ietf_encrypt(plain, NULL, plain, PLAIN_BYTES, associated, sizeof associated,
                                               NULL, token + NONCE_OFFSET, key);
    return true;
}

bool lpl_netcode_read(const uint8_t token[LPL_NETCODE_TOKEN_BYTES], lpl_netcode_public* out) {
    out->create_unix_seconds = lpl_load_u64(token + CREATE_OFFSET);
    out->sealed.protocol_id = lpl_load_u64(token + PROTOCOL_OFFSET);
    out->sealed.expire_unix_seconds = lpl_load_u64(token + EXPIRE_OFFSET);
    memcpy(out->sealed.nonce, token + NONCE_OFFSET, LPL_NETCODE_NONCE_BYTES);
    memcpy(out->sealed.bytes, token + PRIVATE_OFFSET, LPL_NETCODE_PRIVATE_BYTES);
    return memcmp(token, version, sizeof version) == 0 &&
           out->create_unix_seconds <= out->sealed.expire_unix_seconds &&
           read_configuration(token + CONFIGURATION_OFFSET, &out->configuration) != NULL;
}

bool lpl_netcode_open(const lpl_netcode_sealed* sealed, const uint8_t key[LPL_KEY_BYTES],
                      lpl_netcode_private* out) {
    uint8_t associated[ASSOCIATED_BYTES];
    write_associated(associated, sealed->protocol_id, sealed->expire_unix_seconds);
    uint8_t plain[PLAIN_BYTES];
    if (crypto_aead_xchacha20poly1305_ietf_decrypt(plain, NULL, NULL, sealed->bytes, sizeof sealed->bytes,
                                                   associated, sizeof associated, sealed->nonce, key) != 0) {
        return false;
    }
    out->client_id = lpl_load_u64(plain);
    const uint8_t* user_data = read_configuration(plain + 8, &out->configuration);
    if (user_data != NULL) {
        memcpy(out->user_data, user_data, LPL_NETCODE_USER_DATA_BYTES);
    }
    out->spectator = grants_spectator(plain, sealed->nonce, key);
    sodium_memzero(plain, sizeof plain);
    return user_data != NULL;
}
