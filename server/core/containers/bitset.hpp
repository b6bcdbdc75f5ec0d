#pragma once

#include "core/check.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace lpl {

/// A set of integers below a bound. A summary bit for each word makes walking and clearing cost
/// what the set holds, not what it could hold.
class Bitset {
public:
    /// Raises the bound to at least this.
    void reserve(size_t bound) {
        if (bound > words_.size() * 64) {
            summary_.resize(bound / 2048 + 1);
            words_.resize(summary_.size() * 64);
        }
    }

    [[nodiscard]] bool contains(size_t index) const { return (words_[index / 64] & bit(index)) != 0; }

    /// False if the index was a member already.
    bool insert(size_t index) {
        LPL_ASSERT(index / 64 < words_.size());
        const bool added = !contains(index);
        words_[index / 64] |= bit(index);
        summary_[index / 4096] |= bit(index / 64);
        first_used_ = std::min(first_used_, index / 4096);
        end_used_ = std::max(end_used_, index / 4096 + 1);
        return added;
    }

    void erase(size_t index) {
        words_[index / 64] &= ~bit(index);
        if (words_[index / 64] == 0) {
            summary_[index / 4096] &= ~bit(index / 64);
        }
    }

    /// Removes and returns the smallest member. The set must not be empty.
    size_t take_first() {
        while (summary_[first_used_] == 0) {
            ++first_used_;
            LPL_ASSERT(first_used_ < end_used_);
        }
        const size_t word = first_used_ * 64 + lowest(summary_[first_used_]);
        const size_t index = word * 64 + lowest(words_[word]);
        erase(index);
        return index;
    }

    /// In rising order. `visit` may erase the member that it is given.
    template <class Visit>
    void for_each(Visit&& visit) const {
        for (size_t top = first_used_; top < end_used_; ++top) {
            for (uint64_t used = summary_[top]; used != 0; used &= used - 1) {
                const size_t word = top * 64 + lowest(used);
                for (uint64_t bits = words_[word]; bits != 0; bits &= bits - 1) {
                    visit(static_cast<uint32_t>(word * 64 + lowest(bits)));
                }
            }
        }
    }

    void clear() {
        for (size_t top = first_used_; top < end_used_; ++top) {
            for (; summary_[top] != 0; summary_[top] &= summary_[top] - 1) {
                words_[top * 64 + lowest(summary_[top])] = 0;
            }
        }
        first_used_ = SIZE_MAX;
        end_used_ = 0;
    }

    [[nodiscard]] size_t memory_bytes() const { return (words_.size() + summary_.size()) * sizeof(uint64_t); }

private:
    static uint64_t bit(size_t index) { return uint64_t{1} << (index % 64); }
    static size_t lowest(uint64_t bits) { return static_cast<size_t>(std::countr_zero(bits)); }

    std::vector<uint64_t> words_;
    std::vector<uint64_t> summary_;
    // Summary words outside this range are zero.
    size_t first_used_ = SIZE_MAX;
    size_t end_used_ = 0;
};

/// Hands out the lowest free index, which keeps the tables that it indexes compact.
class IndexAllocator {
public:
    explicit IndexAllocator(uint32_t limit) : limit_(limit) {}

    [[nodiscard]] uint32_t size() const { return size_; }
    [[nodiscard]] bool full() const { return size_ == limit_; }
    /// One past the highest index that was ever in use.
    [[nodiscard]] uint32_t high_water() const { return high_water_; }
    [[nodiscard]] bool in_use(uint32_t index) const { return index < high_water_ && !freed_.contains(index); }

    /// Must not be full.
    uint32_t acquire() {
        LPL_ASSERT(!full());
        if (size_++ < high_water_) {
            return static_cast<uint32_t>(freed_.take_first());
        }
        freed_.reserve(high_water_ + 1);
        return high_water_++;
    }

    void release(uint32_t index) {
        LPL_ASSERT(in_use(index));
        freed_.insert(index);
        --size_;
    }

    [[nodiscard]] size_t memory_bytes() const { return freed_.memory_bytes(); }

private:
    Bitset freed_;
    uint32_t limit_;
    uint32_t size_ = 0;
    uint32_t high_water_ = 0;
};

} // namespace lpl
