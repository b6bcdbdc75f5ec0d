#pragma once

#include "replication/interest_grid.hpp"
#include "replication/settings.hpp"
#include "session/pacing/ack_history.hpp"

namespace lpl {

/// What one client has been told, and what it has yet to acknowledge.
///
/// There is no list of things to resend. What has changed of an entity stays owed, and goes out with its
/// newest value whenever the entity has its turn, until the client acknowledges a datagram that held that
/// value.
class View {
public:
    /// Handles by slot, for one view at a time. It is never cleared, since an entry is checked before it is
    /// believed, so one serves all the views of a worker.
    using Index = std::vector<uint16_t>;

    /// `remembered_datagrams` is how many may be sent before the acknowledgement of one is no longer of use.
    View(const ReplicationSettings& settings, const FieldStore& fields, uint32_t remembered_datagrams);

    /// Starts afresh for another connection, and keeps the memory.
    void reset();
    /// What the client may hold under each handle, or `none`.
    [[nodiscard]] std::vector<EntityId> held() const;
    /// For a new view, whose client has `held` from another server. Each of those entities is sent anew or
    /// removed.
    void inherit(std::span<const EntityId> held, const Registry& registry);

    // One snapshot is these calls, in this order.
    /// A view is used once in several ticks, so none of it is in the cache.
    void prefetch() const;
    void acknowledge(const AckHistory& acknowledged);
    /// The index must have room for every slot.
    void fill(Index& index) const;
    [[nodiscard]] bool sees(uint32_t slot, const Index& index) const {
        return find(slot, index) != no_index && tracked_[index[slot]].presence == Presence::visible;
    }
    /// `visible` holds distinct slots, at most max_visible of them. `owned` are the client's own, avatar
    /// first.
    /// Lists in `owed`, in rising order, the handles of which something is then owed.
    void observe(std::span<const Candidate> visible, std::span<const uint32_t> owned, Index& index,
                 Scratch<uint16_t>& owed);
    /// Keeps the `count` handles with the highest priority, again in rising order.
    void keep_most_urgent(Scratch<uint16_t>& handles, size_t count) const;
    /// Writes a record for each handle in turn, as many as fit, and returns how many that is.
    [[nodiscard]] size_t write(lpl_snapshot_writer& writer, std::span<const uint16_t> handles) const;
    /// Remembers which handles a datagram held, for its acknowledgement. Returns how many were updates or
    /// spawns.
    uint32_t note_sent(uint64_t sequence, std::span<const uint16_t> handles);

    /// Says whether some records had to wait for lack of bandwidth. Priorities are kept only while they do.
    void note_contention(bool contended) { contended_ = contended; }

    /// `no_index` unless the entity is in view.
    [[nodiscard]] uint32_t handle_of(uint32_t slot, const Index& index) const {
        return sees(slot, index) ? index[slot] : no_index;
    }
    [[nodiscard]] uint32_t slot_of(uint32_t handle) const {
        return handle < tracked_.size() && tracked_[handle].presence == Presence::visible
                   ? tracked_[handle].slot
                   : no_index;
    }

    [[nodiscard]] size_t memory_bytes() const;

private:
    enum class Presence : uint8_t { free, visible, leaving };

    /// Bits of Tracked::owed, above those of the fields. The entity's presence is owed as a spawn or a
    /// removal. That it has stopped is owed as an update, without which the client would go on extrapolating
    /// its motion.
    static constexpr uint64_t presence_part = FieldStore::new_entity;
    static constexpr uint64_t stop_part = presence_part >> 1;

    /// A bound on the grid steps between two positions.
    struct MotionBound {
        uint16_t horizontal = 0;
        uint16_t vertical = 0;
    };

    /// Times are snapshot numbers. They wrap, so each is read only while something is owed.
    struct alignas(64) Tracked {
        int64_t x = 0;
        int64_t z = 0;
        int32_t y = 0;
        uint32_t slot = no_index;
        /// What the client may lack, and how far it is from any position that the client may hold.
        uint64_t owed = 0;
        /// The same, once the client is known to have the snapshot `milestone` or a later one. Two bounds
        /// stand in for a history, at the price of at most one more bit an axis and one more round trip of
        /// repeats.
        uint64_t owed_since_milestone = 0;
        MotionBound motion_bound{};
        MotionBound motion_bound_since_milestone{};
        uint32_t milestone = 0;
        uint32_t changed_at = 0;
        uint32_t version = 0;
        /// Grows with each snapshot in which something is owed and not sent.
        uint16_t priority = 0;
        Presence presence = Presence::free;
        bool observed : 1 = false;
        bool moving : 1 = false;
        bool owned : 1 = false;
        /// Nothing has changed since it was last sent.
        bool repeats : 1 = false;

        [[nodiscard]] bool owes() const {
            return (owed | motion_bound.horizontal | motion_bound.vertical) != 0;
        }
    };
    static_assert(sizeof(Tracked) == 64);

    /// A datagram that awaits its acknowledgement.
    struct InFlight {
        /// 0 once it is acknowledged.
        uint64_t sequence = 0;
        uint32_t snapshot = 0;
    };

    [[nodiscard]] uint32_t find(uint32_t slot, const Index& index) const {
        return index[slot] < tracked_.size() && tracked_[index[slot]].slot == slot ? index[slot] : no_index;
    }
    [[nodiscard]] uint32_t claim_handle(uint32_t from);
    [[nodiscard]] std::span<uint64_t> handles_in(size_t datagram) {
        return {in_flight_handles_.data() + datagram * handle_words_, handle_words_};
    }
    [[nodiscard]] bool write_record(lpl_snapshot_writer& writer, uint16_t handle) const;
    void owe_presence(Tracked& tracked, Presence presence) const;
    void follow(Tracked& tracked, const GridEntity& entity, bool owned) const;
    void confirm(Tracked& tracked, uint32_t snapshot) const;

    const FieldStore& fields_;
    uint32_t max_handles_;
    size_t handle_words_;
    /// Turns a squared distance into eighths of the radius, squared.
    float distance_scale_;
    std::vector<Tracked> tracked_; // By handle.
    // A ring, with a bit for each handle that each datagram held.
    std::vector<InFlight> in_flight_;
    std::vector<uint64_t> in_flight_handles_;
    uint64_t oldest_in_flight_ = 0;
    uint64_t next_in_flight_ = 0;
    bool contended_ = true;
    /// The number of the latest snapshot. It starts just short of wrapping, so that a fault in handling the
    /// wrap shows within seconds.
    uint32_t snapshot_ = UINT32_MAX - 50;
};

} // namespace lpl
