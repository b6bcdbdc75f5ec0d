#pragma once

#include "core/containers/scratch.hpp"
#include "world/chunks/chunk.hpp"

namespace lpl {

/// Some rows of a chunk, each with the square of its distance in metres.
struct RowsInRange {
    Scratch<uint32_t> rows;
    Scratch<float> distances_squared;
};

/// Finds the rows whose boxes, taken as upright, come within the radius of a point. Bodies move in every
/// tick, so sorting them into cells would cost more than these scans do. The point is within 16 km of the
/// chunk.
void find_rows_near(const Chunk& chunk, WideVec3 point, float radius_m, RowsInRange& out);

} // namespace lpl
