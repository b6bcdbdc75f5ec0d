#pragma once

#include "lpl/client.h"

// All of glm takes over a second to compile.
#include <glm/common.hpp>
#include <glm/geometric.hpp>
#include <glm/mat3x3.hpp>
#include <glm/vec2.hpp>
#include <glm/vec3.hpp>

#include <algorithm>
#include <cstdint>
#include <optional>

namespace lpl::kit {

using glm::dvec3;
using glm::mat3;
using glm::vec2;
using glm::vec3;

[[nodiscard]] inline dvec3 position_of(const lpl_entity& entity) {
    return {entity.position[0], entity.position[1], entity.position[2]};
}

[[nodiscard]] inline vec3 to_vec3(const float (&parts)[3]) {
    return {parts[0], parts[1], parts[2]};
}

[[nodiscard]] inline dvec3 to_dvec3(const double (&parts)[3]) {
    return {parts[0], parts[1], parts[2]};
}

struct Bounds {
    vec3 low{INFINITY};
    vec3 high{-INFINITY};

    void add(const Bounds& other) {
        low = min(low, other.low);
        high = max(high, other.high);
    }
    [[nodiscard]] vec3 middle() const { return (low + high) / 2.0F; }
    [[nodiscard]] vec3 half_size() const { return (high - low) / 2.0F; }
};

struct Ray {
    vec3 origin;
    /// Of any length. Distances along the ray are in that unit.
    vec3 direction;

    [[nodiscard]] vec3 at(float distance) const { return origin + direction * distance; }
};

struct Entry {
    /// Negative for a ray that starts inside.
    float distance;
    /// Twice its axis, plus one on the positive side.
    uint32_t face;
};

/// Where a ray enters the box from -1 to 1.
[[nodiscard]] inline std::optional<Entry> enter_unit_box(const Ray& ray) {
    Entry entry{-INFINITY, 0};
    float leaves = INFINITY;
    for (int axis = 0; axis < 3; ++axis) {
        const float inverse = 1 / ray.direction[axis];
        const float side = std::copysign(1.0F, inverse);
        if (const float enters = (-side - ray.origin[axis]) * inverse; enters > entry.distance) {
            entry = {enters, 2 * static_cast<uint32_t>(axis) + (side < 0 ? 1 : 0)};
        }
        leaves = std::min(leaves, (side - ray.origin[axis]) * inverse);
    }
    return entry.distance <= leaves && leaves > 0 ? std::optional(entry) : std::nullopt;
}

} // namespace lpl::kit
