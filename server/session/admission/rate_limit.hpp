#pragma once

#include "core/host/clock.hpp"
#include "core/ids.hpp"
#include "core/maths/random.hpp"
#include "proto/bytes.h"
#include "proto/connection/handshake.h"

#include <algorithm>
#include <array>
#include <vector>

namespace lpl {

using ClientRandom = std::array<uint8_t, LPL_CLIENT_RANDOM_BYTES>;

/// A token bucket that holds one second's worth, kept as the time at which it will be full again.
class RateLimit {
public:
    [[nodiscard]] bool take(uint64_t now_ns, uint32_t per_second) {
        const uint64_t full_at_ns = std::max(full_at_ns_, now_ns) + ns_per_second / per_second;
        if (full_at_ns > now_ns + ns_per_second) {
            return false;
        }
        full_at_ns_ = full_at_ns;
        return true;
    }

    /// Whether take() would succeed.
    [[nodiscard]] bool allows(uint64_t now_ns, uint32_t per_second) const {
        return RateLimit(*this).take(now_ns, per_second);
    }

private:
    uint64_t full_at_ns_ = 0;
};

/// A limit on handshakes in total, and a far lower one for each player, so that a flood made from one token
/// cannot spend everyone's share. It goes by player because an address can be spoofed, and because a thousand
/// honest players may have the same one. Each attempt has a lower limit still, so that copies of one hello,
/// whose client random a replayer cannot change, leave the player room for another attempt.
class HandshakeBudget {
public:
    /// `secret` keeps outsiders from working out which players share a bucket.
    HandshakeBudget(uint32_t per_second, uint64_t secret) : per_second_(per_second), secret_(secret) {}

    void set_total(uint32_t per_second) { per_second_ = per_second; }

    [[nodiscard]] bool take(PlayerId player, const ClientRandom& client_random, uint64_t now_ns) {
        const uint64_t player_hash = mix64(static_cast<uint64_t>(player) ^ secret_);
        uint64_t attempt_hash = player_hash;
        for (size_t offset = 0; offset < client_random.size(); offset += sizeof(uint64_t)) {
            attempt_hash = mix64(attempt_hash ^ lpl_load_u64(client_random.data() + offset));
        }
        // The attempt pays only if the player can. Otherwise one token's holder could drain every attempt's
        // bucket by making up client randoms.
        RateLimit& attempt = attempts_[attempt_hash % buckets];
        RateLimit charged = attempt;
        if (!charged.take(now_ns, per_attempt_per_second) ||
            !players_[player_hash % buckets].take(now_ns, per_player_per_second)) {
            return false;
        }
        attempt = charged;
        return total_.take(now_ns, per_second_);
    }

    /// A little over the rate at which a client retries.
    static constexpr uint32_t per_attempt_per_second = 12;
    /// Three times the rate at which a client retries.
    static constexpr uint32_t per_player_per_second = 30;

private:
    static constexpr size_t buckets = 16'384;

    uint32_t per_second_;
    uint64_t secret_;
    RateLimit total_;
    std::vector<RateLimit> attempts_ = std::vector<RateLimit>(buckets);
    std::vector<RateLimit> players_ = std::vector<RateLimit>(buckets);
};

} // namespace lpl
