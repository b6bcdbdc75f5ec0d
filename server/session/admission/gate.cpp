#include "session/admission/gate.hpp"

#include "proto/bytes.h"

#include <sodium.h>

#include <algorithm>

namespace lpl {
namespace {

constexpr size_t stamp_bytes = sizeof(uint64_t);

uint64_t random_u64() {
    uint64_t value = 0;
    randombytes_buf(&value, sizeof value);
    return value;
}

} // namespace

Gate::Gate(const SessionSettings& settings, const Clock& clock, const Address& bound, Outbox& outbox,
           SessionCounters& counters)
    : settings_(settings), clock_(clock), bound_(bound), outbox_(outbox), counters_(counters),
      unproven_(settings.unproven_handshakes_per_second, random_u64()),
      proven_(settings.proven_handshakes_per_second, random_u64()),
      denials_(denials_per_second, random_u64()) {
    randombytes_buf(cookie_key_.data(), cookie_key_.size());
}

Gate::~Gate() {
    sodium_memzero(cookie_key_.data(), cookie_key_.size());
}

std::optional<ConnectionRequest> Gate::examine(const Datagram& datagram) {
    lpl_hello hello;
    if (!lpl_hello_read(datagram.bytes.data(), datagram.bytes.size(), &hello)) {
        return drop(DropReason::malformed);
    }
    // Tokens are opened before any budget is charged. Refusing a forgery costs about as much as receiving
    // it did, and a budget that garbage could spend would lock real players out.
    ConnectionRequest request{};
    if (!lpl_netcode_open(&hello.token, settings_.key.data(), &request.token) &&
        !(clock_.now_ns() < settings_.old_key_until_ns &&
          lpl_netcode_open(&hello.token, settings_.old_key.data(), &request.token))) {
        return drop(DropReason::forged_token);
    }
    if (!lpl_hello_verify(datagram.bytes.data(), request.token.configuration.client_to_server_key)) {
        return drop(DropReason::forged_packet);
    }
    request.path = {datagram.peer, datagram.local};
    std::ranges::copy(hello.client_random, request.client_random.begin());

    // These come first, so that a token which admits nobody spends nothing that a good one needs.
    if (hello.token.protocol_id != settings_.protocol_id) {
        return turn_away(request, LPL_CLOSE_WRONG_PROTOCOL, DropReason::wrong_protocol);
    }
    if (hello.token.expire_unix_seconds <= clock_.unix_seconds()) {
        return turn_away(request, LPL_CLOSE_TOKEN_EXPIRED, DropReason::expired_token);
    }
    if (!lists_this_server(request)) {
        return turn_away(request, LPL_CLOSE_WRONG_SERVER, DropReason::wrong_server);
    }
    const bool proven = proves_address(hello, datagram.peer);
    if (!(proven ? proven_ : unproven_).take(request.player(), request.client_random, clock_.now_ns())) {
        return drop(proven ? DropReason::proven_rate_limit : DropReason::unproven_rate_limit);
    }
    if (!proven) {
        // A response with a bad cookie lands here too: the client may have changed address, or we restarted.
        challenge(request, hello);
        return std::nullopt;
    }
    request.challenge_stamp_ns = lpl_load_u64(hello.cookie);
    request.login = hello.login;
    return request;
}

void Gate::refuse_version(const Datagram& datagram) {
    counters_.count(DropReason::wrong_version);
    const std::span<const uint8_t> request = datagram.bytes;
    if (!lpl_is_any_request(request.data(), request.size())) {
        return;
    }
    ++counters_.other_version_requests;
    counters_.last_other_version = request[LPL_WIRE_VERSION_OFFSET];
    if (version_refusals_.take(clock_.now_ns(), denials_per_second)) {
        std::array<uint8_t, LPL_VERSION_REFUSAL_BYTES> packet{};
        lpl_version_refusal_write(request.data(), request.size(), packet.data());
        outbox_.add({datagram.peer, datagram.local}, packet);
    }
}

void Gate::follow_settings() {
    unproven_.set_total(settings_.unproven_handshakes_per_second);
    proven_.set_total(settings_.proven_handshakes_per_second);
}

void Gate::reply(const ConnectionRequest& request, const lpl_reply& reply) {
    std::array<uint8_t, LPL_REPLY_MAX_BYTES> packet{};
    const size_t packet_bytes =
        lpl_reply_write(&reply, request.client_random.data(),
                        request.token.configuration.server_to_client_key, packet.data());
    outbox_.add(request.path, {packet.data(), packet_bytes});
}

void Gate::deny(const ConnectionRequest& request, uint16_t close_reason) {
    lpl_reply denial{};
    denial.type = LPL_PACKET_DENY;
    denial.reason = close_reason;
    reply(request, denial);
}

Gate::Cookie Gate::bake(const lpl_hello& hello, const Address& peer, uint64_t stamp_ns) const {
    Cookie cookie{};
    lpl_store_u64(cookie.data(), stamp_ns);
    crypto_generichash_state hash;
    crypto_generichash_init(&hash, cookie_key_.data(), cookie_key_.size(), cookie.size() - stamp_bytes);
    crypto_generichash_update(&hash, cookie.data(), stamp_bytes);
    crypto_generichash_update(&hash, reinterpret_cast<const uint8_t*>(&peer), sizeof peer);
    crypto_generichash_update(&hash, hello.client_random, sizeof hello.client_random);
    // The token's own tag stands for all of it.
    crypto_generichash_update(&hash, std::end(hello.token.bytes) - LPL_WIRE_TAG_BYTES, LPL_WIRE_TAG_BYTES);
    crypto_generichash_final(&hash, cookie.data() + stamp_bytes, cookie.size() - stamp_bytes);
    return cookie;
}

bool Gate::proves_address(const lpl_hello& hello, const Address& peer) const {
    const uint64_t stamp_ns = lpl_load_u64(hello.cookie);
    return hello.type == LPL_PACKET_RESPONSE &&
           sodium_memcmp(bake(hello, peer, stamp_ns).data(), hello.cookie, sizeof hello.cookie) == 0 &&
           clock_.now_ns() < stamp_ns + cookie_lifetime_ns;
}

bool Gate::lists_this_server(const ConnectionRequest& request) const {
    const std::span listed(request.token.configuration.addresses, request.token.configuration.address_count);
    const auto is_listed = [&](const Address& ours) {
        return std::ranges::find(listed, ours) != listed.end();
    };
    if (!settings_.advertise.empty()) {
        return std::ranges::any_of(settings_.advertise, is_listed);
    }
    Address reached = request.path.local.family == LPL_FAMILY_NONE ? bound_ : request.path.local;
    reached.port = bound_.port;
    return is_listed(reached);
}

void Gate::challenge(const ConnectionRequest& request, const lpl_hello& hello) {
    last_stamp_ns_ = std::max(clock_.now_ns(), last_stamp_ns_ + 1);
    lpl_reply challenge{};
    challenge.type = LPL_PACKET_CHALLENGE;
    std::ranges::copy(bake(hello, request.path.peer, last_stamp_ns_), challenge.cookie);
    reply(request, challenge);
}

std::nullopt_t Gate::turn_away(const ConnectionRequest& request, uint16_t close_reason, DropReason reason) {
    if (denials_.take(request.player(), request.client_random, clock_.now_ns())) {
        deny(request, close_reason);
    }
    return drop(reason);
}

std::nullopt_t Gate::drop(DropReason reason) {
    counters_.count(reason);
    return std::nullopt;
}

} // namespace lpl
