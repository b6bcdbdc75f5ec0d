#pragma once

#include "kit/vectors.hpp"

#include <numbers>

namespace lpl::render {

using namespace kit;

/// No level and no body is lower.
inline constexpr double world_bottom_m = -8000;
inline constexpr double degree = std::numbers::pi / 180;

/// A camera as it stands for one image. All but `eye` is relative to the eye, so that a float is as exact at
/// the world's edge as at its middle.
struct Lens {
    /// Whatever is nearer is cut away.
    static constexpr float near_m = 0.05F;

    dvec3 eye{};
    vec3 right{};
    vec3 down{};
    vec3 forward{};
    uint32_t width = 0;
    uint32_t height = 0;
    bool has_perspective = true;
    /// Pixels to a metre: with perspective, at a depth of one metre.
    float focal = 1;

    [[nodiscard]] vec2 middle() const { return vec2(width, height) / 2.0F; }
    [[nodiscard]] vec3 relative(dvec3 place) const { return place - eye; }
    /// Right, down and depth.
    [[nodiscard]] vec3 to_view(vec3 place) const {
        return {dot(place, right), dot(place, down), dot(place, forward)};
    }
    [[nodiscard]] float pixels_per_metre(float depth) const {
        return has_perspective ? focal / depth : focal;
    }
    [[nodiscard]] vec2 to_pixel(vec3 view) const { return middle() + vec2(view) * pixels_per_metre(view.z); }
    /// False only for a box that is wholly out of view.
    [[nodiscard]] bool may_see(const Bounds& box) const;
    /// Distances along it are depths. A pixel's centre is at a half.
    [[nodiscard]] Ray ray(vec2 pixel) const {
        const vec2 off = (pixel - middle()) / focal;
        const vec3 aside = right * off.x + down * off.y;
        return has_perspective ? Ray{vec3(0), forward + aside} : Ray{aside, forward};
    }
};

/// It looks at a target from a distance. Angles are in radians, and are those of lpl_input.
struct Camera {
    static constexpr double max_distance_m = 4000;

    enum class Rig : uint8_t {
        orbit,  ///< Turning moves the eye around the target.
        free,   ///< Turning leaves the eye where it is.
        follow, ///< As orbit, and whoever owns the camera keeps the target on an entity.
    };

    Rig rig = Rig::orbit;
    /// Straight down with no perspective, squared to the axes, and showing as much at the target as it would
    /// with.
    bool top_down = false;
    dvec3 target{};
    double distance = 60;
    double yaw = 30 * degree;
    double pitch = -35 * degree;
    /// From top to bottom.
    double field_of_view = 50 * degree;
    /// The eye stays over this height: the ground plane's, or else that of the level's lowest point.
    double floor = 0;

    [[nodiscard]] dvec3 forward() const;
    [[nodiscard]] Lens lens(uint32_t width, uint32_t height) const;

    void turn(double more_yaw, double more_pitch);
    /// In metres to the right, up and ahead. Ahead is along the ground, unless the rig is free.
    void move(dvec3 by);
    /// Drags the ground with a pointer, by shares of the image's height.
    void drag(double to_right, double downward);
    void zoom(double factor);
    /// Aims at the middle of a box, and backs away until all of it is in the image.
    void fit(dvec3 low, dvec3 high, double aspect);
};

} // namespace lpl::render
