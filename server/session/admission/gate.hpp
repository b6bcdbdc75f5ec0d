#pragma once

#include "core/host/clock.hpp"
#include "proto/connection/handshake.h"
#include "session/admission/rate_limit.hpp"
#include "session/counters.hpp"
#include "session/outbox.hpp"
#include "session/settings.hpp"

#include <optional>

namespace lpl {

/// Whoever sent a hello with an authentic token, and holds that token's key.
struct ConnectionRequest {
    Path path;
    lpl_netcode_private token;
    ClientRandom client_random;
    /// When its challenge was issued. No two challenges share a stamp, so this orders a player's attempts.
    uint64_t challenge_stamp_ns;
    /// See lpl_hello::login.
    uint64_t login;

    [[nodiscard]] PlayerId player() const { return PlayerId{token.client_id}; }
};

/// The half of admission that remembers no client. It answers only those who hold a token or speak
/// another version, and always with fewer bytes than they sent.
class Gate {
public:
    static constexpr uint64_t cookie_lifetime_ns = 5 * ns_per_second;
    /// The limit on denials of authentic tokens that are not good here, and the same again for clients of
    /// other versions. Beyond it they get no answer.
    static constexpr uint32_t denials_per_second = 1000;

    Gate(const SessionSettings& settings, const Clock& clock, const Address& bound, Outbox& outbox,
         SessionCounters& counters);
    Gate(const Gate&) = delete;
    Gate& operator=(const Gate&) = delete;
    ~Gate();

    /// Takes a request or a response. Gives a ConnectionRequest only once the sender's address is proven;
    /// anything else is challenged, denied or dropped here.
    [[nodiscard]] std::optional<ConnectionRequest> examine(const Datagram& datagram);

    /// Takes a datagram of another version. A request is answered with the version that is spoken here.
    void refuse_version(const Datagram& datagram);

    /// Call it when the settings that it was made with have changed.
    void follow_settings();

    void reply(const ConnectionRequest& request, const lpl_reply& reply);
    void deny(const ConnectionRequest& request, uint16_t close_reason);

private:
    using Cookie = std::array<uint8_t, LPL_COOKIE_BYTES>;

    [[nodiscard]] Cookie bake(const lpl_hello& hello, const Address& peer, uint64_t stamp_ns) const;
    [[nodiscard]] bool proves_address(const lpl_hello& hello, const Address& peer) const;
    [[nodiscard]] bool lists_this_server(const ConnectionRequest& request) const;
    void challenge(const ConnectionRequest& request, const lpl_hello& hello);
    std::nullopt_t turn_away(const ConnectionRequest& request, uint16_t close_reason, DropReason reason);
    std::nullopt_t drop(DropReason reason);

    const SessionSettings& settings_;
    const Clock& clock_;
    Address bound_;
    Outbox& outbox_;
    SessionCounters& counters_;
    HandshakeBudget unproven_;
    HandshakeBudget proven_;
    HandshakeBudget denials_;
    RateLimit version_refusals_;
    std::array<uint8_t, LPL_KEY_BYTES> cookie_key_{};
    uint64_t last_stamp_ns_ = 0;
};

} // namespace lpl
