// What comes before a connection: addresses, keys, tokens, hellos and replies, and the packet's envelope.
// Where a tag guards a reader, the harness signs the fuzzed bytes.

#include "lpl/token.h"
#include "proto/connection/handshake.h"
#include "samples.hpp"

#include <sodium.h>

#include <string>

namespace lpl::fuzz {
namespace {

enum class Parser : uint8_t { address, key, token, sealed_token, hello, reply, packet, count };

Goal addresses("addresses parsed");
Goal keys("keys parsed");
Goal tokens("tokens read");
Goal sealed_tokens("tokens opened");
Goal hellos("hellos verified");
Goal replies("replies read");
Goal packets("packets opened");

const uint8_t* const key = lpl_development_key;
constexpr uint8_t client_random[LPL_CLIENT_RANDOM_BYTES] = {};

void check_address(const lpl_address& address) {
    char text[LPL_ADDRESS_TEXT_BYTES];
    lpl_address_format(&address, text);
    lpl_address again;
    FUZZ_REQUIRE(lpl_address_parse(text, &again) && lpl_address_equal(&address, &again));
}

void check_configuration(const lpl_netcode_configuration& configuration) {
    FUZZ_REQUIRE(configuration.address_count >= 1 &&
                 configuration.address_count <= LPL_NETCODE_MAX_ADDRESSES);
    for (const lpl_address& address : std::span(configuration.addresses, configuration.address_count)) {
        check_address(address);
    }
}

void read_address(Bytes text) {
    text.push_back(0);
    if (lpl_address address; lpl_address_parse(reinterpret_cast<const char*>(text.data()), &address)) {
        check_address(address);
        ++addresses.count;
    }
}

void read_key(const Bytes& bytes) {
    uint8_t parsed[LPL_TOKEN_KEY_BYTES];
    if (lpl_token_key_parse(reinterpret_cast<const char*>(bytes.data()), bytes.size(), parsed) == LPL_OK) {
        char digits[2 * sizeof parsed + 1];
        sodium_bin2hex(digits, sizeof digits, parsed, sizeof parsed);
        FUZZ_REQUIRE(strcasestr(std::string(bytes.begin(), bytes.end()).c_str(), digits) != nullptr);
        ++keys.count;
    }
}

void read_token(Bytes token) {
    token.resize(LPL_NETCODE_TOKEN_BYTES);
    if (lpl_netcode_public outside; lpl_netcode_read(token.data(), &outside)) {
        check_configuration(outside.configuration);
        ++tokens.count;
    }
}

void open_token(Bytes plain) {
    plain.resize(LPL_NETCODE_PRIVATE_BYTES - LPL_WIRE_TAG_BYTES);
    lpl_netcode_sealed sealed{};
    const uint8_t associated[13 + 8 + 8] = "NETCODE 1.02";
    crypto_aead_xchacha20poly1305_ietf_encrypt(sealed.bytes, nullptr, plain.data(), plain.size(), associated,
                                               sizeof associated, nullptr, sealed.nonce, key);
    if (lpl_netcode_private inside; lpl_netcode_open(&sealed, key, &inside)) {
        check_configuration(inside.configuration);
        FUZZ_REQUIRE(!inside.spectator);
        ++sealed_tokens.count;
    }
}

void read_hello(const Bytes& packet) {
    lpl_hello hello;
    if (!lpl_hello_read(packet.data(), packet.size(), &hello)) {
        return;
    }
    uint8_t again[LPL_WIRE_HELLO_BYTES];
    lpl_hello_write(&hello, key, again);
    FUZZ_REQUIRE(std::memcmp(again + LPL_WIRE_HEADER_BYTES, packet.data() + LPL_WIRE_HEADER_BYTES,
                             sizeof again - LPL_WIRE_HEADER_BYTES - LPL_WIRE_TAG_BYTES) == 0);
    const bool authentic = lpl_hello_verify(packet.data(), key);
    FUZZ_REQUIRE(authentic == (std::memcmp(again, packet.data(), sizeof again) == 0));
    hellos.count += authentic ? 1 : 0;
}

void read_reply(const Bytes& untagged) {
    Bytes packet(untagged.size() + LPL_WIRE_TAG_BYTES);
    std::copy(untagged.begin(), untagged.end(), packet.begin());
    const uint8_t label[16] = "lpl1 handshake";
    crypto_generichash_blake2b_salt_personal(&packet[untagged.size()], LPL_WIRE_TAG_BYTES, packet.data(),
                                             untagged.size(), key, LPL_KEY_BYTES, client_random, label);
    lpl_reply reply;
    if (lpl_reply_read(packet.data(), packet.size(), client_random, key, &reply)) {
        uint8_t again[LPL_REPLY_MAX_BYTES];
        const size_t known_bytes = lpl_reply_write(&reply, client_random, key, again) - LPL_WIRE_TAG_BYTES;
        FUZZ_REQUIRE(known_bytes <= untagged.size() &&
                     std::memcmp(again + LPL_WIRE_HEADER_BYTES, &packet[LPL_WIRE_HEADER_BYTES],
                                 known_bytes - LPL_WIRE_HEADER_BYTES) == 0);
        packet.back() ^= 1;
        FUZZ_REQUIRE(!lpl_reply_read(packet.data(), packet.size(), client_random, key, &reply));
        ++replies.count;
    }
}

void open_packet(Reader& input) {
    auto window = input.get<lpl_window>();
    const Bytes packet = input.rest();
    const lpl_window before = window;
    lpl_payload payload;
    if (lpl_packet_open(packet.data(), packet.size(), key, &window, &payload) == LPL_OPENED) {
        FUZZ_REQUIRE(lpl_packet_open(packet.data(), packet.size(), key, &window, &payload) != LPL_OPENED);
        ++packets.count;
    } else {
        FUZZ_REQUIRE(window.newest == before.newest && window.seen == before.seen);
    }
}

} // namespace

void run(Reader input) {
    switch (static_cast<Parser>(input.get<uint8_t>() % static_cast<uint8_t>(Parser::count))) {
    case Parser::address:
        return read_address(input.rest());
    case Parser::key:
        return read_key(input.rest());
    case Parser::token:
        return read_token(input.rest());
    case Parser::sealed_token:
        return open_token(input.rest());
    case Parser::hello:
        return read_hello(input.rest());
    case Parser::reply:
        return read_reply(input.rest());
    default:
        return open_packet(input);
    }
}

std::vector<Bytes> seeds() {
    std::vector<Bytes> all;
    for (const char* text : {sample_server, "[2001:db8::1]:1", "[::ffff:192.0.2.1]:65535"}) {
        all.push_back(Script().put(Parser::address).text(text).bytes);
    }
    all.push_back(Script().put(Parser::key).text("\xef\xbb\xbf " + std::string(64, 'A') + "\r\n").bytes);

    const lpl_netcode_private grant = sample_grant(1);
    uint8_t token[LPL_NETCODE_TOKEN_BYTES];
    FUZZ_REQUIRE(lpl_netcode_mint(&grant, 0, 1, 2, key, token));
    all.push_back(Script().put(Parser::token, token).bytes);
    // The sealed configuration has the layout of the public one.
    const size_t configuration_offset = 13 + 3 * 8 + LPL_NETCODE_NONCE_BYTES + LPL_NETCODE_PRIVATE_BYTES;
    all.push_back(Script()
                      .put(Parser::sealed_token, grant.client_id)
                      .raw(View(token).subspan(configuration_offset, 128))
                      .bytes);

    uint8_t packet[LPL_WIRE_HELLO_BYTES];
    const lpl_hello hello{LPL_PACKET_REQUEST, {}, {}, {}, 0};
    lpl_hello_write(&hello, key, packet);
    all.push_back(Script().put(Parser::hello, packet).bytes);
    for (const uint8_t type : {LPL_PACKET_CHALLENGE, LPL_PACKET_ACCEPT, LPL_PACKET_DENY}) {
        const lpl_reply reply{type, {}, LPL_CLOSE_SERVER_FULL, 60, 1, {}, 1};
        const size_t packet_bytes = lpl_reply_write(&reply, client_random, key, packet);
        all.push_back(Script().put(Parser::reply).raw({packet, packet_bytes - LPL_WIRE_TAG_BYTES}).bytes);
    }
    all.push_back(Script().put(Parser::packet, lpl_window{3, 1}).raw(Draft{{1, 2}}.seal(1, 5, key)).bytes);
    return all;
}

} // namespace lpl::fuzz
