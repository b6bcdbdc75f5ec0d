#include "sdk/movement/overlap_check.hpp"

#include "support/brute_force.hpp"

#include <algorithm>
#include <cmath>

namespace lpl::test {
namespace {

using Point = OverlapCheck::Point;

constexpr double tolerance_m = 0.001;

Point plus(Point a, Point b, double factor) {
    return {a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]};
}

double inner(Point a, Point b) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/// Rodrigues' formula.
Point turn(Point way, Point axis, double radians) {
    const Point across{axis[1] * way[2] - axis[2] * way[1], axis[2] * way[0] - axis[0] * way[2],
                       axis[0] * way[1] - axis[1] * way[0]};
    return plus(plus(plus({}, way, std::cos(radians)), across, std::sin(radians)), axis,
                inner(axis, way) * (1 - std::cos(radians)));
}

/// Sutherland and Hodgman's clipping: keeps the part where `side` times the coordinate is under `limit`.
std::vector<Point> clip(const std::vector<Point>& polygon, size_t axis, double side, double limit) {
    std::vector<Point> kept;
    for (size_t index = 0; index < polygon.size(); ++index) {
        const Point& from = polygon[index];
        const Point& to = polygon[(index + 1) % polygon.size()];
        const double from_room = limit - side * from[axis];
        const double to_room = limit - side * to[axis];
        if (from_room > 0) {
            kept.push_back(from);
        }
        if ((from_room > 0) != (to_room > 0)) {
            kept.push_back(plus(from, plus(to, from, -1), from_room / (from_room - to_room)));
        }
    }
    return kept;
}

int cell_of(double coordinate) {
    return static_cast<int>(std::floor(coordinate));
}

} // namespace

void OverlapCheck::add_triangle(const Triangle& triangle) {
    const auto [west, east] = std::minmax({triangle[0][0], triangle[1][0], triangle[2][0]});
    const auto [south, north] = std::minmax({triangle[0][2], triangle[1][2], triangle[2][2]});
    for (int x = cell_of(west); x <= cell_of(east); ++x) {
        for (int z = cell_of(south); z <= cell_of(north); ++z) {
            cells_[{x, z}].push_back(triangle);
        }
    }
}

void OverlapCheck::add_level(const Level& level) {
    for_each_triangle(level, [&](const lpl_solid& solid, WideVec3 origin) {
        Triangle triangle{};
        for (size_t corner = 0; corner < 3; ++corner) {
            const int32_t* at = solid.shape.corners[corner];
            triangle[corner] = {to_double(origin.x + at[0]), to_double(origin.y + at[1]),
                                to_double(origin.z + at[2])};
        }
        add_triangle(triangle);
    });
}

void OverlapCheck::add_box(Point centre, Point half_size, Point axis, double radians) {
    const TurnedBox& added = boxes_.emplace_back(TurnedBox{
        centre,
        half_size,
        {turn({1, 0, 0}, axis, radians), turn({0, 1, 0}, axis, radians), turn({0, 0, 1}, axis, radians)}});
    for (size_t face = 0; face < 6; ++face) {
        const auto corner = [&](double first, double second) {
            const std::array signs{face < 3 ? -1.0 : 1.0, first, second};
            Point at = centre;
            for (size_t step = 0; step < 3; ++step) {
                const size_t along = (face + step) % 3;
                at = plus(at, added.axes[along], signs[step] * half_size[along]);
            }
            return at;
        };
        add_triangle({corner(-1, -1), corner(1, -1), corner(1, 1)});
        add_triangle({corner(-1, -1), corner(1, 1), corner(-1, 1)});
    }
}

bool OverlapCheck::overlaps(Point centre, Point half_size) const {
    const auto reaches_in = [&](const Triangle& triangle) {
        // Most are the floor, which needs no clipping.
        if (std::max({triangle[0][1], triangle[1][1], triangle[2][1]}) < centre[1] - half_size[1]) {
            return false;
        }
        std::vector<Point> polygon(triangle.begin(), triangle.end());
        for (size_t face = 0; face < 6 && !polygon.empty(); ++face) {
            const size_t axis = face % 3;
            const double side = face < 3 ? -1 : 1;
            polygon = clip(polygon, axis, side, side * centre[axis] + half_size[axis] - tolerance_m);
        }
        return !polygon.empty();
    };
    for (int x = cell_of(centre[0] - half_size[0]); x <= cell_of(centre[0] + half_size[0]); ++x) {
        for (int z = cell_of(centre[2] - half_size[2]); z <= cell_of(centre[2] + half_size[2]); ++z) {
            if (const auto cell = cells_.find({x, z});
                cell != cells_.end() && std::ranges::any_of(cell->second, reaches_in)) {
                return true;
            }
        }
    }
    return std::ranges::any_of(boxes_, [&](const TurnedBox& solid) {
        const Point way = plus(centre, solid.centre, -1);
        return std::abs(inner(way, solid.axes[0])) < solid.half_size[0] &&
               std::abs(inner(way, solid.axes[1])) < solid.half_size[1] &&
               std::abs(inner(way, solid.axes[2])) < solid.half_size[2];
    });
}

} // namespace lpl::test
