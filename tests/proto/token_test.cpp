#include "core/net/address.hpp"
#include "proto/connection/token.h"

#include <catch2/catch.hpp>
#include <sodium.h>

#include <vector>

using namespace lpl;

namespace {

// The layout is written out here from the standard, with none of the code under test.
using Bytes = std::vector<uint8_t>;

Bytes operator+(Bytes a, const Bytes& b) {
    a.insert(a.end(), b.begin(), b.end());
    return a;
}

Bytes padded(Bytes bytes, size_t length) {
    bytes.resize(length);
    return bytes;
}

struct Layout {
    Bytes key = Bytes(32, 0x4b);
    Bytes nonce = Bytes(24, 0x4e);
    Bytes version{'N', 'E', 'T', 'C', 'O', 'D', 'E', ' ', '1', '.', '0', '2', 0};
    Bytes protocol{0x88, 0x77, 0x66, 0x55, 0x44, 0x33, 0x22, 0x11};
    Bytes create{0xe8, 0x03, 0, 0, 0, 0, 0, 0};
    Bytes expire{0xd0, 0x07, 0, 0, 0, 0, 0, 0};
    Bytes client_id{8, 7, 6, 5, 4, 3, 2, 1};
    Bytes timeout{0xff, 0xff, 0xff, 0xff};
    Bytes count{2, 0, 0, 0};
    Bytes ipv4{1, 192, 0, 2, 9, 0x61, 0x1e};
    Bytes ipv6{2, 0x01, 0x20, 0xb8, 0x0d, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x34, 0x12, 0x40, 0x9c};
    Bytes user_data = Bytes(256, 0x55);
    Bytes last_bytes = Bytes(32);

    [[nodiscard]] Bytes token() const {
        const Bytes configuration = timeout + count + ipv4 + ipv6 + Bytes(32, 0xc2) + Bytes(32, 0x52);
        const Bytes plain = padded(client_id + configuration + user_data, 976) + last_bytes;
        const Bytes associated = version + protocol + expire;
        Bytes sealed(1024);
        crypto_aead_xchacha20poly1305_ietf_encrypt(sealed.data(), nullptr, plain.data(), plain.size(),
                                                   associated.data(), associated.size(), nullptr,
                                                   nonce.data(), key.data());
        return padded(version + protocol + create + expire + nonce + sealed + configuration, 2048);
    }
};

void check_configuration(const lpl_netcode_configuration& configuration) {
    CHECK(configuration.timeout_seconds == -1);
    REQUIRE(configuration.address_count == 2);
    CHECK(to_string(configuration.addresses[0]) == "192.0.2.9:7777");
    CHECK(to_string(configuration.addresses[1]) == "[2001:db8::1234]:40000");
    CHECK(Bytes(configuration.client_to_server_key, std::end(configuration.client_to_server_key)) ==
          Bytes(32, 0xc2));
    CHECK(Bytes(configuration.server_to_client_key, std::end(configuration.server_to_client_key)) ==
          Bytes(32, 0x52));
}

} // namespace

TEST_CASE("a token laid out from the standard is read, opened and minted again byte for byte") {
    REQUIRE(sodium_init() >= 0);
    Layout layout;
    lpl_netcode_public outside;
    REQUIRE(lpl_netcode_read(layout.token().data(), &outside));
    CHECK(outside.sealed.protocol_id == 0x1122334455667788);
    CHECK(outside.create_unix_seconds == 1000);
    CHECK(outside.sealed.expire_unix_seconds == 2000);
    check_configuration(outside.configuration);

    lpl_netcode_private inside;
    REQUIRE(lpl_netcode_open(&outside.sealed, layout.key.data(), &inside));
    CHECK(inside.client_id == 0x0102030405060708);
    CHECK(Bytes(inside.user_data, std::end(inside.user_data)) == Bytes(256, 0x55));
    check_configuration(inside.configuration);

    Bytes minted(2048, 0xaa);
    REQUIRE(lpl_netcode_mint(&inside, 0x1122334455667788, 1000, 2000, layout.key.data(), minted.data()));
    const Bytes minted_nonce(minted.begin() + 37, minted.begin() + 61);
    CHECK(minted_nonce != layout.nonce);
    layout.nonce = minted_nonce;
    CHECK(minted == layout.token());
}

