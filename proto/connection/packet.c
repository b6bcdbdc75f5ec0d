#include "proto/connection/packet.h"

#include "proto/bytes.h"

#include <sodium.h>

enum { NONCE_BYTES = crypto_aead_chacha20poly1305_ietf_NPUBBYTES, SECTION_TYPE_BITS = 5 };

_Static_assert(LPL_WIRE_TAG_BYTES == crypto_aead_chacha20poly1305_ietf_ABYTES, "tag length");
_Static_assert(LPL_WIRE_MAX_PAYLOAD_BYTES < 1 << (16 - SECTION_TYPE_BITS), "section length");

void lpl_header_write(uint8_t* packet, uint8_t type, uint32_t connection_id, uint64_t sequence) {
    packet[LPL_WIRE_VERSION_OFFSET] = LPL_WIRE_VERSION;
    packet[LPL_WIRE_TYPE_OFFSET] = type;
    lpl_store_u32(packet + LPL_WIRE_CONNECTION_OFFSET, connection_id);
    lpl_store_u32(packet + LPL_WIRE_SEQUENCE_OFFSET, (uint32_t)sequence);
}

bool lpl_header_read(const uint8_t* packet, size_t packet_bytes, lpl_header* out) {
    if (packet_bytes < LPL_WIRE_HEADER_BYTES + LPL_WIRE_TAG_BYTES || packet_bytes > LPL_WIRE_MAX_BYTES) {
        return false;
    }
    out->version = packet[LPL_WIRE_VERSION_OFFSET];
    out->type = packet[LPL_WIRE_TYPE_OFFSET] & 0xf;
    out->key_epoch = packet[LPL_WIRE_TYPE_OFFSET] >> 4;
    out->connection_id = lpl_load_u32(packet + LPL_WIRE_CONNECTION_OFFSET);
    out->sequence_low = lpl_load_u32(packet + LPL_WIRE_SEQUENCE_OFFSET);
    return true;
}

uint64_t lpl_sequence_expand(uint64_t reference, uint32_t low) {
    const uint32_t ahead = low - (uint32_t)reference;
    const uint32_t behind = 0 - ahead;
    return ahead <= behind || behind > reference ? reference + ahead : reference - behind;
}

bool lpl_window_has(const lpl_window* window, uint64_t sequence) {
    const uint64_t age = window->newest - sequence;
    return sequence <= window->newest && age < LPL_WINDOW_PACKETS && (window->seen >> age & 1) != 0;
}

bool lpl_window_is_fresh(const lpl_window* window, uint64_t sequence) {
    return sequence > window->newest || (sequence != 0 && window->newest - sequence < LPL_WINDOW_PACKETS &&
                                         !lpl_window_has(window, sequence));
}

void lpl_window_add(lpl_window* window, uint64_t sequence) {
    if (sequence > window->newest) {
        const uint64_t step = sequence - window->newest;
        window->seen = step < LPL_WINDOW_PACKETS ? window->seen << step : 0;
        window->newest = sequence;
    }
    const uint64_t age = window->newest - sequence;
    if (age < LPL_WINDOW_PACKETS) {
        window->seen |= UINT64_C(1) << age;
    }
}

static void write_nonce(uint8_t nonce[NONCE_BYTES], uint64_t sequence) {
    lpl_store_u32(nonce, 0);
    lpl_store_u64(nonce + 4, sequence);
}

size_t lpl_packet_seal(uint8_t* packet, size_t payload_bytes, uint32_t connection_id, uint64_t sequence,
                       const uint8_t key[LPL_KEY_BYTES]) {
    lpl_header_write(packet, LPL_PACKET_DATA, connection_id, sequence);
    uint8_t nonce[NONCE_BYTES];
    write_nonce(nonce, sequence);
    uint8_t* payload = packet + LPL_WIRE_HEADER_BYTES;
    crypto_aead_chacha20poly1305_ietf_encrypt(payload, NULL, payload, payload_bytes, packet,
                                              LPL_WIRE_HEADER_BYTES, NULL, nonce, key);
    return LPL_WIRE_HEADER_BYTES + payload_bytes + LPL_WIRE_TAG_BYTES;
}

lpl_open_result lpl_packet_open(const uint8_t* packet, size_t packet_bytes, const uint8_t key[LPL_KEY_BYTES],
                                lpl_window* window, lpl_payload* out) {
    lpl_header header;
    if (!lpl_header_read(packet, packet_bytes, &header)) {
        return LPL_OPEN_FORGED;
    }
    out->sequence = lpl_sequence_expand(window->newest, header.sequence_low);
    if (!lpl_window_is_fresh(window, out->sequence)) {
        return LPL_OPEN_REPLAYED;
    }
    uint8_t nonce[NONCE_BYTES];
    write_nonce(nonce, out->sequence);
    if (crypto_aead_chacha20poly1305_ietf_decrypt(out->bytes, NULL, NULL, packet + LPL_WIRE_HEADER_BYTES,
                                                  packet_bytes - LPL_WIRE_HEADER_BYTES, packet,
                                                  LPL_WIRE_HEADER_BYTES, nonce, key) != 0) {
        return LPL_OPEN_FORGED;
    }
    out->byte_count = packet_bytes - LPL_WIRE_HEADER_BYTES - LPL_WIRE_TAG_BYTES;
    lpl_window_add(window, out->sequence);
    return LPL_OPENED;
}

size_t lpl_section_finish(uint8_t* at, unsigned type, size_t body_bytes) {
    lpl_store_u16(at, (uint16_t)(body_bytes << SECTION_TYPE_BITS | type));
    return LPL_SECTION_HEADER_BYTES + body_bytes;
}

bool lpl_section_next(const lpl_payload* payload, size_t* offset, lpl_section* out) {
    if (*offset + LPL_SECTION_HEADER_BYTES > payload->byte_count) {
        return false;
    }
    const uint16_t header = lpl_load_u16(payload->bytes + *offset);
    out->type = header & ((1U << SECTION_TYPE_BITS) - 1);
    out->body = payload->bytes + *offset + LPL_SECTION_HEADER_BYTES;
    out->body_bytes = header >> SECTION_TYPE_BITS;
    *offset += LPL_SECTION_HEADER_BYTES + out->body_bytes;
    return *offset <= payload->byte_count;
}
