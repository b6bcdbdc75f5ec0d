#include "proto/connection/handshake.h"

#include "proto/bytes.h"
#include "proto/connection/packet.h"

#include <sodium.h>
#include <string.h>

enum {
    PROTOCOL_OFFSET = LPL_WIRE_HEADER_BYTES,
    EXPIRE_OFFSET = PROTOCOL_OFFSET + 8,
    NONCE_OFFSET = EXPIRE_OFFSET + 8,
    PRIVATE_OFFSET = NONCE_OFFSET + LPL_NETCODE_NONCE_BYTES,
    RANDOM_OFFSET = PRIVATE_OFFSET + LPL_NETCODE_PRIVATE_BYTES,
    COOKIE_OFFSET = RANDOM_OFFSET + LPL_CLIENT_RANDOM_BYTES,
    LOGIN_OFFSET = COOKIE_OFFSET + LPL_COOKIE_BYTES,
    TAG_OFFSET = LOGIN_OFFSET + 8
};

_Static_assert(TAG_OFFSET + LPL_WIRE_TAG_BYTES == LPL_WIRE_HELLO_BYTES, "hello layout");
_Static_assert(LPL_REPLY_MAX_BYTES <= LPL_WIRE_HELLO_BYTES, "a reply must not amplify its request");
_Static_assert(LPL_CLIENT_RANDOM_BYTES == crypto_generichash_blake2b_SALTBYTES, "the salt");

/* One label for each use of a token's keys, padded with zeros. */
typedef uint8_t label[crypto_generichash_blake2b_PERSONALBYTES];
static const label tag_label = "lpl1 handshake";
static const label client_key_label = "lpl1 client key";
static const label server_key_label = "lpl1 server key";

static void compute_tag(uint8_t* tag, const uint8_t* packet, size_t tagged_bytes,
                        const uint8_t* client_random, const uint8_t* key) {
    crypto_generichash_blake2b_salt_personal(tag, LPL_WIRE_TAG_BYTES, packet, tagged_bytes, key,
                                             LPL_KEY_BYTES, client_random, tag_label);
}

static bool verify_tag(const uint8_t* packet, size_t tagged_bytes, const uint8_t* client_random,
                       const uint8_t* key) {
    uint8_t expected[LPL_WIRE_TAG_BYTES];
    compute_tag(expected, packet, tagged_bytes, client_random, key);
    return crypto_verify_16(expected, packet + tagged_bytes) == 0;
}

void lpl_hello_write(const lpl_hello* hello, const uint8_t client_to_server_key[LPL_KEY_BYTES],
                     uint8_t packet[LPL_WIRE_HELLO_BYTES]) {
    lpl_header_write(packet, hello->type, 0, 0);
    lpl_store_u64(packet + PROTOCOL_OFFSET, hello->token.protocol_id);
    lpl_store_u64(packet + EXPIRE_OFFSET, hello->token.expire_unix_seconds);
    memcpy(packet + NONCE_OFFSET, hello->token.nonce, LPL_NETCODE_NONCE_BYTES);
    memcpy(packet + PRIVATE_OFFSET, hello->token.bytes, LPL_NETCODE_PRIVATE_BYTES);
    memcpy(packet + RANDOM_OFFSET, hello->client_random, LPL_CLIENT_RANDOM_BYTES);
    memcpy(packet + COOKIE_OFFSET, hello->cookie, LPL_COOKIE_BYTES);
    lpl_store_u64(packet + LOGIN_OFFSET, hello->login);
    compute_tag(packet + TAG_OFFSET, packet, TAG_OFFSET, hello->client_random, client_to_server_key);
}

bool lpl_hello_read(const uint8_t* packet, size_t packet_bytes, lpl_hello* out) {
    lpl_header header;
    if (packet_bytes != LPL_WIRE_HELLO_BYTES || !lpl_header_read(packet, packet_bytes, &header)) {
        return false;
    }
    out->type = header.type;
    out->token.protocol_id = lpl_load_u64(packet + PROTOCOL_OFFSET);
    out->token.expire_unix_seconds = lpl_load_u64(packet + EXPIRE_OFFSET);
    memcpy(out->token.nonce, packet + NONCE_OFFSET, LPL_NETCODE_NONCE_BYTES);
    memcpy(out->token.bytes, packet + PRIVATE_OFFSET, LPL_NETCODE_PRIVATE_BYTES);
    memcpy(out->client_random, packet + RANDOM_OFFSET, LPL_CLIENT_RANDOM_BYTES);
    memcpy(out->cookie, packet + COOKIE_OFFSET, LPL_COOKIE_BYTES);
    out->login = lpl_load_u64(packet + LOGIN_OFFSET);
    return true;
}

bool lpl_hello_verify(const uint8_t packet[LPL_WIRE_HELLO_BYTES],
                      const uint8_t client_to_server_key[LPL_KEY_BYTES]) {
    return verify_tag(packet, TAG_OFFSET, packet + RANDOM_OFFSET, client_to_server_key);
}

/* The header and the known body; 0 for a type that is not a reply. */
static size_t reply_bytes(uint8_t type) {
    switch (type) {
    case LPL_PACKET_CHALLENGE:
        return LPL_WIRE_HEADER_BYTES + LPL_COOKIE_BYTES;
    case LPL_PACKET_ACCEPT:
        return LPL_WIRE_HEADER_BYTES + LPL_SERVER_RANDOM_BYTES + 2 + 8;
    case LPL_PACKET_DENY:
        return LPL_WIRE_HEADER_BYTES + 2;
    default:
        return 0;
    }
}

