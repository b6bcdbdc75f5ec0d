#pragma once

#include "core/geometry.hpp"
#include "core/index_table.hpp"
#include "core/reservation.hpp"

#include <array>

namespace lpl {

/// Finds the bodies that the search among a chunk's awake rows does not: sleepers and fixtures, so that
/// they cost a tick nothing until something comes near, and large bodies, which reach far past their chunk.
///
/// It is a hashed grid on x and z, with cells from 0.5 m up, four times as wide at each level. A box is
/// listed once, in the cell of its lower corner, on the finest level whose cells are as wide as it is.
/// Only a flush changes it.
class RestingIndex {
public:
    [[nodiscard]] Result<> reserve(uint32_t slot_limit) { return entries_.reserve(slot_limit); }

    [[nodiscard]] bool empty() const { return size_ == 0; }
    [[nodiscard]] bool contains(uint32_t slot) const {
        return slot < slot_bound_ && entries_[slot].tag != absent;
    }

    /// The slot must be absent.
    void insert(uint32_t slot, const Box& box);
    /// Does nothing if the slot is absent.
    void erase(uint32_t slot);

    /// Calls visit(slot) for each entry that meets the box. It may also name a few that do not, and on
    /// rare occasions name one twice.
    template <class Visit>
    void for_each_near(const Box& box, Visit&& visit) const;

    [[nodiscard]] size_t memory_bytes() const {
        return slot_bound_ * sizeof(Entry) + heads_.size() * sizeof(uint32_t);
    }

private:
    static constexpr int level_count = 9;
    static constexpr uint32_t absent = 0;
    /// An entry's box is in 128ths of its cell, so one byte spans the two cells that it can cover.
    static constexpr int fraction_bits = 7;

    struct Entry {
        uint32_t next;
        /// Names the cell. Its low bits are the bucket, and its top four the level plus one.
        uint32_t tag;
        uint8_t min_x, max_x, min_z, max_z;
        uint16_t min_y, max_y;
    };

    struct Level {
        uint32_t size = 0;
        /// The widest entry since the level was last empty.
        int64_t widest = 0;
    };

    static constexpr int cell_shift(int level) { return LPL_FIXED_BITS - 1 + 2 * level; }

    /// In half metres, from 12,288 m under the ground.
    static uint16_t coarse_height(int64_t y) {
        return static_cast<uint16_t>(std::clamp<int64_t>((y >> 15) + 24'576, 0, UINT16_MAX));
    }

    /// The cells of an 8 by 8 tile get consecutive buckets, so that one search touches few cache lines.
    static uint32_t tag_of(int level, int64_t cell_x, int64_t cell_z) {
        const uint64_t tile = static_cast<uint64_t>(cell_x >> 3) * 0x9e3779b97f4a7c15 +
                              static_cast<uint64_t>(cell_z >> 3) * 0xc2b2ae3d27d4eb4f;
        const uint32_t bucket = static_cast<uint32_t>(tile >> 36 ^ tile >> 47) +
                                static_cast<uint32_t>((cell_z & 7) << 3 | (cell_x & 7));
        return static_cast<uint32_t>(level + 1) << 28 | (bucket & 0x0fffffff);
    }

    [[nodiscard]] size_t bucket_of(uint32_t tag) const { return tag & (heads_.size() - 1); }
    void link(uint32_t slot);

    template <class Visit>
    void search_level(int level, const Box& box, Visit& visit) const;

    ReservedArray<Entry> entries_;
    std::vector<uint32_t> heads_ = std::vector<uint32_t>(1024, no_index);
    std::array<Level, level_count> levels_{};
    uint32_t used_levels_ = 0;
    uint32_t slot_bound_ = 0;
    uint32_t size_ = 0;
};

template <class Visit>
void RestingIndex::for_each_near(const Box& box, Visit&& visit) const {
    for (uint32_t levels = used_levels_; levels != 0; levels &= levels - 1) {
        search_level(std::countr_zero(levels), box, visit);
    }
}

template <class Visit>
void RestingIndex::search_level(int level, const Box& box, Visit& visit) const {
    const int shift = cell_shift(level);
    const int64_t widest = levels_[static_cast<size_t>(level)].widest;
    const int64_t first_x = (box.min.x - widest) >> shift;
    const int64_t first_z = (box.min.z - widest) >> shift;
    const int64_t last_x = box.max.x >> shift;
    const int64_t last_z = box.max.z >> shift;
    const uint16_t min_y = coarse_height(box.min.y);
    const uint16_t max_y = coarse_height(box.max.y);

    if ((last_x - first_x) * (last_z - first_z) > int64_t{slot_bound_} + 64) [[unlikely]] {
        // There are more cells to look in than entries to look at.
        for (uint32_t slot = 0; slot < slot_bound_; ++slot) {
            if (entries_[slot].tag >> 28 == static_cast<uint32_t>(level + 1)) {
                visit(slot);
            }
        }
        return;
    }

    const int fine = shift - fraction_bits;
    for (int64_t z = first_z; z <= last_z; ++z) {
        const int64_t min_z = (box.min.z >> fine) - z * (1 << fraction_bits);
        const int64_t max_z = (box.max.z >> fine) - z * (1 << fraction_bits);
        for (int64_t x = first_x; x <= last_x; ++x) {
            const int64_t min_x = (box.min.x >> fine) - x * (1 << fraction_bits);
            const int64_t max_x = (box.max.x >> fine) - x * (1 << fraction_bits);
            const uint32_t tag = tag_of(level, x, z);
            for (uint32_t slot = heads_[bucket_of(tag)]; slot != no_index; slot = entries_[slot].next) {
                const Entry& entry = entries_[slot];
                // One sign test in place of six branches that no predictor could learn.
                const int64_t apart = (max_x - entry.min_x) | (entry.max_x - min_x) | (max_z - entry.min_z) |
                                      (entry.max_z - min_z) | (max_y - entry.min_y) | (entry.max_y - min_y);
                if (apart >= 0 && entry.tag == tag) {
                    visit(slot);
                }
            }
        }
    }
}

} // namespace lpl
