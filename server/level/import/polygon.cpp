#include "level/import/polygon.hpp"

#include "core/check.hpp"

#include <algorithm>
#include <cmath>

namespace lpl::import {

void Triangulator::project(std::span<const Point> polygon) {
    // From the first corner, so that a small face far from the origin keeps its digits.
    Point normal;
    for (size_t corner = 2; corner < polygon.size(); ++corner) {
        normal = normal + cross(polygon[corner - 1] - polygon[0], polygon[corner] - polygon[0]);
    }
    int facing = axis_x;
    for (const int axis : {axis_y, axis_z}) {
        facing = std::abs(normal[axis]) > std::abs(normal[facing]) ? axis : facing;
    }
    const auto count = static_cast<uint32_t>(polygon.size());
    ring_.clear();
    for (uint32_t corner = 0; corner < count; ++corner) {
        const Point way = polygon[corner] - polygon[0];
        ring_.push_back({way[(facing + 1) % 3], way[(facing + 2) % 3] * (normal[facing] < 0 ? -1 : 1),
                         (corner + count - 1) % count, (corner + 1) % count});
    }
    reflex_.clear();
    for (uint32_t corner = 0; corner < count; ++corner) {
        if (turn_at(corner) <= 0) {
            reflex_.push_back(corner);
        }
    }
}

double Triangulator::turn(uint32_t a, uint32_t b, uint32_t c) const {
    return (ring_[b].u - ring_[a].u) * (ring_[c].v - ring_[a].v) -
           (ring_[b].v - ring_[a].v) * (ring_[c].u - ring_[a].u);
}

double Triangulator::turn_at(uint32_t corner) const {
    return turn(ring_[corner].previous, corner, ring_[corner].next);
}

bool Triangulator::is_ear(uint32_t corner) const {
    const uint32_t previous = ring_[corner].previous;
    const uint32_t next = ring_[corner].next;
    return turn_at(corner) > 0 && std::ranges::none_of(reflex_, [&](uint32_t other) {
               const auto is_at = [&](uint32_t own) {
                   return ring_[own].u == ring_[other].u && ring_[own].v == ring_[other].v;
               };
               return turn(next, previous, other) >= 0 && turn(previous, corner, other) >= 0 &&
                      turn(corner, next, other) >= 0 && !is_at(previous) && !is_at(corner) && !is_at(next);
           });
}

void Triangulator::clip(uint32_t corner) {
    const uint32_t previous = ring_[corner].previous;
    const uint32_t next = ring_[corner].next;
    triangles_.push_back({previous, corner, next});
    ring_[previous].next = next;
    ring_[next].previous = previous;
    std::erase_if(reflex_, [&](uint32_t other) {
        return other == corner || ((other == previous || other == next) && turn_at(other) > 0);
    });
}

std::span<const Triangulator::Triangle> Triangulator::cut(std::span<const Point> polygon) {
    LPL_CHECK(polygon.size() >= 3 && polygon.size() <= max_corners);
    triangles_.clear();
    if (polygon.size() == 3) {
        triangles_.push_back({0, 1, 2});
        return triangles_;
    }
    project(polygon);
    uint32_t corner = 1;
    size_t misses = 0;
    for (size_t left = polygon.size(); left >= 3;) {
        // After a lap with no ear, a corner with no area may go. After two laps, any.
        if (is_ear(corner) || (misses >= left && turn_at(corner) == 0) || misses >= 2 * left) {
            clip(corner);
            misses = misses >= 2 * left ? misses : 0;
            --left;
            // A narrow strip has its next ear on one side or the other of the last.
            corner = is_ear(ring_[corner].next) ? ring_[corner].next : ring_[corner].previous;
        } else {
            corner = ring_[corner].next;
            ++misses;
        }
    }
    LPL_ASSERT(triangles_.size() == polygon.size() - 2);
    return triangles_;
}

} // namespace lpl::import
