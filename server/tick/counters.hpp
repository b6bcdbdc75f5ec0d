#pragma once

#include "replication/settings.hpp"
#include "session/counters.hpp"
#include "tick/hold.hpp"
#include "tick/rollback_settings.hpp"

namespace lpl {

/// What a server reports of itself, for the metrics and `ctl`.
struct ServerCounters {
    SessionCounters session;
    ReplicationCounters replication;
    LevelStreamCounters level;
    TimelineCounters timeline;
    uint64_t refused_joins = 0; ///< The world had no room for the avatar.
    /// As of the end of the last tick.
    Hold hold = Hold::none;
    /// How many holds have begun, by their reason.
    std::array<uint64_t, hold_names.size()> holds{};
    /// Of reliable messages and kicks whose ticks are not yet durable.
    uint64_t unsaved_message_bytes = 0;
    /// False if the last tick was paused or held, or waited for a peer in vain.
    bool stepped = false;
    /// Time that the last tick spent outside the simulation's systems.
    uint64_t last_receive_ns = 0;
    uint64_t last_exchange_ns = 0;
    uint64_t last_wait_ns = 0; ///< For peers, which is no work.
    uint64_t last_replication_ns = 0;
    uint64_t last_send_ns = 0;
    uint64_t last_after_tick_ns = 0;
    /// By stopwatch_ns(). TickDriver::persist() runs between the last two.
    uint64_t last_replication_began_ns = 0;
    uint64_t last_send_began_ns = 0;
    uint64_t last_send_ended_ns = 0;

    void set_hold(Hold reason) {
        if (std::exchange(hold, reason) == Hold::none && reason != Hold::none) {
            ++holds.at(std::to_underlying(reason));
        }
    }
};

} // namespace lpl
