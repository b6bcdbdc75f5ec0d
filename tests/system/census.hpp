#pragma once

#include "sim/simulation.hpp"
#include "store/store.hpp"
#include "system/findings.hpp"

namespace lpl::test {

/// What a trial notes of a tick, apart from the daemon.
struct NotedTick {
    uint64_t hash = 0;
    /// When it was first made.
    uint64_t made_ns = 0;
    /// By the operator, or by an edit of the scene.
    std::vector<EntityId> spawned{};
    std::vector<EntityId> despawned{};
};

/// An entry of one of tally's tables, or 0.
[[nodiscard]] int64_t tally_entry(Simulation& simulation, std::string_view table, uint64_t key);

/// Finds every entity: in memory, in the store's pages, and away with its player. Each must be in one place,
/// and be there exactly if the scene, the operator's edits or tally's books say so. The store must have all
/// of the simulation's pages, and `history` is indexed by tick.
void take_census(Simulation& simulation, Store& store, std::span<const NotedTick> history,
                 Findings& findings);

} // namespace lpl::test
