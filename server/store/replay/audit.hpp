#pragma once

// Checks of a store's past: against itself, and against another's.

#include "sim/state/difference.hpp"
#include "store/replay/replayer.hpp"

namespace lpl {

/// How much verify() has checked.
struct Verification {
    uint64_t ticks = 0;
    uint64_t hashes = 0;
    uint64_t checkpoints = 0;
    uint64_t pages = 0;
    uint64_t stored_players = 0;
    uint64_t gaps = 0;
    /// The state hash of the last tick.
    uint64_t hash = 0;
};

/// Resimulates the ticks. It fails at a hash that differs, with the entity and the field if a later
/// checkpoint shows them, and at any checkpoint, page or offline player that cannot be read.
[[nodiscard]] Result<Verification> verify(Store& store, const Extent& extent, const SimulationMaker& make,
                                          Tick first, Tick last, const Progress& progress = no_progress);

/// Where two runs first differ.
struct Divergence {
    /// The first tick that is known to differ.
    Tick tick = 0;
    /// Where a run does not replay as it was recorded, this is as of the next checkpoint, or missing.
    std::optional<StateDifference> difference{};
    Tick difference_tick = 0;
};

/// Nothing if the two runs are the same in each of these ticks.
[[nodiscard]] Result<std::optional<Divergence>> find_divergence(Replayer& left, Replayer& right, Tick first,
                                                                Tick last,
                                                                const Progress& progress = no_progress);

/// Such as "entity 7, health: 90 and 100".
[[nodiscard]] std::string describe(const StateDifference& difference);

} // namespace lpl
