#include "replication/snapshot_schedule.hpp"

#include "world/chunks/chunk.hpp"

#include <algorithm>

namespace lpl {
namespace {

// Fewer clients cost so little that an even pace is worth more.
constexpr size_t fewest_grouped_clients = 96;
// Places are compared in squares of 16 m, the smallest chunk.
constexpr int place_shift = 20;

} // namespace

SnapshotSchedule::SnapshotSchedule(uint32_t slots, uint32_t tick_rate)
    : tick_rate_(tick_rate), is_due_(tick_rate), clients_(slots) {
    for (uint32_t slot = 0; slot < slots; ++slot) {
        clients_[slot].phase = slot % tick_rate;
    }
}

void SnapshotSchedule::advance(uint32_t rate, uint32_t slot_end) {
    if (std::exchange(rate_, rate) != rate) {
        for (uint32_t tick = 0; tick < tick_rate_; ++tick) {
            is_due_[tick] = tick * rate % tick_rate_ < rate;
        }
    }
    tick_of_second_ = (tick_of_second_ + 1) % tick_rate_;
    if (tick_of_second_ == 0) {
        regroup(slot_end);
    }
}

void SnapshotSchedule::set_place(uint32_t slot, WideVec3 place) {
    clients_[slot].place_key = morton_key(
        {static_cast<int32_t>(place.x >> place_shift), static_cast<int32_t>(place.z >> place_shift)});
    clients_[slot].is_active = true;
}

// Cuts the clients, in the order of their places, into one group for each tick of a snapshot interval.
void SnapshotSchedule::regroup(uint32_t slot_end) {
    order_.clear();
    for (uint32_t slot = 0; slot < slot_end; ++slot) {
        if (std::exchange(clients_[slot].is_active, false)) {
            order_.push_back(slot);
        }
    }
    // Unless the interval is a whole number of ticks, no two phases are due in the same ticks for long.
    if (order_.size() < fewest_grouped_clients || tick_rate_ % rate_ != 0) {
        return;
    }
    std::ranges::sort(order_, {}, [&](uint32_t slot) { return std::pair(clients_[slot].place_key, slot); });
    const uint32_t interval = tick_rate_ / rate_;
    for (size_t rank = 0; rank < order_.size(); ++rank) {
        uint32_t& phase = clients_[order_[rank]].phase;
        const auto wanted = static_cast<uint32_t>(rank * interval / order_.size());
        // A tick at a time, the shorter way round, which the client's buffer absorbs.
        const uint32_t ahead = (wanted + tick_rate_ - phase) % interval;
        phase = (phase + (ahead == 0 ? 0 : 2 * ahead <= interval ? 1 : tick_rate_ - 1)) % tick_rate_;
    }
}

} // namespace lpl
