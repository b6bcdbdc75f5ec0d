#pragma once

#include "core/check.hpp"
#include "core/containers/index_table.hpp"
#include "core/containers/reservation.hpp"
#include "core/maths/geometry.hpp"

#include <array>

namespace lpl {

/// Finds the bodies that the search among a chunk's awake rows does not: sleepers and fixtures, so that
/// they cost a tick nothing until something comes near, and large bodies, which reach far past their chunk.
///
/// The index is a hashed grid on x and z, with cells from 0.5 m up, four times as wide at each level. A box
/// is listed once, in the cell of its lower corner, on the finest level whose cells are as wide as it is.
/// Only a flush changes it.
class RestingIndex {
public:
    /// Each kind has levels of its own, so a search can leave it out.
    enum class Kind : uint8_t { other, upright_static, sleeper };

    [[nodiscard]] Result<> reserve(uint32_t slot_limit);

    [[nodiscard]] bool empty() const { return size_ == 0; }
    [[nodiscard]] uint32_t size() const { return size_; }
    [[nodiscard]] bool contains(uint32_t slot) const {
        return slot < slot_bound_ && entries_[slot].tag != absent;
    }

    /// The slot must be absent.
    void insert(uint32_t slot, const Box& box, Kind kind = Kind::other);
    /// Does nothing if the slot is absent.
    void erase(uint32_t slot);

    /// Calls visit(slot) for each entry that meets the box. It may also name a few that do not, and on
    /// rare occasions name one twice. It may leave out those that are no wider than `wider_than`.
    template <class Visit>
    void for_each_near(const Box& box, Visit&& visit, int64_t wider_than = 0) const;

    /// The same, among those of one kind.
    template <class Visit>
    void for_each_near(Kind kind, const Box& box, Visit&& visit) const {
        for (uint32_t levels = used_levels_ & levels_of(kind); levels != 0; levels &= levels - 1) {
            search_level(std::countr_zero(levels), box, visit);
        }
    }

    [[nodiscard]] uint32_t static_count() const { return static_count_; }
    [[nodiscard]] bool is_static(uint32_t slot) const {
        return contains(slot) && (levels_of(Kind::upright_static) >> level_of(entries_[slot].tag) & 1) != 0;
    }
    /// How often an upright static box has been inserted or erased.
    [[nodiscard]] uint64_t static_changes() const { return static_changes_; }
    /// The slot that such a change was to. Only the last `logged_changes` are kept.
    [[nodiscard]] uint32_t changed_static(uint64_t change) const {
        LPL_ASSERT(change < static_changes_ && static_changes_ - change <= logged_changes);
        return changed_statics_[change % logged_changes];
    }
    static constexpr size_t logged_changes = 256;

    [[nodiscard]] size_t bucket_count() const { return bucket_count_; }
    /// Calls visit(slot) for every entry. The cost follows bucket_count(), which never falls.
    template <class Visit>
    void for_each(Visit&& visit) const {
        for (size_t bucket = 0; bucket < bucket_count_; ++bucket) {
            for (uint32_t slot = heads_[bucket]; slot != no_index; slot = entries_[slot].next) {
                visit(slot);
            }
        }
    }

    /// See resting_search.hpp.
    class Search;

    [[nodiscard]] size_t memory_bytes() const {
        return slot_bound_ * sizeof(Entry) + bucket_count_ * sizeof(uint32_t);
    }

private:
    /// Each cell size has a level for each kind.
    static constexpr int size_count = 9;
    static constexpr int level_count = 3 * size_count;
    static constexpr int level_shift = 27;
    static constexpr size_t fewest_buckets = 1024;
    static constexpr uint32_t absent = 0;
    /// An entry's box is in 128ths of its cell, so one byte spans the two cells that it can cover.
    static constexpr int fraction_bits = 7;

    struct Entry {
        uint32_t next;
        /// Names the cell. Its low bits are the bucket, and its top five the level plus one.
        uint32_t tag;
        uint8_t min_x, max_x, min_z, max_z;
        uint16_t min_y, max_y;
    };

    struct Level {
        uint32_t size = 0;
        /// The widest entry, and the highest top, since the level was last empty.
        int64_t widest = 0;
        int64_t top = INT64_MIN;
    };

    static constexpr int cell_shift(int level) { return LPL_FIXED_BITS - 1 + 2 * (level % size_count); }
    static constexpr uint32_t levels_of(Kind kind) {
        return ((1U << size_count) - 1) << (size_count * static_cast<int>(kind));
    }
    static constexpr uint32_t level_of(uint32_t tag) { return (tag >> level_shift) - 1; }

