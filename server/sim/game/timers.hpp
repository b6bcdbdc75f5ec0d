#pragma once

#include "core/bytes.hpp"
#include "core/function_ref.hpp"
#include "world/chunks/id_map.hpp"
#include "world/flush_observer.hpp"

#include <string>
#include <vector>

namespace lpl {

/// A game's timers. Each entity has at most one of each kind, and so has the world, as `EntityId::none`.
class Timers final : public FlushObserver {
public:
    struct Timer {
        EntityId id;
        Tick due = 0;
        int64_t value = 0;
    };

    /// A kind is an index into `kinds`, which are storage keys.
    Timers(std::span<const std::string> kinds, uint32_t limit);

    /// Whether starting the timer, after `pending` others, adds no timer past the limit. A timer of the
    /// world's always has room: such a timer tends to restart itself, and one refusal would stop it for good.
    [[nodiscard]] bool has_room_for(uint32_t kind, EntityId id, size_t pending) const {
        return size_ + pending < limit_ || id == EntityId::none || is_running(kind, id);
    }
    [[nodiscard]] bool is_running(uint32_t kind, EntityId id) const {
        return kinds_[kind].running.find(id) != nullptr;
    }
    void count_refused(uint64_t count) { refused_ += count; }

    /// Replaces the entity's timer of that kind, or adds one, also past the limit.
    void start(uint32_t kind, const Timer& timer);
    void stop(uint32_t kind, EntityId id);
    /// Stops the timers of entities that are gone.
    void forget(std::span<const EntityId> gone);
    /// A despawned entity's timers end with it.
    void after_flush(const World& world) override;
    /// Removes the timers of the kind that are due by this tick, and appends them by due tick and then by id.
    void take_due(uint32_t kind, Tick tick, Scratch<Timer>& due);

    [[nodiscard]] bool any_for(EntityId id) const;

    void save(ByteWriter& out) const;
    /// Matches kinds by storage key, and drops the timers of a kind that is no longer declared. The limit
    /// refuses nothing here.
    void restore(ByteReader& in);
    /// Save and resume the timers of some entities. The timers stand still in between.
    void save_of(std::span<const EntityId> ids, Tick now, ByteWriter& out) const;
    void resume(ByteReader& in, Tick now);

    [[nodiscard]] uint32_t size() const { return size_; }
    [[nodiscard]] uint64_t refused() const { return refused_; }
    [[nodiscard]] uint64_t hash() const { return hash_; }
    /// What one entity's timers add to hash().
    [[nodiscard]] uint64_t hash_of(EntityId id) const;
    [[nodiscard]] size_t memory_bytes() const;

private:
    struct Alarm {
        Tick due;
        EntityId id;

        friend constexpr auto operator<=>(const Alarm&, const Alarm&) = default;
    };

    struct Kind {
        std::string name;
        uint64_t salt;
        IdMap<Timer> running{};
        /// A heap with the earliest in front. An alarm counts only while its timer still has that tick, so
        /// stopping a timer need not search here.
        Scratch<Alarm> alarms{};
    };

    [[nodiscard]] static uint64_t hash_of(const Kind& kind, const Timer& timer);

    std::vector<Kind> kinds_;
    uint32_t limit_;
    uint32_t size_ = 0;
    uint64_t refused_ = 0;
    uint64_t hash_ = 0;
};

} // namespace lpl
