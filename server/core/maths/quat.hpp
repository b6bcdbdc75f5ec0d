#pragma once

// nvcc reads this header, so it stays C++20.

#include "core/maths/geometry.hpp"

namespace lpl {

/// A rotation, as a unit quaternion.
struct Quat {
    Vec3 v;
    Fixed32 w{LPL_FIXED_ONE};

    /// `axis` must have length 1.
    LPL_HOST_DEVICE static Quat about(Vec3 axis, Angle angle) {
        const SinCos half = sin_cos({angle.raw / 2});
        return {axis * half.sin, half.cos};
    }

    LPL_HOST_DEVICE static Quat from_yaw(Angle yaw) { return about({{}, {LPL_FIXED_ONE}, {}}, yaw); }

    [[nodiscard]] LPL_HOST_DEVICE Vec3 rotate(Vec3 point) const {
        const Vec3 across = cross(v, point);
        const Vec3 turn = across * w + cross(v, across);
        return point + turn + turn;
    }

    friend constexpr bool operator==(const Quat&, const Quat&) = default;
};

/// A rotation as it is stored: Q2.14, good to a hundredth of a degree.
struct alignas(8) PackedQuat {
    static constexpr int32_t one = 1 << 14;

    int16_t x = 0;
    int16_t y = 0;
    int16_t z = 0;
    int16_t w = one;

    [[nodiscard]] LPL_HOST_DEVICE constexpr bool turns() const { return (x | y | z) != 0; }

    friend constexpr bool operator==(PackedQuat, PackedQuat) = default;
};

LPL_HOST_DEVICE constexpr PackedQuat pack(Quat q) {
    constexpr int32_t step = LPL_FIXED_ONE / PackedQuat::one;
    return {static_cast<int16_t>(q.v.x.raw / step), static_cast<int16_t>(q.v.y.raw / step),
            static_cast<int16_t>(q.v.z.raw / step), static_cast<int16_t>(q.w.raw / step)};
}

LPL_HOST_DEVICE constexpr Quat unpack(PackedQuat q) {
    constexpr int32_t step = LPL_FIXED_ONE / PackedQuat::one;
    return {{{q.x * step}, {q.y * step}, {q.z * step}}, {q.w * step}};
}

} // namespace lpl
