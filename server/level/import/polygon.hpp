#pragma once

#include "level/import/transform.hpp"

#include <span>
#include <vector>

namespace lpl::import {

/// Cuts polygons into triangles by ear clipping. It keeps its memory from one to the next.
class Triangulator {
public:
    static constexpr size_t max_corners = 4096;

    using Triangle = std::array<uint32_t, 3>;

    /// Two fewer triangles than corners, with the polygon's winding. The polygon may be concave, and may
    /// touch itself, as one with a bridge to a hole does. What is left of one that crosses itself becomes a
    /// fan. The result lasts until the next call.
    [[nodiscard]] std::span<const Triangle> cut(std::span<const Point> polygon);

private:
    /// In a ring, and in the plane in which the polygon runs anticlockwise.
    struct Corner {
        double u;
        double v;
        uint32_t previous;
        uint32_t next;
    };

    void project(std::span<const Point> polygon);
    /// Positive where the way from `a` through `b` to `c` turns left.
    [[nodiscard]] double turn(uint32_t a, uint32_t b, uint32_t c) const;
    [[nodiscard]] double turn_at(uint32_t corner) const;
    [[nodiscard]] bool is_ear(uint32_t corner) const;
    void clip(uint32_t corner);

    std::vector<Corner> ring_;
    /// Only these can lie in an ear.
    std::vector<uint32_t> reflex_;
    std::vector<Triangle> triangles_;
};

} // namespace lpl::import
