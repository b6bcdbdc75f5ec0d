#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace lpl {

/// Why a received datagram had no effect.
enum class DropReason : uint8_t {
    malformed,
    wrong_version,
    wrong_protocol,
    forged_token,
    expired_token,
    wrong_server,
    forged_packet,
    replayed,
    unknown_connection,
    session_rate_limit,
    unproven_rate_limit,
    proven_rate_limit,
    refused_by_game,
    banned,
    superseded,
    draining,
    overloaded,
    handshakes_full,
    server_full,
};
inline constexpr size_t drop_reason_count = static_cast<size_t>(DropReason::server_full) + 1;

/// The enumerator's name, as a metric label.
[[nodiscard]] constexpr std::string_view to_string(DropReason reason) {
    constexpr std::array<std::string_view, drop_reason_count> names{
        "malformed",           "wrong_version",
        "wrong_protocol",      "forged_token",
        "expired_token",       "wrong_server",
        "forged_packet",       "replayed",
        "unknown_connection",  "session_rate_limit",
        "unproven_rate_limit", "proven_rate_limit",
        "refused_by_game",     "banned",
        "superseded",          "draining",
        "overloaded",          "handshakes_full",
        "server_full"};
    return names[static_cast<size_t>(reason)];
}

inline constexpr std::array<uint32_t, 10> round_trip_bounds_ms{5, 10, 20, 35, 50, 75, 100, 150, 250, 500};

/// Totals since the start, but for the first six.
struct SessionCounters {
    uint32_t sessions = 0;
    uint32_t handshakes = 0;
    uint32_t spectators = 0;    ///< Among the sessions.
    uint32_t backed_off = 0;    ///< Sessions that get less than their budget, because of congestion.
    uint64_t backlog_bytes = 0; ///< See SendBacklog.
    bool pairs_inputs = false;  ///< See InputPairing.
    uint64_t joins = 0;
    uint64_t leaves = 0;
    uint64_t timeouts = 0;     ///< Those of the leaves that fell silent.
    uint64_t replacements = 0; ///< Neither a join nor a leave: the player stays.
    uint64_t migrations = 0;   ///< Changes of a client's address.
    uint64_t handoffs_in = 0;  ///< Sessions that other servers have handed to this one.
    uint64_t handoffs_out = 0;
    /// Requests from clients of another version of the wire, and the version of the latest.
    uint64_t other_version_requests = 0;
    uint32_t last_other_version = 0;
    uint64_t late_inputs = 0;
    uint64_t sent_messages = 0;
    uint64_t received_messages = 0;
    uint64_t refused_messages = 0; ///< Not sent, because the client's queue was full.
    uint64_t dropped_messages = 0; ///< They came faster than they are read, or than the budget allows.
    /// Unreliable messages dropped, handshakes put off, and ticks in which a client's reliable stream waited.
    uint64_t over_budget = 0;
    uint64_t resent_fragments = 0;
    /// Of our packets that clients have had the time to acknowledge.
    uint64_t judged_packets = 0;
    uint64_t lost_packets = 0;
    /// One sample a second from each session. Not cumulative; the last has no bound.
    std::array<uint64_t, round_trip_bounds_ms.size() + 1> round_trips{};
    uint64_t round_trip_sum_us = 0;
    std::array<uint64_t, drop_reason_count> dropped{};

    /// Adds the totals that a Session counts by itself.
    void add_session_totals(const SessionCounters& more) {
        late_inputs += more.late_inputs;
        dropped_messages += more.dropped_messages;
        resent_fragments += more.resent_fragments;
        judged_packets += more.judged_packets;
        lost_packets += more.lost_packets;
        round_trip_sum_us += more.round_trip_sum_us;
        for (size_t bucket = 0; bucket < round_trips.size(); ++bucket) {
            round_trips[bucket] += more.round_trips[bucket];
        }
        for (size_t reason = 0; reason < dropped.size(); ++reason) {
            dropped[reason] += more.dropped[reason];
        }
    }
    void count(DropReason reason) { ++dropped[static_cast<size_t>(reason)]; }
    [[nodiscard]] uint64_t dropped_for(DropReason reason) const {
        return dropped[static_cast<size_t>(reason)];
    }
};

} // namespace lpl
