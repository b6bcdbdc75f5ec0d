#pragma once

// The table of state: all that a simulation keeps besides its entities' rows. A section is the unit in which
// that state is saved.

#include "sim/state/piece.hpp"

#include <optional>

namespace lpl {

/// By section, which is also the order in which the pieces must be restored.
[[nodiscard]] std::span<const StatePiece> state_table();
/// Whether some piece has the section. A number from a store may be any.
[[nodiscard]] bool is_declared(Section section);
/// The section must be declared.
[[nodiscard]] const StatePiece& piece_with(Section section);

/// Names each section, with its stamp if it has one.
void for_each_section(const SimulationState& state,
                      FunctionRef<void(Section, std::optional<uint64_t> stamp)> visit);
/// Replaces `bytes`.
void save_section(const SimulationState& state, Section section, Bytes& bytes);
/// False if the bytes are malformed.
[[nodiscard]] bool restore_section(SimulationState& state, Section section, ByteView bytes);
/// Leaves out the global pieces unless `covers` is true of `EntityId::none`.
[[nodiscard]] uint64_t hash_sections(const SimulationState& state, FunctionRef<bool(EntityId)> covers);

} // namespace lpl
