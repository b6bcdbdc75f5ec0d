#include "replication/data/transfers.hpp"

#include "core/check.hpp"

#include <algorithm>

namespace lpl {

uint8_t* Transfers::start(const DataReceipt& receipt, unsigned type, size_t message_bytes) {
    LPL_CHECK(has_room() && message_bytes != 0 && message_bytes <= size_t{LPL_DATA_MAX_MESSAGE_BYTES});
    const auto unused = std::ranges::find(lanes_, 0U, &Lane::number);
    Lane& lane = unused != lanes_.end() ? *unused : lanes_.emplace_back();
    // Otherwise every lane could come to keep room for the longest message.
    if (lane.message.capacity() > 4 * message_bytes + 4096) {
        lane.message = Bytes();
    }
    lane.message.resize(message_bytes);
    lane.receipt = receipt;
    lane.number = ++last_number_;
    lane.type = type;
    lane.missing_units = lpl_data_units(static_cast<uint32_t>(message_bytes));
    mark_waiting(lane, 0, lane.missing_units);
    copied_bytes_ += message_bytes;
    ++busy_lanes_;
    idle_for_ = 0;
    return lane.message.data();
}

void Transfers::mark_waiting(Lane& lane, uint32_t first, uint32_t count) {
    for (uint32_t unit = first; unit < first + count; ++unit) {
        LPL_ASSERT(!lane.waiting[unit]);
        lane.waiting[unit] = true;
    }
    lane.first_waiting = std::min(lane.first_waiting, first);
    lane.waiting_units += count;
    waiting_units_ += count;
}

void Transfers::release(Lane& lane) {
    waiting_units_ -= std::exchange(lane.waiting_units, 0U);
    lane.waiting.reset();
    lane.number = 0;
    copied_bytes_ -= lane.message.size();
    --busy_lanes_;
}

void Transfers::cancel(uint32_t key) {
    for (Lane& lane : lanes_) {
        if (lane.number != 0 && lane.receipt.key == key) {
            release(lane);
        }
    }
}

size_t Transfers::write(std::span<uint8_t> room, Span& written) {
    LPL_CHECK(has_backlog() && room.size() >= least_room_bytes);
    do {
        turn_ = (turn_ + 1) % static_cast<uint32_t>(lanes_.size());
    } while (lanes_[turn_].waiting_units == 0);
    Lane& lane = lanes_[turn_];
    while (!lane.waiting[lane.first_waiting]) {
        ++lane.first_waiting;
    }
    constexpr uint32_t unit_bytes = LPL_DATA_UNIT_BYTES;
    const uint32_t first = lane.first_waiting;
    const size_t most_units = 1 + (room.size() - least_room_bytes) / unit_bytes;
    uint32_t count = 0;
    for (; count < most_units && count < lane.waiting_units && lane.waiting[first + count]; ++count) {
        lane.waiting[first + count] = false;
    }
    lane.waiting_units -= count;
    waiting_units_ -= count;
    written = {lane.number, static_cast<uint16_t>(first), static_cast<uint16_t>(count)};

    const auto message_bytes = static_cast<uint32_t>(lane.message.size());
    const uint32_t offset = first * unit_bytes;
    const lpl_part part{turn_,
                        lane.type,
                        lane.number,
                        message_bytes,
                        first,
                        std::min(count * unit_bytes, message_bytes - offset),
                        lane.message.data() + offset};
    return lpl_part_write(room.data(), &part);
}

std::optional<DataReceipt> Transfers::settle(const Span& span, bool arrived) {
    const auto lane = std::ranges::find(lanes_, span.number, &Lane::number);
    if (lane == lanes_.end()) {
        return std::nullopt;
    }
    if (!arrived) {
        mark_waiting(*lane, span.first, span.count);
        return std::nullopt;
    }
    LPL_ASSERT(span.count <= lane->missing_units);
    lane->missing_units -= span.count;
    if (lane->missing_units != 0) {
        return std::nullopt;
    }
    release(*lane);
    return lane->receipt;
}

void Transfers::age() {
    if (busy_lanes_ == 0 && !lanes_.empty() && ++idle_for_ >= idle_snapshots) {
        lanes_ = std::vector<Lane>();
    }
}

size_t Transfers::memory_bytes() const {
    size_t bytes = lanes_.capacity() * sizeof(Lane);
    for (const Lane& lane : lanes_) {
        bytes += lane.message.capacity();
    }
    return bytes;
}

} // namespace lpl
