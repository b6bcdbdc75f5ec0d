#pragma once

#include "core/bytes.hpp"
#include "core/function_ref.hpp"
#include "core/host/clock.hpp"
#include "core/ids.hpp"

#include <array>
#include <deque>
#include <map>
#include <span>
#include <unordered_map>

namespace lpl {

/// Reliable messages that wait for room in their clients' channels. The game may send a burst, and a disk
/// that comes back releases one, and neither is the client's fault. A message for many clients is kept once.
class SendBacklog {
public:
    /// A client is too slow once its backlog has failed to shrink in this many periods in a row.
    static constexpr uint32_t most_stalled_periods = 3;
    static constexpr uint64_t period_ns = 10 * ns_per_second;

    /// Puts the message behind those that wait for each of the players.
    void add(std::span<const PlayerId> players, ByteView bytes, uint64_t now_ns);
    /// Offers each player's messages in order, until `take` returns false for that player.
    void drain(FunctionRef<bool(PlayerId player, ByteView bytes)> take);
    /// Forgets, and then names, the clients that do not catch up; and those with the longest backlogs, until
    /// all of it fits the limit.
    void evict(uint64_t now_ns, size_t limit_bytes, FunctionRef<void(PlayerId)> too_slow);
    void forget(PlayerId player);

    [[nodiscard]] bool has(PlayerId player) const { return queues_.contains(player); }
    /// What it takes in memory, roughly.
    [[nodiscard]] size_t bytes() const { return bytes_; }

private:
    struct Message {
        Bytes bytes;
        size_t readers;
    };

    /// Messages with consecutive numbers, so that a burst of broadcasts costs a client one entry.
    struct Run {
        uint64_t first;
        uint64_t end;
    };

    struct Queue {
        std::deque<Run> runs;
        size_t bytes = 0;
        /// As of the start of the period.
        size_t judged_bytes = 0;
        uint64_t judged_ns = 0;
        uint32_t stalled_periods = 0;
    };

    void pop(Queue& queue);

    std::unordered_map<uint64_t, Message> messages_;
    /// For messages to one client and to several. In one series, the former would break up the others' runs.
    std::array<uint64_t, 2> next_numbers_{0, uint64_t{1} << 63};
    std::map<PlayerId, Queue> queues_;
    size_t bytes_ = 0;
};

} // namespace lpl
