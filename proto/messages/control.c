#include "proto/messages/control.h"

#include "proto/bits.h"

#include <string.h>

enum { ACK_DELAY_STEP_NS = 125000, ACK_FIXED_BYTES = 6, CAMERA_SHIFT = 10 };

size_t lpl_close_write(uint8_t* at, uint16_t reason) {
    lpl_store_u16(at + LPL_SECTION_HEADER_BYTES, reason);
    return lpl_section_finish(at, LPL_SECTION_CLOSE, 2);
}

bool lpl_close_read(const lpl_section* section, uint16_t* reason) {
    if (section->body_bytes < 2) {
        return false;
    }
    *reason = lpl_load_u16(section->body);
    return *reason != 0;
}

/* The bits of a window that stand for a sequence, since those start at 1. */
static uint64_t real_packets(uint64_t newest) {
    return newest >= LPL_WINDOW_PACKETS ? UINT64_MAX : (UINT64_C(1) << newest) - 1;
}

size_t lpl_ack_write(uint8_t* at, const lpl_ack* ack) {
    uint8_t* body = at + LPL_SECTION_HEADER_BYTES;
    const uint64_t delay = ack->delay_ns / ACK_DELAY_STEP_NS;
    const uint64_t missing = ~ack->received.seen & real_packets(ack->received.newest);
    lpl_store_u32(body, (uint32_t)ack->received.newest);
    lpl_store_u16(body + 4, (uint16_t)(delay < UINT16_MAX ? delay : UINT16_MAX));
    lpl_store_u64(body + ACK_FIXED_BYTES, missing);
    return lpl_section_finish(at, LPL_SECTION_ACK,
                              ACK_FIXED_BYTES + (lpl_bit_length(missing | 0xffff) + 7) / 8);
}

bool lpl_ack_read(const lpl_section* section, uint64_t newest_sent, lpl_ack* out) {
    if (section->body_bytes < ACK_FIXED_BYTES + 2) {
        return false;
    }
    uint64_t missing = 0;
    for (size_t i = 0; i < 8 && ACK_FIXED_BYTES + i < section->body_bytes; ++i) {
        missing |= (uint64_t)section->body[ACK_FIXED_BYTES + i] << 8 * i;
    }
    out->received.newest = lpl_sequence_expand(newest_sent, lpl_load_u32(section->body));
    out->received.seen = ~missing & real_packets(out->received.newest);
    out->delay_ns = (uint64_t)lpl_load_u16(section->body + 4) * ACK_DELAY_STEP_NS;
    return out->received.newest <= newest_sent;
}

size_t lpl_timing_write(uint8_t* at, const lpl_timing* timing) {
    lpl_bit_writer bits = lpl_bits_writer(at + LPL_SECTION_HEADER_BYTES,
                                          LPL_TIMING_SECTION_MAX_BYTES - LPL_SECTION_HEADER_BYTES);
    lpl_bits_put_sized(&bits, timing->tick);
    lpl_bits_put(&bits, timing->has_inputs, 1);
    if (timing->has_inputs) {
        lpl_bits_put_signed(&bits, (int32_t)(timing->newest_input_tick - timing->tick));
        lpl_bits_put_signed(&bits, (int32_t)(timing->tightest_input_tick - timing->tick));
        lpl_bits_put_signed(&bits, timing->slack_ticks);
    }
    lpl_bits_put(&bits, timing->pair_inputs, 1);
    return lpl_section_finish(at, LPL_SECTION_TIMING, lpl_bits_finish(&bits));
}

bool lpl_timing_read(const lpl_section* section, lpl_timing* out) {
    lpl_bit_reader bits = lpl_bits_reader(section->body, section->body_bytes);
    *out = (lpl_timing){.tick = lpl_bits_get_sized(&bits)};
    out->has_inputs = lpl_bits_get(&bits, 1) != 0;
    if (out->has_inputs) {
        out->newest_input_tick = out->tick + (uint64_t)lpl_bits_get_signed(&bits);
        out->tightest_input_tick = out->tick + (uint64_t)lpl_bits_get_signed(&bits);
        out->slack_ticks = (int32_t)lpl_bits_get_signed(&bits);
    }
    out->pair_inputs = lpl_bits_get(&bits, 1) != 0;
    return !bits.failed && out->tick < LPL_TICK_LIMIT;
}

size_t lpl_path_write(uint8_t* at, unsigned type, uint64_t secret) {
    lpl_store_u64(at + LPL_SECTION_HEADER_BYTES, secret);
    return lpl_section_finish(at, type, 8);
}

