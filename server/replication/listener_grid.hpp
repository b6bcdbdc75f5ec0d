#pragma once

#include "core/containers/scratch.hpp"
#include "core/maths/geometry.hpp"

#include <bit>

namespace lpl {

/// Finds the listeners who have a place within their own radius.
///
/// It is a grid for each power of two of the radii, with cells at least as wide as the radius, so a place is
/// heard only from the 3 by 3 cells around it. All grids wrap round and share one table of buckets, so the
/// memory does not depend on the size of the world.
class ListenerGrid {
public:
    struct Listener {
        WideVec3 place;
        /// In Q.16 metres. It must be positive.
        int32_t radius;
        /// The caller's own.
        uint32_t index;
    };

    void build(std::span<const Listener> listeners);

    /// Calls visit(index) once for each listener who hears the place, in no defined order.
    template <class Visit>
    void for_each_hearing(WideVec3 place, Visit visit) const {
        for (uint32_t shifts = cell_shifts_; shifts != 0; shifts &= shifts - 1) {
            const int shift = std::countr_zero(shifts);
            for (int64_t neighbour = 0; neighbour < 9; ++neighbour) {
                const size_t bucket =
                    bucket_of((place.x >> shift) + neighbour % 3 - 1, (place.z >> shift) + neighbour / 3 - 1);
                for (uint32_t at = starts_[bucket]; at < starts_[bucket + 1]; ++at) {
                    const Listener& listener = sorted_[at];
                    if (within(listener.place, place, listener.radius) && cell_shift_of(listener) == shift) {
                        visit(listener.index);
                    }
                }
            }
        }
    }

private:
    static constexpr int64_t buckets_across = 64;

    [[nodiscard]] static int cell_shift_of(const Listener& listener) {
        return 32 - std::countl_zero(static_cast<uint32_t>(listener.radius - 1));
    }
    [[nodiscard]] static size_t bucket_of(int64_t cell_x, int64_t cell_z) {
        return static_cast<size_t>((cell_z & (buckets_across - 1)) * buckets_across +
                                   (cell_x & (buckets_across - 1)));
    }

    /// A bit for each size of cell that has listeners.
    uint32_t cell_shifts_ = 0;
    /// Where each bucket starts in `sorted_`, and then where the last one ends.
    Scratch<uint32_t> starts_;
    Scratch<Listener> sorted_;
};

} // namespace lpl
