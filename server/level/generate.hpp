#pragma once

// Seeded geometry for the benchmark scenes and for tests. Each covers a square around the origin.

#include "level/builder.hpp"

namespace lpl {

using TriangleList = std::vector<std::array<WideVec3, 3>>;

/// Rolling hills with a sample every 2 m, whose steepest triangle is at 30 degrees.
[[nodiscard]] HeightField generate_hills(uint64_t seed, uint32_t half_width_m);

/// An uneven floor with walls, ramps and stairs at any angle: about 10 triangles for each 16 square metres.
[[nodiscard]] TriangleList generate_ruins(uint64_t seed, uint32_t half_width_m);

} // namespace lpl