TEST_CASE("a token does not open with another key, or with any sealed part changed") {
    Layout layout;
    lpl_netcode_public outside;
    REQUIRE(lpl_netcode_read(layout.token().data(), &outside));
    lpl_netcode_sealed& sealed = outside.sealed;
    lpl_netcode_private inside;
    for (uint8_t* byte :
         {&layout.key[31], reinterpret_cast<uint8_t*>(&sealed.protocol_id),
          reinterpret_cast<uint8_t*>(&sealed.expire_unix_seconds), &sealed.nonce[0], &sealed.bytes[1007]}) {
        *byte ^= 1;
        CHECK_FALSE(lpl_netcode_open(&sealed, layout.key.data(), &inside));
        *byte ^= 1;
    }
    CHECK(lpl_netcode_open(&sealed, layout.key.data(), &inside));
}

TEST_CASE("a token with impossible addresses is refused, even when it is authentic") {
    const auto [count, type] = GENERATE(table<uint8_t, uint8_t>({{0, 2}, {33, 2}, {2, 0}, {2, 3}}));
    Layout layout;
    layout.count[0] = count;
    layout.ipv6[0] = type;
    lpl_netcode_public outside;
    lpl_netcode_private inside;
    CHECK_FALSE(lpl_netcode_read(layout.token().data(), &outside));
    CHECK_FALSE(lpl_netcode_open(&outside.sealed, layout.key.data(), &inside));
}

TEST_CASE("a token of another version, or that expires before it was made, is refused") {
    lpl_netcode_public outside;
    Layout older;
    older.version[11] = '1';
    CHECK_FALSE(lpl_netcode_read(older.token().data(), &outside));
    Layout backwards;
    std::swap(backwards.create, backwards.expire);
    CHECK_FALSE(lpl_netcode_read(backwards.token().data(), &outside));
}

TEST_CASE("the longest token keeps its last address and its user data") {
    lpl_netcode_private contents{};
    contents.configuration.address_count = LPL_NETCODE_MAX_ADDRESSES;
    for (Address& address : contents.configuration.addresses) {
        address = parse_address("[2001:db8::ffff]:9").value();
    }
    contents.user_data[255] = 7;
    contents.spectator = true;
    Bytes token(2048);
    lpl_netcode_public outside;
    lpl_netcode_private inside;
    REQUIRE(lpl_netcode_mint(&contents, 0, 1, 2, lpl_development_key, token.data()));
    REQUIRE(lpl_netcode_read(token.data(), &outside));
    REQUIRE(lpl_netcode_open(&outside.sealed, lpl_development_key, &inside));
    CHECK(inside.configuration.addresses[31] == contents.configuration.addresses[31]);
    CHECK(inside.user_data[255] == 7);
    CHECK(inside.spectator);
}

TEST_CASE("it takes the key, and this token's nonce, to admit a spectator") {
    REQUIRE(sodium_init() >= 0);
    Layout layout;
    const auto grant = [](const Bytes& secret, const Bytes& nonce) {
        constexpr char purpose[] = "lplserverd spectator";
        const Bytes message = Bytes(purpose, std::end(purpose)) + nonce;
        Bytes proof(32);
        crypto_auth_hmacsha256(proof.data(), message.data(), message.size(), secret.data());
        return proof;
    };
    const auto is_spectator = [&] {
        lpl_netcode_public outside;
        lpl_netcode_private inside;
        REQUIRE(lpl_netcode_read(layout.token().data(), &outside));
        REQUIRE(lpl_netcode_open(&outside.sealed, layout.key.data(), &inside));
        return inside.spectator;
    };
    layout.user_data = Bytes(244) + Bytes{'L', 'P', 'L', 'R', 'I', 'G', 'H', 'T', 1, 0, 0, 0};
    CHECK_FALSE(is_spectator());
    layout.user_data = Bytes(224) + grant(layout.key, layout.nonce);
    CHECK_FALSE(is_spectator());
    for (const Bytes& forged : {Bytes(32, 1), grant(Bytes(32), layout.nonce), grant(layout.key, Bytes(24))}) {
        layout.last_bytes = forged;
        CHECK_FALSE(is_spectator());
    }
    layout.last_bytes = grant(layout.key, layout.nonce);
    CHECK(is_spectator());
}
