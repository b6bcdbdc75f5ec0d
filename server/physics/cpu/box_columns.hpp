#pragma once

#include "core/check.hpp"
#include "core/containers/scratch.hpp"
#include "core/maths/geometry.hpp"

namespace lpl {

/// Boxes near one chunk, counted from its origin, as one array for each face.
class BoxColumns {
public:
    /// Lanes that a SIMD pass may read or write past the last box.
    static constexpr size_t padding = 32;

    /// Forgets the boxes, and makes room for this many.
    void reset(size_t count) {
        count_ = count;
        // An odd number of cache lines, so that the arrays do not compete for the same cache sets.
        stride_ = ((count + padding + 15) / 16 | 1U) * 16;
        values_.clear();
        values_.resize(6 * stride_);
    }

    [[nodiscard]] size_t size() const { return count_; }
    /// From one face's array to the next.
    [[nodiscard]] size_t stride() const { return stride_; }
    [[nodiscard]] int32_t* min(int axis) { return values_.data() + static_cast<size_t>(axis) * stride_; }
    [[nodiscard]] int32_t* max(int axis) { return min(axis + 3); }
    [[nodiscard]] const int32_t* min(int axis) const {
        return values_.data() + static_cast<size_t>(axis) * stride_;
    }
    [[nodiscard]] const int32_t* max(int axis) const { return min(axis + 3); }

    [[nodiscard]] Box get(size_t index, WideVec3 origin) const {
        LPL_ASSERT(index < count_);
        return {origin + WideVec3{min(0)[index], min(1)[index], min(2)[index]},
                origin + WideVec3{max(0)[index], max(1)[index], max(2)[index]}};
    }

    void set(size_t index, const Box& box, WideVec3 origin) {
        LPL_ASSERT(index < count_);
        for (int axis = 0; axis < 3; ++axis) {
            min(axis)[index] = static_cast<int32_t>(box.min[axis] - origin[axis]);
            max(axis)[index] = static_cast<int32_t>(box.max[axis] - origin[axis]);
        }
    }

    [[nodiscard]] size_t memory_bytes() const { return values_.memory_bytes(); }

private:
    Scratch<int32_t> values_;
    size_t count_ = 0;
    size_t stride_ = 0;
};

} // namespace lpl
