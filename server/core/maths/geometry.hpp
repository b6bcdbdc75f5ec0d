#pragma once

// nvcc reads this header, so it stays C++20.

#include "core/maths/fixed.hpp"

namespace lpl {

/// y is up.
inline constexpr int axis_x = 0;
inline constexpr int axis_y = 1;
inline constexpr int axis_z = 2;

template <class T>
struct Triple {
    T x{};
    T y{};
    T z{};

    LPL_HOST_DEVICE constexpr T& operator[](int axis) { return axis == axis_x ? x : axis == axis_y ? y : z; }
    LPL_HOST_DEVICE constexpr const T& operator[](int axis) const {
        return axis == axis_x ? x : axis == axis_y ? y : z;
    }

    friend constexpr bool operator==(const Triple&, const Triple&) = default;
    friend LPL_HOST_DEVICE constexpr Triple operator+(Triple a, Triple b) {
        return {a.x + b.x, a.y + b.y, a.z + b.z};
    }
    friend LPL_HOST_DEVICE constexpr Triple operator-(Triple a, Triple b) {
        return {a.x - b.x, a.y - b.y, a.z - b.z};
    }
    friend LPL_HOST_DEVICE constexpr Triple operator*(Triple a, T scale) {
        return {a.x * scale, a.y * scale, a.z * scale};
    }
};

using Vec3 = Triple<Fixed32>;

/// Q48.16: a place in the world, or a quantity that outgrows Fixed32.
using WideVec3 = Triple<int64_t>;

LPL_HOST_DEVICE constexpr WideVec3 widen(Vec3 v) {
    return {v.x.raw, v.y.raw, v.z.raw};
}

LPL_HOST_DEVICE inline Vec3 cross(Vec3 a, Vec3 b) {
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

/// Q32.32. No part may be larger than a Fixed32.
LPL_HOST_DEVICE constexpr uint64_t length_squared(WideVec3 v) {
    return static_cast<uint64_t>(v.x * v.x) + static_cast<uint64_t>(v.y * v.y) +
           static_cast<uint64_t>(v.z * v.z);
}

LPL_HOST_DEVICE constexpr uint64_t length_squared(Vec3 v) {
    return length_squared(widen(v));
}

LPL_HOST_DEVICE inline Fixed32 length(Vec3 v) {
    return {lpl_saturate(lpl_isqrt(length_squared(v)))};
}

/// The zero vector stays zero.
LPL_HOST_DEVICE inline Vec3 normalized(Vec3 v) {
    const Fixed32 size = length(v);
    return {v.x / size, v.y / size, v.z / size};
}

/// Whether two places in the world are at most `range` apart, which must fit a Fixed32.
LPL_HOST_DEVICE constexpr bool within(WideVec3 a, WideVec3 b, int64_t range) {
    uint64_t squared = 0;
    for (int axis = 0; axis < 3; ++axis) {
        const int64_t way = a[axis] - b[axis];
        if (way < -range || way > range) {
            return false;
        }
        squared += static_cast<uint64_t>(way * way);
    }
    return squared <= static_cast<uint64_t>(range * range);
}

/// An axis-aligned box in world coordinates.
struct Box {
    WideVec3 min;
    WideVec3 max;

    LPL_HOST_DEVICE static constexpr Box around(WideVec3 centre, Vec3 half_size) {
        return {centre - widen(half_size), centre + widen(half_size)};
    }

    [[nodiscard]] LPL_HOST_DEVICE constexpr Box grown(int64_t margin) const {
        const WideVec3 all{margin, margin, margin};
        return {min - all, max + all};
    }

    /// All that the box covers on its way to `by` further on.
    [[nodiscard]] LPL_HOST_DEVICE constexpr Box swept(WideVec3 by) const {
        Box result = *this;
        for (int axis = 0; axis < 3; ++axis) {
            (by[axis] < 0 ? result.min : result.max)[axis] += by[axis];
        }
        return result;
    }

    /// The smallest box that holds both.
    [[nodiscard]] LPL_HOST_DEVICE constexpr Box joined(const Box& other) const {
        Box result = *this;
        for (int axis = 0; axis < 3; ++axis) {
            result.min[axis] = other.min[axis] < min[axis] ? other.min[axis] : min[axis];
            result.max[axis] = other.max[axis] > max[axis] ? other.max[axis] : max[axis];
        }
        return result;
    }

    [[nodiscard]] LPL_HOST_DEVICE constexpr WideVec3 nearest_to(WideVec3 point) const {
        for (int axis = 0; axis < 3; ++axis) {
            point[axis] = point[axis] < min[axis]   ? min[axis]
                          : point[axis] > max[axis] ? max[axis]
                                                    : point[axis];
        }
        return point;
    }

    /// Boxes that only touch count.
    [[nodiscard]] LPL_HOST_DEVICE constexpr bool meets(const Box& other) const {
        return min.x <= other.max.x && other.min.x <= max.x && min.z <= other.max.z && other.min.z <= max.z &&
               min.y <= other.max.y && other.min.y <= max.y;
    }

    friend constexpr bool operator==(const Box&, const Box&) = default;
};

} // namespace lpl
