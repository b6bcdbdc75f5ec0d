#pragma once

#include "core/check.hpp"
#include "core/containers/scratch.hpp"
#include "lpl/plugin/adapter.h"

#include <array>
#include <cstring>
#include <memory>
#include <optional>
#include <string_view>

namespace lpl {

/// A bounded list of notices, with their bytes.
class Notices {
public:
    static constexpr size_t max_count = 4096;
    static constexpr size_t max_bytes = size_t{1} << 20;

    /// Copies the bytes too. A notice for which there is no room is counted.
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

    /// The result is valid until the list next changes.
    [[nodiscard]] std::span<const lpl_notice> list() {
        const uint8_t* bytes = bytes_.data();
        for (lpl_notice& notice : notices_) {
            notice.bytes = bytes;
            bytes += notice.byte_count;
        }
        LPL_ASSERT(bytes == bytes_.end());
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

/// Copies of texts, as an array of C strings.
class TextList {
public:
    void clear() { bytes_.clear(); }
    void add(std::string_view text) {
        bytes_.append(text.substr(0, text.find('\0')));
        bytes_.push_back('\0');
    }

    /// Null if there is no text. The result is valid until the list next changes.
    [[nodiscard]] const char* const* list() {
        starts_.clear();
        for (size_t at = 0; at < bytes_.size(); at += std::strlen(&bytes_[at]) + 1) {
            starts_.push_back(&bytes_[at]);
        }
        return starts_.empty() ? nullptr : starts_.data();
    }

private:
    Scratch<char> bytes_;
    Scratch<const char*> starts_;
};

/// Bounded copies of the values of text, bytes and arrays.
class PictureBytes {
public:
    /// For text and for the rest, each, so that large arrays cannot crowd out the names.
    static constexpr size_t max_bytes = size_t{4} << 20;

    void clear() {
        bytes_.clear();
        spans_.clear();
        used_ = {};
    }

    /// `value` is the index among the picture's values, and must rise from call to call.
    void add(size_t value, std::span<const uint8_t> bytes, bool is_text) {
        // The padding ends each value with a zero byte, and aligns the next.
        const size_t padded = (bytes.size() / 8 + 1) * 8;
        size_t& used = used_[is_text ? 1 : 0];
        if (bytes.empty() || used + padded > max_bytes) {
            return;
        }
        used += padded;
        spans_.push_back({value, bytes_.size()});
        bytes_.append(bytes);
        std::fill_n(bytes_.extend(padded - bytes.size()), padded - bytes.size(), uint8_t{0});
    }

    [[nodiscard]] const uint8_t* data() const { return bytes_.data(); }
    [[nodiscard]] std::span<const lpl_picture_span> spans() const { return spans_; }

private:
    Scratch<uint8_t> bytes_;
    Scratch<lpl_picture_span> spans_;
    std::array<size_t, 2> used_{};
};

/// What lies behind an lpl_load.
struct Load {
    static constexpr size_t max_ticks = 120;

    /// All but the arrays, which view() fills in.
    lpl_load figures{};
    Scratch<float> tick_ms;
    TextList system_names;
    Scratch<float> system_ms;

    [[nodiscard]] const lpl_load* view() {
        figures.size = sizeof figures;
        figures.tick_ms = tick_ms.data();
        figures.tick_count = tick_ms.size();
        figures.system_names = system_names.list();
        figures.system_ms = system_ms.data();
        figures.system_count = system_ms.size();
        return &figures;
    }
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
    PictureBytes bytes;
    std::array<double, 3> centre{};
    double radius = 0;
    uint32_t contents = 0;
    uint32_t chunk_metres = 0;
    uint32_t view_radius_m = 0;
    TextList names;
    bool has_load = false;
    Load load;
    std::optional<lpl_stats> connection;
    std::shared_ptr<const lpl_picture_level> level;

    [[nodiscard]] lpl_picture view(Notices& notices) {
        const std::span<const lpl_notice> list = notices.list();
        return {.size = sizeof(lpl_picture),
                .tick_rate = tick_rate,
                .tick = tick,
                .avatar = avatar,
                .entities = entities.data(),
                .entity_count = entities.size(),
                .fields = fields.data(),
                .field_count = fields.size(),
                .values = values.data(),
                .notices = list.data(),
                .notice_count = list.size(),
                .lost_notices = notices.lost(),
                .centre = {centre[0], centre[1], centre[2]},
                .radius = radius,
                .contents = contents,
                .chunk_metres = chunk_metres,
                .view_radius = view_radius_m,
                .names = names.list(),
                .load = has_load ? load.view() : nullptr,
                .connection = connection ? &*connection : nullptr,
                .level = level.get(),
                .bytes = bytes.data(),
                .spans = bytes.spans().data(),
                .span_count = bytes.spans().size()};
    }
};

inline lpl_notice message_notice(uint64_t tick, std::span<const uint8_t> bytes) {
    return {sizeof(lpl_notice), LPL_NOTICE_MESSAGE, tick, bytes.data(), bytes.size(), 0, 0, 0, false};
}

} // namespace lpl