size_t lpl_reply_write(const lpl_reply* reply, const uint8_t client_random[LPL_CLIENT_RANDOM_BYTES],
                       const uint8_t server_to_client_key[LPL_KEY_BYTES],
                       uint8_t packet[LPL_REPLY_MAX_BYTES]) {
    lpl_header_write(packet, reply->type, reply->connection_id, 0);
    uint8_t* body = packet + LPL_WIRE_HEADER_BYTES;
    if (reply->type == LPL_PACKET_CHALLENGE) {
        memcpy(body, reply->cookie, LPL_COOKIE_BYTES);
    } else if (reply->type == LPL_PACKET_ACCEPT) {
        memcpy(body, reply->server_random, LPL_SERVER_RANDOM_BYTES);
        lpl_store_u16(body + LPL_SERVER_RANDOM_BYTES, reply->tick_rate);
        lpl_store_u64(body + LPL_SERVER_RANDOM_BYTES + 2, reply->login);
    } else {
        lpl_store_u16(body, reply->reason);
    }
    const size_t tagged_bytes = reply_bytes(reply->type);
    compute_tag(packet + tagged_bytes, packet, tagged_bytes, client_random, server_to_client_key);
    return tagged_bytes + LPL_WIRE_TAG_BYTES;
}

bool lpl_reply_read(const uint8_t* packet, size_t packet_bytes,
                    const uint8_t client_random[LPL_CLIENT_RANDOM_BYTES],
                    const uint8_t server_to_client_key[LPL_KEY_BYTES], lpl_reply* out) {
    lpl_header header;
    if (!lpl_header_read(packet, packet_bytes, &header) || header.version != LPL_WIRE_VERSION) {
        return false;
    }
    /* A longer body is a newer server's, and its tail is ignored. */
    const size_t tagged_bytes = packet_bytes - LPL_WIRE_TAG_BYTES;
    const size_t known_bytes = reply_bytes(header.type);
    if (known_bytes == 0 || tagged_bytes < known_bytes ||
        !verify_tag(packet, tagged_bytes, client_random, server_to_client_key)) {
        return false;
    }
    memset(out, 0, sizeof *out);
    out->type = header.type;
    out->connection_id = header.connection_id;
    const uint8_t* body = packet + LPL_WIRE_HEADER_BYTES;
    if (header.type == LPL_PACKET_CHALLENGE) {
        memcpy(out->cookie, body, LPL_COOKIE_BYTES);
    } else if (header.type == LPL_PACKET_ACCEPT) {
        memcpy(out->server_random, body, LPL_SERVER_RANDOM_BYTES);
        out->tick_rate = lpl_load_u16(body + LPL_SERVER_RANDOM_BYTES);
        out->login = lpl_load_u64(body + LPL_SERVER_RANDOM_BYTES + 2);
    } else {
        out->reason = lpl_load_u16(body);
    }
    return true;
}

bool lpl_is_any_request(const uint8_t* packet, size_t packet_bytes) {
    return packet_bytes >= LPL_WIRE_LEAST_REQUEST_BYTES && packet[LPL_WIRE_VERSION_OFFSET] != 0 &&
           packet[LPL_WIRE_TYPE_OFFSET] == LPL_PACKET_REQUEST &&
           lpl_load_u64(packet + LPL_WIRE_CONNECTION_OFFSET) == 0;
}

void lpl_version_refusal_write(const uint8_t* request, size_t request_bytes,
                               uint8_t packet[LPL_VERSION_REFUSAL_BYTES]) {
    lpl_header_write(packet, LPL_PACKET_VERSION, 0, 0);
    memcpy(packet + LPL_WIRE_HEADER_BYTES, request + request_bytes - LPL_WIRE_TAG_BYTES, LPL_WIRE_TAG_BYTES);
}

bool lpl_version_refusal_read(const uint8_t* packet, size_t packet_bytes,
                              const uint8_t request[LPL_WIRE_HELLO_BYTES]) {
    return packet_bytes == LPL_VERSION_REFUSAL_BYTES && packet[LPL_WIRE_VERSION_OFFSET] != LPL_WIRE_VERSION &&
           packet[LPL_WIRE_TYPE_OFFSET] == LPL_PACKET_VERSION &&
           crypto_verify_16(packet + LPL_WIRE_HEADER_BYTES, request + TAG_OFFSET) == 0;
}

void lpl_connection_keys_derive(const lpl_netcode_configuration* configuration,
                                const uint8_t client_random[LPL_CLIENT_RANDOM_BYTES],
                                const uint8_t server_random[LPL_SERVER_RANDOM_BYTES],
                                lpl_connection_keys* out) {
    crypto_generichash_blake2b_salt_personal(out->client_to_server, LPL_KEY_BYTES, server_random,
                                             LPL_SERVER_RANDOM_BYTES, configuration->client_to_server_key,
                                             LPL_KEY_BYTES, client_random, client_key_label);
    crypto_generichash_blake2b_salt_personal(out->server_to_client, LPL_KEY_BYTES, server_random,
                                             LPL_SERVER_RANDOM_BYTES, configuration->server_to_client_key,
                                             LPL_KEY_BYTES, client_random, server_key_label);
}
