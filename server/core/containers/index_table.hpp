#pragma once

#include "core/check.hpp"
#include "core/maths/random.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace lpl {

inline constexpr uint32_t no_index = UINT32_MAX;

/// A flat hash index over records that are kept elsewhere and hold their own 64-bit key. It stores only
/// the records' indices, so each call takes `key_of(index)`.
///
/// A look-up is a bounded run of plain loads: any number of threads may look up at once without waiting,
/// while none inserts or erases.
class IndexTable {
public:
    /// `no_index` if the key is absent.
    template <class KeyOf>
    [[nodiscard]] uint32_t find(uint64_t key, KeyOf key_of) const {
        return cells_[probe(key, key_of)];
    }

    /// The record's key must be absent.
    template <class KeyOf>
    void insert(uint32_t index, KeyOf key_of) {
        LPL_ASSERT(find(key_of(index), key_of) == no_index);
        reserve(++size_, key_of);
        place(index, key_of(index));
    }

    /// The key must be present.
    template <class KeyOf>
    void erase(uint64_t key, KeyOf key_of) {
        // Later members of the run move back into the hole, so no tombstones build up.
        size_t hole = probe(key, key_of);
        LPL_ASSERT(cells_[hole] != no_index);
        for (size_t cell = next(hole); cells_[cell] != no_index; cell = next(cell)) {
            if (((cell - home(key_of(cells_[cell]))) & mask()) >= ((cell - hole) & mask())) {
                cells_[hole] = cells_[cell];
                hole = cell;
            }
        }
        cells_[hole] = no_index;
        --size_;
    }

    template <class KeyOf>
    void reserve(size_t count, KeyOf key_of) {
        if (count * 2 <= cells_.size()) {
            return;
        }
        const auto old = std::exchange(cells_, std::vector<uint32_t>(std::bit_ceil(count * 2), no_index));
        for (const uint32_t index : old) {
            if (index != no_index) {
                place(index, key_of(index));
            }
        }
    }

    void clear() {
        std::fill(cells_.begin(), cells_.end(), no_index);
        size_ = 0;
    }

    [[nodiscard]] size_t memory_bytes() const { return cells_.size() * sizeof(uint32_t); }

private:
    [[nodiscard]] size_t mask() const { return cells_.size() - 1; }
    [[nodiscard]] size_t home(uint64_t key) const { return mix64(key) & mask(); }
    [[nodiscard]] size_t next(size_t cell) const { return (cell + 1) & mask(); }

    template <class KeyOf>
    [[nodiscard]] size_t probe(uint64_t key, KeyOf key_of) const {
        size_t cell = home(key);
        while (cells_[cell] != no_index && key_of(cells_[cell]) != key) {
            cell = next(cell);
        }
        return cell;
    }

    void place(uint32_t index, uint64_t key) {
        size_t cell = home(key);
        while (cells_[cell] != no_index) {
            cell = next(cell);
        }
        cells_[cell] = index;
    }

    std::vector<uint32_t> cells_ = std::vector<uint32_t>(256, no_index);
    size_t size_ = 0;
};

} // namespace lpl