    /// In half metres, from 12,288 m under the ground.
    static uint16_t coarse_height(int64_t y) {
        return static_cast<uint16_t>(std::clamp<int64_t>((y >> 15) + 24'576, 0, UINT16_MAX));
    }

    /// Cells that follow each other on x get consecutive buckets, so that one search touches few cache lines.
    static uint32_t row_hash(int64_t cell_z) {
        return static_cast<uint32_t>(static_cast<uint64_t>(cell_z) * 0x9e3779b97f4a7c15 >> 32);
    }
    static uint32_t tag_of(int level, int64_t cell_x, uint32_t row) {
        return static_cast<uint32_t>(level + 1) << level_shift |
               ((row + static_cast<uint32_t>(cell_x)) & ((1U << level_shift) - 1));
    }

    /// A box as the entries of one cell count it.
    struct Probe {
        int32_t min_x, max_x, min_z, max_z, min_y, max_y;

        /// For the entries of the cell this many further on. One sign test takes the place of six branches
        /// that no predictor could learn.
        [[nodiscard]] bool meets(const Entry& entry, int32_t cells_x, int32_t cells_z) const {
            const int32_t x = cells_x << fraction_bits;
            const int32_t z = cells_z << fraction_bits;
            return ((max_x - x - entry.min_x) | (entry.max_x + x - min_x) | (max_z - z - entry.min_z) |
                    (entry.max_z + z - min_z) | (max_y - entry.min_y) | (entry.max_y - min_y)) >= 0;
        }
    };

    /// The cells of one level in which an entry that meets a box can be listed.
    struct Cells {
        int64_t first_x, first_z, count_x, count_z;
    };

    [[nodiscard]] Cells cells_for(int level, const Box& box) const {
        const int shift = cell_shift(level);
        const int64_t widest = levels_[static_cast<size_t>(level)].widest;
        const int64_t first_x = (box.min.x - widest) >> shift;
        const int64_t first_z = (box.min.z - widest) >> shift;
        return {first_x, first_z, (box.max.x >> shift) - first_x + 1, (box.max.z >> shift) - first_z + 1};
    }

    /// The probe for the first of the cells, of which there must be under 2^24 on each side.
    static Probe probe_for(int level, const Box& box, const Cells& cells) {
        const auto within = [fine = cell_shift(level) - fraction_bits](int64_t coordinate, int64_t cell) {
            return static_cast<int32_t>((coordinate >> fine) - cell * (1 << fraction_bits));
        };
        return {within(box.min.x, cells.first_x), within(box.max.x, cells.first_x),
                within(box.min.z, cells.first_z), within(box.max.z, cells.first_z),
                coarse_height(box.min.y),         coarse_height(box.max.y)};
    }

    /// Calls visit(tag, x, z) for each cell, counting from the first.
    template <class Visit>
    static void for_each_cell(int level, const Cells& cells, Visit visit) {
        for (int32_t z = 0; z < cells.count_z; ++z) {
            const uint32_t row = row_hash(cells.first_z + z);
            for (int32_t x = 0; x < cells.count_x; ++x) {
                visit(tag_of(level, cells.first_x + x, row), x, z);
            }
        }
    }

    [[nodiscard]] size_t bucket_of(uint32_t tag) const { return tag & (bucket_count_ - 1); }
    void link(uint32_t slot);
    void rebuild(size_t bucket_count);

    template <class Visit>
    void search_level(int level, const Box& box, Visit& visit) const;

    ReservedArray<Entry> entries_;
    ReservedArray<uint32_t> heads_;
    size_t bucket_count_ = 0;
    std::array<Level, level_count> levels_{};
    uint32_t used_levels_ = 0;
    uint32_t slot_bound_ = 0;
    uint32_t size_ = 0;
    uint32_t static_count_ = 0;
    uint64_t static_changes_ = 0;
    std::array<uint32_t, logged_changes> changed_statics_{};
};

template <class Visit>
void RestingIndex::for_each_near(const Box& box, Visit&& visit, int64_t wider_than) const {
    for (uint32_t levels = used_levels_; levels != 0; levels &= levels - 1) {
        if (const int level = std::countr_zero(levels);
            levels_[static_cast<size_t>(level)].widest > wider_than) {
            search_level(level, box, visit);
        }
    }
}

template <class Visit>
void RestingIndex::search_level(int level, const Box& box, Visit& visit) const {
    if (box.min.y > levels_[static_cast<size_t>(level)].top) {
        return;
    }
    const Cells cells = cells_for(level, box);
    if (cells.count_x * cells.count_z > int64_t{slot_bound_} / 2 + 64) [[unlikely]] {
        // Looking at every entry is quicker than looking in so many cells.
        for (uint32_t slot = 0; slot < slot_bound_; ++slot) {
            if (entries_[slot].tag >> level_shift == static_cast<uint32_t>(level + 1)) {
                visit(slot);
            }
        }
        return;
    }
    const Probe probe = probe_for(level, box, cells);
    for_each_cell(level, cells, [&](uint32_t tag, int32_t x, int32_t z) {
        for (uint32_t slot = heads_[bucket_of(tag)]; slot != no_index; slot = entries_[slot].next) {
            if (probe.meets(entries_[slot], x, z) && entries_[slot].tag == tag) {
                visit(slot);
            }
        }
    });
}

} // namespace lpl
