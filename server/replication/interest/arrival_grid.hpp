#pragma once

#include "core/maths/geometry.hpp"

#include <atomic>
#include <bit>
#include <vector>

namespace lpl {

/// Where entities have lately turned up faster than a client's periodic search would find them: by a spawn, a
/// teleport, great speed or a change of rules. The grid wraps around, so a false alarm costs a needless
/// search and nothing is missed. Any thread may use it.
class ArrivalGrid {
public:
    explicit ArrivalGrid(int64_t view_radius)
        : shift_(std::bit_width(static_cast<uint64_t>(std::max(view_radius, int64_t{metres(16)}) - 1))),
          cells_(side * side) {}

    void note(WideVec3 position, uint32_t round) {
        raise(cells_[index(position.x >> shift_, position.z >> shift_)], round);
        raise(anywhere_, round);
    }
    /// For an entity that can be seen from far off its centre.
    void note_everywhere(uint32_t round) {
        raise(everywhere_, round);
        raise(anywhere_, round);
    }

    /// Whether anything has turned up in the box, on x and z, after the round `since`.
    [[nodiscard]] bool any_since(const Box& box, uint32_t since) const {
        const auto is_later = [since](const std::atomic<uint32_t>& cell) {
            return static_cast<int32_t>(cell.load(std::memory_order_relaxed) - since) > 0;
        };
        if (!is_later(anywhere_)) {
            return false;
        }
        bool found = is_later(everywhere_) || (box.max.x - box.min.x) >> shift_ > 8;
        for (int64_t z = box.min.z >> shift_; !found && z <= box.max.z >> shift_; ++z) {
            for (int64_t x = box.min.x >> shift_; x <= box.max.x >> shift_; ++x) {
                found = found || is_later(cells_[index(x, z)]);
            }
        }
        return found;
    }

private:
    static constexpr size_t side = 128;

    static size_t index(int64_t x, int64_t z) {
        return static_cast<size_t>(z) % side * side + static_cast<size_t>(x) % side;
    }
    /// Looks first, so that workers do not take the cache line from each other.
    static void raise(std::atomic<uint32_t>& cell, uint32_t round) {
        if (cell.load(std::memory_order_relaxed) != round) {
            cell.store(round, std::memory_order_relaxed);
        }
    }

    uint64_t shift_;
    std::vector<std::atomic<uint32_t>> cells_;
    std::atomic<uint32_t> everywhere_ = 0;
    std::atomic<uint32_t> anywhere_ = 0;
};

} // namespace lpl
