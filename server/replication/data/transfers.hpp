#pragma once

#include "core/bytes.hpp"
#include "proto/messages/game_data.h"

#include <bitset>
#include <optional>

namespace lpl {

/// What a DataSender learns from the arrival of one message.
struct DataReceipt {
    uint32_t key = 0;
    uint32_t epoch = 0;
    uint32_t version = 0;
    uint32_t held_bytes = 0;
};

/// One client's messages that are too long for a datagram. Each is a copy, so it arrives as it was however
/// its value changes meanwhile. They take turns at sending parts, and only lost parts are sent again.
class Transfers {
public:
    static constexpr size_t least_room_bytes =
        size_t{LPL_SECTION_HEADER_BYTES} + LPL_PART_MAX_HEAD_BYTES + LPL_DATA_UNIT_BYTES;

    /// The units that one part has carried.
    struct Span {
        uint32_t number = 0;
        uint16_t first = 0;
        uint16_t count = 0;
    };

    /// Whether start() may be called. That does not depend on the message, or short ones could starve a long.
    [[nodiscard]] bool has_room() const {
        return busy_lanes_ < LPL_DATA_LANES && copied_bytes_ < max_copied_bytes;
    }
    /// Returns where to write the message.
    [[nodiscard]] uint8_t* start(const DataReceipt& receipt, unsigned type, size_t message_bytes);
    /// No more parts are sent of the message with this key.
    void cancel(uint32_t key);

    [[nodiscard]] bool has_backlog() const { return waiting_units_ != 0; }
    /// Writes one section and returns its length. It needs a backlog and `least_room_bytes`.
    size_t write(std::span<uint8_t> room, Span& written);
    /// Once for each span. Gives the receipt if the client now has the whole message.
    std::optional<DataReceipt> settle(const Span& span, bool arrived);

    /// Once in each snapshot. Gives the memory back after a spell with nothing to do.
    void age();
    [[nodiscard]] size_t memory_bytes() const;

private:
    static constexpr size_t max_copied_bytes = size_t{128} << 10;
    static constexpr uint32_t idle_snapshots = 64;

    struct Lane {
        Bytes message;
        /// The units that are neither on their way nor acknowledged. None is below `first_waiting`.
        std::bitset<LPL_DATA_MAX_UNITS> waiting;
        DataReceipt receipt;
        /// 0 while the lane is free.
        uint32_t number = 0;
        unsigned type = 0;
        uint32_t first_waiting = 0;
        uint32_t waiting_units = 0;
        uint32_t missing_units = 0;
    };

    void mark_waiting(Lane& lane, uint32_t first, uint32_t count);
    void release(Lane& lane);

    std::vector<Lane> lanes_;
    size_t copied_bytes_ = 0;
    uint32_t busy_lanes_ = 0;
    uint32_t waiting_units_ = 0;
    uint32_t last_number_ = 0;
    uint32_t turn_ = 0;
    uint32_t idle_for_ = 0;
};

} // namespace lpl
