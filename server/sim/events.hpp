#pragma once

#include "physics/stages/touch.hpp"
#include "world/world.hpp"

namespace lpl {

/// The beginning or the end of a contact or of a trigger overlap.
struct TouchEvent {
    /// An end repeats the touch as it was when it began.
    Touch touch;
    /// Each beginning is followed by one end, at the latest in the tick after either entity is despawned.
    bool began;
};

/// Turns what physics finds touching into the beginnings and ends of contacts and of trigger overlaps.
/// Contacts are followed only where a body has `trait::reports`.
class Events {
public:
    explicit Events(uint32_t max_touches) : max_touches_(max_touches) {}

    /// Call after physics and before the flush, with that step's touches.
    void update(const World& world, TouchSet& found);

    /// The events of the latest update, sorted by (a, b).
    [[nodiscard]] std::span<const TouchEvent> contacts() const { return contacts_; }
    [[nodiscard]] std::span<const TouchEvent> triggers() const { return triggers_; }
    /// Call it before each tick. contacts() and triggers() are a tick's output and no part of the state, so
    /// the next tick must not see them.
    void forget_latest() {
        contacts_.clear();
        triggers_.clear();
    }

    /// Adds the slots of the entities in the touches that are being followed.
    void list_touching(const World& world, Bitset& slots) const;

    void save(ByteWriter& out) const;
    void restore(ByteReader& in);

    /// On a mesh, a touch is followed by the node that owns its first body that is no fixture. This writes
    /// and forgets the touches that go with these entities, whose ids must rise.
    void give_up(const World& world, std::span<const EntityId> ids, ByteWriter& out);
    /// Adds the touches that give_up() or save() wrote.
    void take_over(ByteReader& in);

    [[nodiscard]] size_t touch_count() const { return open_.size(); }
    /// Ticks in which there were more touches than the limit, so that some were not followed.
    [[nodiscard]] uint64_t overflowed_ticks() const { return overflowed_ticks_; }

    [[nodiscard]] uint64_t hash() const;
    [[nodiscard]] size_t memory_bytes() const {
        return total_memory_bytes(open_, next_open_, contacts_, triggers_);
    }

private:
    /// A touch that has begun. `a` and `b` cache the slots of its two entities.
    struct Open {
        Touch touch;
        uint32_t a = no_index;
        uint32_t b = no_index;
    };

    void emit(const Touch& touch, bool began) {
        (touch.trigger ? triggers_ : contacts_).push_back({touch, began});
    }

    uint32_t max_touches_;
    uint64_t overflowed_ticks_ = 0;
    /// The touches that have begun and not ended, sorted.
    Scratch<Open> open_;
    Scratch<Open> next_open_;
    Scratch<TouchEvent> contacts_;
    Scratch<TouchEvent> triggers_;
};

} // namespace lpl
