#pragma once

// Only +, -, * and /, which IEEE 754 makes the same on every machine.

#include "core/maths/geometry.hpp"

#include <array>

namespace lpl::import {

/// In a model's units, or in metres.
using Point = Triple<double>;

[[nodiscard]] double dot(Point a, Point b);
[[nodiscard]] Point cross(Point a, Point b);

/// An affine map: where it takes the three axes and the origin.
struct Transform {
    Point x{1, 0, 0};
    Point y{0, 1, 0};
    Point z{0, 0, 1};
    Point origin{};

    /// Scales, then rotates, then moves. The quaternion is [x, y, z, w], of any length.
    [[nodiscard]] static Transform of(Point translation, std::array<double, 4> rotation, Point scale);
    /// The same with a turn about +y, from +z toward +x. Quarter turns are exact.
    [[nodiscard]] static Transform of_yaw(Point translation, double degrees, Point scale);

    [[nodiscard]] Point operator()(Point point) const;
    /// Applies `inner` first.
    [[nodiscard]] Transform operator*(const Transform& inner) const;
    /// Whether it turns a triangle's front to the back.
    [[nodiscard]] bool mirrors() const;
};

} // namespace lpl::import
