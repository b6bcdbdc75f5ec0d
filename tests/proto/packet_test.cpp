#include "proto/connection/handshake.h"
#include "proto/connection/packet.h"
#include "proto/messages/control.h"

#include <catch2/catch.hpp>
#include <rapidcheck/catch.h>
#include <sodium.h>

#include <cstring>
#include <set>
#include <vector>

namespace {

using Bytes = std::vector<uint8_t>;
const uint8_t* const key = lpl_development_key;

Bytes seal(const Bytes& payload, uint64_t sequence) {
    Bytes packet(LPL_WIRE_MAX_BYTES);
    std::ranges::copy(payload, packet.begin() + LPL_WIRE_HEADER_BYTES);
    packet.resize(lpl_packet_seal(packet.data(), payload.size(), 0x0a0b0c0d, sequence, key));
    return packet;
}

lpl_open_result open(const Bytes& packet, lpl_window& window) {
    lpl_payload payload;
    return lpl_packet_open(packet.data(), packet.size(), key, &window, &payload);
}

} // namespace

TEST_CASE("a data packet is the documented header and ChaCha20-Poly1305 under its whole sequence") {
    const Bytes payload{'h', 'i'};
    Bytes expected{2, 6, 0x0d, 0x0c, 0x0b, 0x0a, 4, 3, 2, 1};
    const Bytes nonce{0, 0, 0, 0, 4, 3, 2, 1, 9, 0, 0, 0};
    expected.resize(10 + 2 + 16);
    crypto_aead_chacha20poly1305_ietf_encrypt(&expected[10], nullptr, payload.data(), payload.size(),
                                              expected.data(), 10, nullptr, nonce.data(), key);
    CHECK(seal(payload, 0x0901020304) == expected);
}

TEST_CASE("a packet with any bit flipped, or cut short, does not open or move the window") {
    const Bytes packet = seal({1, 2, 3}, 5);
    lpl_window window{};
    for (size_t bit = 0; bit < packet.size() * 8; ++bit) {
        Bytes changed = packet;
        changed[bit / 8] ^= static_cast<uint8_t>(1 << bit % 8);
        CHECK(open(changed, window) != LPL_OPENED);
    }
    for (Bytes cut = packet; !cut.empty();) {
        cut.pop_back();
        CHECK(open(cut, window) != LPL_OPENED);
    }
    CHECK(window.newest == 0);
    CHECK(open(packet, window) == LPL_OPENED);
    CHECK(open(packet, window) == LPL_OPEN_REPLAYED);
}

TEST_CASE("sequences carry on past 32 bits") {
    constexpr uint64_t wrap = uint64_t{1} << 32;
    lpl_window window{wrap - 3, 1};
    CHECK(open(seal({}, wrap + 1), window) == LPL_OPENED);
    CHECK(open(seal({}, wrap - 1), window) == LPL_OPENED);
    CHECK(open(seal({}, wrap), window) == LPL_OPENED);
    CHECK(open(seal({}, wrap - 1), window) == LPL_OPEN_REPLAYED);
    CHECK(open(seal({}, 2), window) == LPL_OPEN_FORGED);
    CHECK(window.newest == wrap + 1);
}

TEST_CASE("the replay window") {
    rc::prop("admits a sequence exactly when it is new and among the latest 64", [] {
        lpl_window window{};
        std::set<uint64_t> seen{0};
        for (const uint64_t sequence : *rc::gen::container<std::vector<uint64_t>>(rc::gen::inRange(0, 300))) {
            const bool fresh = !seen.contains(sequence) && sequence + 64 > *seen.rbegin();
            RC_ASSERT(lpl_window_is_fresh(&window, sequence) == fresh);
            if (fresh) {
                lpl_window_add(&window, sequence);
                seen.insert(sequence);
                RC_ASSERT(lpl_window_has(&window, sequence));
            }
        }
    });
}

TEST_CASE("a section must lie within its payload, and an ack within what was sent") {
    lpl_payload payload{};
    const lpl_ack received{{70, 0b101}, 3'000'000};
    payload.byte_count = lpl_ack_write(payload.bytes, &received);
    size_t offset = 0;
    lpl_section section;
    REQUIRE(lpl_section_next(&payload, &offset, &section));
    lpl_ack read{};
    CHECK_FALSE(lpl_ack_read(&section, 69, &read));
    REQUIRE(lpl_ack_read(&section, 70, &read));
    CHECK(read.received.newest == 70);
    CHECK(read.received.seen == 0b101);
    CHECK(read.delay_ns == received.delay_ns);

    payload.byte_count -= 1;
    offset = 0;
    CHECK_FALSE(lpl_section_next(&payload, &offset, &section));
}

TEST_CASE("a reply counts only for the hello that it answers") {
    lpl_reply reply{};
    reply.type = GENERATE(as<uint8_t>{}, LPL_PACKET_CHALLENGE, LPL_PACKET_ACCEPT, LPL_PACKET_DENY);
    const Bytes random(LPL_CLIENT_RANDOM_BYTES, 1);
    const Bytes other_random(LPL_CLIENT_RANDOM_BYTES, 2);
    Bytes packet(LPL_REPLY_MAX_BYTES);
    packet.resize(lpl_reply_write(&reply, random.data(), key, packet.data()));
    lpl_reply read;
    CHECK(lpl_reply_read(packet.data(), packet.size(), random.data(), key, &read));
    CHECK_FALSE(lpl_reply_read(packet.data(), packet.size(), other_random.data(), key, &read));
    for (uint8_t& byte : packet) {
        byte ^= 1;
        CHECK_FALSE(lpl_reply_read(packet.data(), packet.size(), random.data(), key, &read));
        byte ^= 1;
    }
}

TEST_CASE("either side's randomness changes both keys, even where the token's two keys are one") {
    const lpl_netcode_configuration configuration{};
    std::set<Bytes> distinct;
    for (const uint8_t client : {1, 2}) {
        for (const uint8_t server : {1, 2}) {
            lpl_connection_keys keys;
            lpl_connection_keys_derive(&configuration, Bytes(16, client).data(), Bytes(32, server).data(),
                                       &keys);
            distinct.emplace(keys.client_to_server, std::end(keys.client_to_server));
            distinct.emplace(keys.server_to_client, std::end(keys.server_to_client));
        }
    }
    CHECK(distinct.size() == 8);
}
