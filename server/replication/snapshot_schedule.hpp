#pragma once

#include "core/containers/scratch.hpp"
#include "core/maths/geometry.hpp"

#include <vector>

namespace lpl {

/// Decides in which ticks each client gets its snapshots, so that every tick has the same share of the work.
///
/// Neighbours get theirs in the same tick. A chunk is then checked for changes once in each snapshot
/// interval, and not once for each group of clients that looks into it.
class SnapshotSchedule {
public:
    SnapshotSchedule(uint32_t slots, uint32_t tick_rate);

    /// Call it once in each tick. `rate` is snapshots a second, and no session's slot reaches `slot_end`.
    void advance(uint32_t rate, uint32_t slot_end);
    /// True in `rate` ticks of each second, evenly spaced, except that once a second a client's turn may move
    /// by a tick.
    [[nodiscard]] bool is_due(uint32_t slot) const {
        return is_due_[(tick_of_second_ + clients_[slot].phase) % tick_rate_];
    }

    /// Any worker may say where a client is, with each of its snapshots.
    void set_place(uint32_t slot, WideVec3 place);
    /// Orders clients so that neighbours mostly follow each other.
    [[nodiscard]] uint64_t place_key(uint32_t slot) const { return clients_[slot].place_key; }

private:
    struct Client {
        uint64_t place_key = 0;
        uint32_t phase = 0;
        /// Whether it has had a snapshot since the clients were last grouped.
        bool is_active = false;
    };

    void regroup(uint32_t slot_end);

    uint32_t tick_rate_;
    uint32_t rate_ = 0;
    uint32_t tick_of_second_ = 0;
    /// For each tick of a second, at a phase of 0.
    std::vector<bool> is_due_;
    std::vector<Client> clients_;
    Scratch<uint32_t> order_;
};

} // namespace lpl
