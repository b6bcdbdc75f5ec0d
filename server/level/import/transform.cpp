#include "level/import/transform.hpp"

#include "core/check.hpp"

#include <numbers>

namespace lpl::import {
namespace {

Point along(const Transform& map, Point way) {
    return map.x * way.x + map.y * way.y + map.z * way.z;
}

// The Taylor series, by Horner's rule. Under a quarter turn, its twelfth term is below the last bit.
std::pair<double, double> sine_and_cosine(double degrees) {
    LPL_CHECK(degrees >= -360 && degrees <= 360);
    const int quarters = static_cast<int>(degrees / 90);
    const double radians = (degrees - 90 * quarters) * (std::numbers::pi / 180);
    double sine = 1;
    double cosine = 1;
    for (int power = 24; power > 0; power -= 2) {
        sine = 1 - sine * radians * radians / (power * (power + 1));
        cosine = 1 - cosine * radians * radians / (power * (power - 1));
    }
    std::pair turned(sine * radians, cosine);
    for (int quarter = 0; quarter < (quarters + 4) % 4; ++quarter) {
        turned = std::pair(turned.second, -turned.first);
    }
    return turned;
}

} // namespace

double dot(Point a, Point b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

Point cross(Point a, Point b) {
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

Transform Transform::of(Point translation, std::array<double, 4> rotation, Point scale) {
    const auto [i, j, k, w] = rotation;
    const double squared = i * i + j * j + k * k + w * w;
    // Some exporters write four zeros for no rotation.
    const double s = squared == 0 ? 0 : 2 / squared;
    return {Point{1 - s * (j * j + k * k), s * (i * j + k * w), s * (i * k - j * w)} * scale.x,
            Point{s * (i * j - k * w), 1 - s * (i * i + k * k), s * (j * k + i * w)} * scale.y,
            Point{s * (i * k + j * w), s * (j * k - i * w), 1 - s * (i * i + j * j)} * scale.z, translation};
}

Transform Transform::of_yaw(Point translation, double degrees, Point scale) {
    const auto [sine, cosine] = sine_and_cosine(degrees);
    return {Point{cosine, 0, -sine} * scale.x, Point{0, scale.y, 0}, Point{sine, 0, cosine} * scale.z,
            translation};
}

Point Transform::operator()(Point point) const {
    return along(*this, point) + origin;
}

Transform Transform::operator*(const Transform& inner) const {
    return {along(*this, inner.x), along(*this, inner.y), along(*this, inner.z), (*this)(inner.origin)};
}

bool Transform::mirrors() const {
    return dot(x, cross(y, z)) < 0;
}

} // namespace lpl::import
