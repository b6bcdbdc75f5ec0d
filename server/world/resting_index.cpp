#include "world/resting_index.hpp"

#include "core/check.hpp"

namespace lpl {

Result<> RestingIndex::reserve(uint32_t slot_limit) {
    if (Result<> heads = heads_.reserve(std::max(fewest_buckets, std::bit_ceil(2 * size_t{slot_limit})));
        !heads) {
        return heads;
    }
    rebuild(fewest_buckets);
    return entries_.reserve(slot_limit);
}

void RestingIndex::rebuild(size_t bucket_count) {
    bucket_count_ = bucket_count;
    std::fill_n(&heads_[0], bucket_count, no_index);
    for (uint32_t slot = 0; slot < slot_bound_; ++slot) {
        if (contains(slot)) {
            link(slot);
        }
    }
}

void RestingIndex::insert(uint32_t slot, const Box& box, Kind kind) {
    LPL_ASSERT(!contains(slot));
    if (kind == Kind::upright_static) {
        ++static_count_;
        changed_statics_[static_changes_++ % logged_changes] = slot;
    }
    ++size_;
    if (size_ * size_t{2} > bucket_count_) {
        rebuild(bucket_count_ * 2);
    }

    const int64_t width = std::max(box.max.x - box.min.x, box.max.z - box.min.z);
    // No level holds a wider box, and the search for one would not end.
    LPL_ASSERT(width <= int64_t{1} << cell_shift(size_count - 1));
    int level = size_count * static_cast<int>(kind);
    while (width > int64_t{1} << cell_shift(level)) {
        ++level;
    }
    Level& stats = levels_[static_cast<size_t>(level)];
    ++stats.size;
    stats.widest = std::max(stats.widest, width);
    stats.top = std::max(stats.top, box.max.y);
    used_levels_ |= 1U << level;

    const int shift = cell_shift(level);
    const int64_t cell_x = box.min.x >> shift;
    const int64_t cell_z = box.min.z >> shift;
    const auto within = [&](int64_t coordinate, int64_t cell) {
        return static_cast<uint8_t>((coordinate >> (shift - fraction_bits)) - cell * (1 << fraction_bits));
    };
    entries_[slot] = {.next = no_index,
                      .tag = tag_of(level, cell_x, row_hash(cell_z)),
                      .min_x = within(box.min.x, cell_x),
                      .max_x = within(box.max.x, cell_x),
                      .min_z = within(box.min.z, cell_z),
                      .max_z = within(box.max.z, cell_z),
                      .min_y = coarse_height(box.min.y),
                      .max_y = coarse_height(box.max.y)};
    slot_bound_ = std::max(slot_bound_, slot + 1);
    link(slot);
}

void RestingIndex::link(uint32_t slot) {
    entries_[slot].next = std::exchange(heads_[bucket_of(entries_[slot].tag)], slot);
}

void RestingIndex::erase(uint32_t slot) {
    if (!contains(slot)) {
        return;
    }
    if (is_static(slot)) {
        --static_count_;
        changed_statics_[static_changes_++ % logged_changes] = slot;
    }
    const uint32_t tag = std::exchange(entries_[slot].tag, absent);
    uint32_t* from = &heads_[bucket_of(tag)];
    while (*from != slot) {
        LPL_ASSERT(*from != no_index);
        from = &entries_[*from].next;
    }
    *from = entries_[slot].next;

    --size_;
    const uint32_t level = level_of(tag);
    LPL_ASSERT(levels_[level].size != 0 && static_count_ <= size_);
    if (--levels_[level].size == 0) {
        levels_[level] = {};
        used_levels_ &= ~(1U << level);
    }
}

} // namespace lpl
