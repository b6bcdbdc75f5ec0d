#include "render/scene/camera.hpp"

#include <cmath>

namespace lpl::render {
namespace {

constexpr double quarter_turn = 90 * degree;
// The near plane must stay above the ground, in any direction.
constexpr double least_eye_height_m = 0.3;
constexpr double top_down_height_m = 1000;
constexpr double least_zoom_m = 0.5;
// Just inside the world, where a host takes it.
constexpr dvec3 farthest_target{15'999'000, 16'000, 15'999'000};

double heading_of(const Camera& camera) {
    return camera.top_down ? std::round(camera.yaw / quarter_turn) * quarter_turn : camera.yaw;
}

dvec3 right_of(const Camera& camera) {
    return {-std::cos(heading_of(camera)), 0, std::sin(heading_of(camera))};
}

double half_height_at_target(const Camera& camera) {
    return std::max(camera.distance, least_zoom_m) * std::tan(camera.field_of_view / 2);
}

} // namespace

bool Lens::may_see(const Bounds& box) const {
    const auto reaches = [&](vec3 inward, float offset) {
        return dot(inward, box.middle()) + dot(abs(inward), box.half_size()) + offset >= 0;
    };
    const vec2 spread = middle() / focal;
    const auto is_between = [&](vec3 axis, float half) {
        const vec3 lean = has_perspective ? forward * half : vec3(0);
        const float offset = has_perspective ? 0 : half;
        return reaches(lean + axis, offset) && reaches(lean - axis, offset);
    };
    return reaches(forward, 0) && is_between(right, spread.x) && is_between(down, spread.y);
}

dvec3 Camera::forward() const {
    return top_down
               ? dvec3(0, -1, 0)
               : dvec3(std::sin(yaw) * std::cos(pitch), std::sin(pitch), std::cos(yaw) * std::cos(pitch));
}

Lens Camera::lens(uint32_t width, uint32_t height) const {
    dvec3 eye = target - forward() * (top_down ? top_down_height_m : distance);
    eye.y = std::max(eye.y, floor + least_eye_height_m);
    const double half_height = top_down ? half_height_at_target(*this) : std::tan(field_of_view / 2);
    return {eye,
            right_of(*this),
            cross(forward(), right_of(*this)),
            forward(),
            width,
            height,
            !top_down,
            static_cast<float>(height / (2 * half_height))};
}

void Camera::turn(double more_yaw, double more_pitch) {
    const dvec3 before = forward();
    yaw = std::remainder(yaw + more_yaw, 4 * quarter_turn);
    pitch = std::clamp(pitch + more_pitch, -quarter_turn, quarter_turn);
    if (rig == Rig::free) {
        target = clamp(target + (forward() - before) * distance, -farthest_target, farthest_target);
    }
}

void Camera::move(dvec3 by) {
    const dvec3 up(0, 1, 0);
    by.y = top_down ? 0 : by.y;
    const dvec3 ahead = rig == Rig::free && !top_down ? forward() : cross(up, right_of(*this));
    target =
        clamp(target + right_of(*this) * by.x + up * by.y + ahead * by.z, -farthest_target, farthest_target);
    // Otherwise it could go on sinking, unseen, once the eye has reached the ground.
    target.y = std::max(
        target.y, floor + (rig == Rig::free && !top_down ? least_eye_height_m + forward().y * distance : 0));
}

void Camera::drag(double to_right, double downward) {
    const double metres = 2 * half_height_at_target(*this);
    const double slant = std::max(std::abs(forward().y), 0.3);
    const dvec3 way =
        cross(dvec3(0, 1, 0), right_of(*this)) * (downward / slant) - right_of(*this) * to_right;
    target = clamp(target + way * metres, -farthest_target, farthest_target);
}

void Camera::zoom(double factor) {
    const double wanted = std::max(distance, least_zoom_m) * factor;
    // One step past the nearest looks out of the target itself.
    distance = wanted < least_zoom_m ? 0 : std::min(wanted, max_distance_m);
}

void Camera::fit(dvec3 low, dvec3 high, double aspect) {
    target = (low + high) / 2.0;
    const dvec3 right = right_of(*this);
    const dvec3 down = cross(forward(), right);
    distance = 0;
    for (int corner = 0; corner < 8; ++corner) {
        const dvec3 way = glm::mix(low, high, dvec3(corner & 1, corner >> 1 & 1, corner >> 2)) - target;
        const double aside = std::max(std::abs(dot(way, right)) / aspect, std::abs(dot(way, down)));
        distance =
            std::max(distance, aside / std::tan(field_of_view / 2) - (top_down ? 0 : dot(way, forward())));
    }
    distance = std::min(distance, max_distance_m);
}

} // namespace lpl::render
