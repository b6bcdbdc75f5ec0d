#pragma once

#include "kit/vectors.hpp"
#include "lpl/plugin/adapter.h"

#include <array>
#include <memory>
#include <vector>

namespace lpl::test {

/// A level in the making, in metres.
struct Landscape {
    /// A parallelogram, from a corner and its two sides.
    void add_plate(kit::dvec3 corner, kit::dvec3 first_side, kit::dvec3 second_side);
    /// Cooks it, and gives it as an adapter gets it.
    [[nodiscard]] std::shared_ptr<const lpl_picture_level> level() const;

    std::vector<std::array<kit::dvec3, 3>> triangles;
    /// Hills that are 96 m wide and up to 6 m high have the middle of their base here.
    std::optional<kit::dvec3> hills;
    std::optional<double> ground;
};

/// Hills, and over them plates that lean every way and cross the tiles' borders.
[[nodiscard]] Landscape ruins(kit::dvec3 centre);

} // namespace lpl::test
