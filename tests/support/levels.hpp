#pragma once

// Short ways to write levels in metres.

#include "level/generate.hpp"
#include "support/bodies.hpp"

#include <cmath>
#include <numbers>

namespace lpl::test {

inline double tangent_of(double degrees) {
    return std::tan(degrees * std::numbers::pi / 180);
}

/// Triangles, turned about the y axis and then moved as a whole.
class Sketch {
public:
    explicit Sketch(double yaw_degrees = 0, WideVec3 origin = {})
        : sin_(std::sin(yaw_degrees * std::numbers::pi / 180)),
          cos_(std::cos(yaw_degrees * std::numbers::pi / 180)), origin_(origin) {}

    /// From the sketch's own coordinates to the world's, and back.
    [[nodiscard]] WideVec3 place(double x, double y, double z) const {
        return origin_ + point(x * cos_ + z * sin_, y, z * cos_ - x * sin_);
    }
    [[nodiscard]] double x_of(WideVec3 place) const {
        return to_double(place.x - origin_.x) * cos_ - to_double(place.z - origin_.z) * sin_;
    }
    [[nodiscard]] double z_of(WideVec3 place) const {
        return to_double(place.x - origin_.x) * sin_ + to_double(place.z - origin_.z) * cos_;
    }
    [[nodiscard]] Vec3 heading(double x, double z) const {
        return vec(x * cos_ + z * sin_, 0, z * cos_ - x * sin_);
    }

    Sketch& quad(WideVec3 a, WideVec3 b, WideVec3 c, WideVec3 d) {
        builder.add_triangle(a, b, c).value();
        builder.add_triangle(a, c, d).value();
        return *this;
    }

    /// A strip through these (x, y), from z = -half_width to half_width, in this many lanes.
    Sketch& profile(const std::vector<std::pair<double, double>>& points, double half_width = 20,
                    int lanes = 1) {
        for (size_t index = 1; index < points.size(); ++index) {
            const auto [x0, y0] = points[index - 1];
            const auto [x1, y1] = points[index];
            for (int lane = 0; lane < lanes; ++lane) {
                const double near = half_width * (2.0 * lane / lanes - 1);
                const double far = half_width * (2.0 * (lane + 1) / lanes - 1);
                quad(place(x0, y0, near), place(x0, y0, far), place(x1, y1, far), place(x1, y1, near));
            }
        }
        return *this;
    }

    /// Upright, from y = -1 to 4.
    Sketch& wall(double x0, double z0, double x1, double z1) {
        return quad(place(x0, -1, z0), place(x0, 4, z0), place(x1, 4, z1), place(x1, -1, z1));
    }

    [[nodiscard]] std::shared_ptr<const Level> build(std::optional<Fixed32> ground = std::nullopt) {
        return builder.build({.ground = ground}).value();
    }

    LevelBuilder builder;

private:
    double sin_;
    double cos_;
    WideVec3 origin_;
};

/// Ruins on hills that come through their floor here and there, 48 m to each side of `centre`.
inline std::shared_ptr<const Level> rough_level(uint64_t seed, WideVec3 centre = {},
                                                std::optional<Fixed32> ground = std::nullopt) {
    LevelBuilder builder;
    for (const auto& [a, b, c] : generate_ruins(seed, 48)) {
        if (a.x < metres(20)) {
            builder.add_triangle(centre + a, centre + b, centre + c).value();
        }
    }
    HeightField hills = generate_hills(seed, 48);
    hills.origin = hills.origin + centre + WideVec3{0, -hills.size.y / 2, 0};
    builder.add_terrain(std::move(hills)).value();
    return builder.build({.ground = ground}).value();
}

} // namespace lpl::test
