#pragma once

// The SIMD passes over a chunk's active rows.

#include "physics/cpu/box_columns.hpp"
#include "physics/static_boxes.hpp"
#include "world/chunks/chunk.hpp"

namespace lpl {

/// Writes the next buffers as if each body were alone with the ground. Most are, and for them this is the
/// whole tick. For the others the next position still gives their swept bounds.
void free_step(Chunk& chunk, const StepParams& params);

/// Lists the rows whose swept bounds cross the border of the chunk. Call after free_step().
void find_border_rows(Chunk& chunk, const StepParams& params, int chunk_shift, Scratch<uint32_t>& rows);

/// Fills the first entries of `swept_boxes`, one for each active row, and lists the rows marked
/// `needs_solver`. Call after free_step().
void find_swept_bounds(Chunk& chunk, const StepParams& params, BoxColumns& swept_boxes,
                       Scratch<uint32_t>& marked_rows);

/// Finds the static boxes within each row's swept bounds. A body that has a floor there is stepped again,
/// with that for its ground, and a driven one is stopped at one plain wall. Lists the rows that need the
/// solver.
void meet_static_boxes(const World& world, Chunk& chunk, const StepParams& params, const StaticBoxes& statics,
                       const BoxColumns& swept_boxes, StaticHits& found, Scratch<uint32_t>& marked_rows);

} // namespace lpl
