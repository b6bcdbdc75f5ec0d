#pragma once

#include "core/scratch.hpp"
#include "lpl/plugin/adapter.h"

namespace lpl {

/// A bounded list of notices, with their bytes.
class Notices {
public:
    static constexpr size_t max_count = 4096;
    static constexpr size_t max_bytes = size_t{1} << 20;

    /// Copies the bytes too. One for which there is no room is counted.
    void add(const lpl_notice& notice) {
        if (notices_.size() == max_count || bytes_.size() + notice.byte_count > max_bytes) {
            ++lost_;
            return;
        }
        notices_.push_back(notice);
        bytes_.append({notice.bytes, notice.byte_count});
    }

    /// Adds another list's notices, and empties that.
    void take_from(Notices& other) {
        for (const lpl_notice& notice : other.list()) {
            add(notice);
        }
        lost_ += other.lost_;
        other.clear();
    }

    /// It is good until the next change.
    [[nodiscard]] std::span<const lpl_notice> list() {
        const uint8_t* bytes = bytes_.data();
        for (lpl_notice& notice : notices_) {
            notice.bytes = bytes;
            bytes += notice.byte_count;
        }
        return notices_;
    }
    [[nodiscard]] uint64_t lost() const { return lost_; }

    void clear() {
        notices_.clear();
        bytes_.clear();
        lost_ = 0;
    }

private:
    Scratch<lpl_notice> notices_;
    Scratch<uint8_t> bytes_;
    uint64_t lost_ = 0;
};

/// What lies behind an lpl_picture, but for its notices.
struct Picture {
    uint32_t tick_rate = 0;
    uint64_t tick = 0;
    uint64_t avatar = 0;
    Scratch<lpl_entity> entities;
    /// The names must outlive the picture.
    Scratch<lpl_field> fields;
    Scratch<int64_t> values;

    [[nodiscard]] lpl_picture view(Notices& notices) const {
        const std::span<const lpl_notice> list = notices.list();
        return {sizeof(lpl_picture), tick_rate,       tick,          avatar,
                entities.data(),     entities.size(), fields.data(), fields.size(),
                values.data(),       list.data(),     list.size(),   notices.lost()};
    }
};

inline lpl_notice message_notice(uint64_t tick, std::span<const uint8_t> bytes) {
    return {sizeof(lpl_notice), LPL_NOTICE_MESSAGE, tick, bytes.data(), bytes.size(), 0, 0, 0, false};
}

} // namespace lpl