bool lpl_path_read(const lpl_section* section, uint64_t* secret) {
    if (section->body_bytes < 8) {
        return false;
    }
    *secret = lpl_load_u64(section->body);
    return true;
}

enum { REDIRECT_PORT = 1, REDIRECT_IP = 3, REDIRECT_ID = 19, REDIRECT_KEYS = 23 };

size_t lpl_redirect_write(uint8_t* at, const lpl_redirect* redirect) {
    uint8_t* body = at + LPL_SECTION_HEADER_BYTES;
    body[0] = (uint8_t)redirect->server.family;
    lpl_store_u16(body + REDIRECT_PORT, redirect->server.port);
    memcpy(body + REDIRECT_IP, redirect->server.ip, sizeof redirect->server.ip);
    lpl_store_u32(body + REDIRECT_ID, redirect->connection_id);
    memcpy(body + REDIRECT_KEYS, redirect->keys.client_to_server, LPL_KEY_BYTES);
    memcpy(body + REDIRECT_KEYS + LPL_KEY_BYTES, redirect->keys.server_to_client, LPL_KEY_BYTES);
    return lpl_section_finish(at, LPL_SECTION_REDIRECT,
                              LPL_REDIRECT_SECTION_BYTES - LPL_SECTION_HEADER_BYTES);
}

bool lpl_redirect_read(const lpl_section* section, lpl_redirect* out) {
    if (section->body_bytes < LPL_REDIRECT_SECTION_BYTES - LPL_SECTION_HEADER_BYTES) {
        return false;
    }
    const uint8_t* body = section->body;
    out->server.family = body[0];
    out->server.port = lpl_load_u16(body + REDIRECT_PORT);
    memcpy(out->server.ip, body + REDIRECT_IP, sizeof out->server.ip);
    out->connection_id = lpl_load_u32(body + REDIRECT_ID);
    memcpy(out->keys.client_to_server, body + REDIRECT_KEYS, LPL_KEY_BYTES);
    memcpy(out->keys.server_to_client, body + REDIRECT_KEYS + LPL_KEY_BYTES, LPL_KEY_BYTES);
    return body[0] == LPL_FAMILY_IPV4 || body[0] == LPL_FAMILY_IPV6;
}

size_t lpl_camera_write(uint8_t* at, const int64_t position_q16[3]) {
    for (int axis = 0; axis < 3; ++axis) {
        lpl_store_u32(at + LPL_SECTION_HEADER_BYTES + 4 * axis,
                      (uint32_t)(position_q16[axis] / (1 << CAMERA_SHIFT)));
    }
    return lpl_section_finish(at, LPL_SECTION_CAMERA, 12);
}

bool lpl_camera_read(const lpl_section* section, int64_t position_q16[3]) {
    if (section->body_bytes < 12) {
        return false;
    }
    for (int axis = 0; axis < 3; ++axis) {
        position_q16[axis] = (int64_t)(int32_t)lpl_load_u32(section->body + 4 * axis) * (1 << CAMERA_SHIFT);
    }
    return true;
}

_Static_assert((LPL_TICK_LIMIT - 1) >> 48 == 0, "a tick takes six bytes");

size_t lpl_await_write(uint8_t* at, uint64_t tick) {
    lpl_store_u32(at + LPL_SECTION_HEADER_BYTES, (uint32_t)tick);
    lpl_store_u16(at + LPL_SECTION_HEADER_BYTES + 4, (uint16_t)(tick >> 32));
    return lpl_section_finish(at, LPL_SECTION_AWAIT, 6);
}

bool lpl_await_read(const lpl_section* section, uint64_t* tick) {
    if (section->body_bytes < 6) {
        return false;
    }
    *tick = lpl_load_u32(section->body) | (uint64_t)lpl_load_u16(section->body + 4) << 32;
    return true;
}

size_t lpl_predicted_write(uint8_t* at, const lpl_predicted_handles* predicted) {
    for (uint32_t i = 0; i < predicted->count; ++i) {
        lpl_store_u16(at + LPL_SECTION_HEADER_BYTES + 2 * i, predicted->handles[i]);
    }
    return lpl_section_finish(at, LPL_SECTION_PREDICTED, 2 * predicted->count);
}

void lpl_predicted_read(const lpl_section* section, lpl_predicted_handles* out) {
    for (out->count = 0; out->count < LPL_MAX_PREDICTED_HANDLES && 2 * out->count + 2 <= section->body_bytes;
         ++out->count) {
        out->handles[out->count] = lpl_load_u16(section->body + 2 * out->count);
    }
}
