#pragma once

#include "core/containers/scratch.hpp"
#include "world/chunks/chunk.hpp"

namespace lpl {

struct RowInRange {
    uint32_t row;
    /// In metres.
    float distance_squared;
};

/// Appends the rows whose boxes, taken as upright, come within the radius of a point. Bodies move in every
/// tick, so sorting them into cells would cost more than these scans do. The point is within 16 km of the
/// chunk.
void find_rows_near(const Chunk& chunk, WideVec3 point, float radius_m, Scratch<RowInRange>& out);

} // namespace lpl
