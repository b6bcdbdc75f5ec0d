#pragma once

// The SIMD passes over a chunk's active rows.

#include "physics/cpu/box_columns.hpp"
#include "physics/step_params.hpp"
#include "world/chunk.hpp"

namespace lpl {

/// Set in the next buffer of `motion` for a row that needs the solver even if it meets nothing. The solver
/// overwrites it.
inline constexpr uint32_t needs_solver = 1U << 31;

/// Writes the next buffers as if each body were alone with the ground. Most are, and for them this is the
/// whole tick. For the others the next position still gives their reach.
void free_step(Chunk& chunk, const StepParams& params);

/// Lists the rows whose reach crosses the border of the chunk. Call after free_step().
void find_rim_rows(Chunk& chunk, int chunk_shift, Scratch<uint32_t>& rows);

/// Fills the first entries of `reaches`, one for each active row, and lists the rows marked `needs_solver`.
/// Call after free_step().
void find_reaches(Chunk& chunk, BoxColumns& reaches, Scratch<uint32_t>& marked_rows);

} // namespace lpl
