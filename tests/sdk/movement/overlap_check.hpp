#pragma once

#include "level/level.hpp"

#include <array>
#include <map>
#include <vector>

namespace lpl::test {

/// Judges whether a box is inside static geometry. It shares neither code nor method with the product: it
/// works in floating point, and clips polygons where the product looks for separating axes.
class OverlapCheck {
public:
    using Point = std::array<double, 3>;

    void add_level(const Level& level);
    /// Turned by `radians` about a unit `axis`.
    void add_box(Point centre, Point half_size, Point axis = {0, 1, 0}, double radians = 0);

    /// Whether something reaches more than a millimetre into the upright box, or holds all of it.
    [[nodiscard]] bool overlaps(Point centre, Point half_size) const;

private:
    using Triangle = std::array<Point, 3>;
    struct TurnedBox {
        Point centre;
        Point half_size;
        std::array<Point, 3> axes;
    };

    void add_triangle(const Triangle& triangle);

    /// By each square metre that their bounds reach into.
    std::map<std::pair<int, int>, std::vector<Triangle>> cells_;
    std::vector<TurnedBox> boxes_;
};

} // namespace lpl::test
