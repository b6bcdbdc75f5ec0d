#pragma once

#include "sim/game/effects.hpp"
#include "world/chunks/id_map.hpp"
#include "world/ordered_queue.hpp"

#include <optional>
#include <vector>

namespace lpl {

/// The effects that plugins have caused in a phase, on any worker.
///
/// Whether a reliable message is taken is an answer that the game may act on, so it must be the same on any
/// thread count and in a replay. A handler runs on one thread, and so its calls can share an allowance. A
/// system's rows run in no fixed order, and so each of its actors has an allowance of its own.
class EffectBuffer {
public:
    EffectBuffer(unsigned workers, size_t limit_bytes);

    /// False only for a reliable message or a kick, which then has no effect. Other effects that find no room
    /// are dropped and counted.
    [[nodiscard]] bool push(unsigned worker, Issuer issuer, bool is_system, const Effect& effect,
                            std::span<const uint8_t> bytes);
    /// Adds the effects to the simulation's, each lane in the order of the issuers.
    void hand_over(Tick tick, Effects& effects);
    void clear();

    /// A digest of what one routine has caused. Nothing if any effect has been dropped.
    [[nodiscard]] std::optional<uint64_t> digest(SystemId rank);

private:
    struct Queued {
        Issuer issuer;
        uint64_t sequence;
        Effect effect;
        unsigned worker;
        uint32_t byte_count;
        size_t offset;
    };

    struct Lane {
        OrderedQueue<Queued> queue;
        Scratch<uint8_t> bytes{};
    };

    /// Kicks count apart, so that a flood of messages cannot keep the game from kicking its cause.
    struct Spent {
        EntityId id;
        size_t message_bytes = 0;
        size_t kick_bytes = 0;
    };

    struct alignas(64) Worker {
        std::vector<Lane> lanes;
        /// The routine that `spent` is of. All of an actor's calls come from one job, so nothing is needed of
        /// the routine before.
        SystemId rank{};
        IdMap<Spent> spent;
        uint64_t dropped = 0;
        uint64_t refused = 0;
    };

    [[nodiscard]] bool afford(Worker& own, Issuer issuer, bool is_system, const Effect& effect,
                              size_t byte_count) const;
    /// Moves all effects into the first worker's queues.
    Worker& gather();
    [[nodiscard]] std::span<const uint8_t> bytes_of(const Queued& queued) const;

    std::vector<Worker> workers_;
    size_t limit_bytes_;
};

} // namespace lpl
