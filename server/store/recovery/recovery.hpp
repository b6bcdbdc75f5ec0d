#pragma once

#include "store/replay/replayer.hpp"

namespace lpl {

/// Writes a new world, at tick 0, into an empty store. If the world has more than `max_entities`, as much as
/// possible is paged out.
[[nodiscard]] Result<> found(Store& store, Simulation& simulation, const Rules& rules, uint32_t max_entities,
                             uint64_t unix_seconds);

/// Writes the level that the next tick is to take, so that the journal need not wait for it then. Call it
/// before the Recorder starts.
[[nodiscard]] Result<> prepare_level(Store& store, const Simulation& simulation, const Level& level);

/// Whether a world that ran under the first rules may go on under the second, whose schema must have been
/// compared already. It logs the settings that change.
[[nodiscard]] Result<> check_change(const Rules& before, const Rules& now, const StoreLog& log);

/// What recover() needs besides the store.
struct RecoveryPlan {
    /// The rules that the world is to run under from now on.
    const Rules& rules;
    uint32_t max_entities;
    /// Makes a simulation for `rules`, and for older rules if there is a journal to replay under them.
    SimulationMaker make;
    /// Goes on from the latest state that can be had, where a start would otherwise be refused.
    bool accept_loss = false;
    uint64_t unix_seconds = 0;
    StoreLog log{};
    Progress progress = no_progress;
    /// Called before anything that is given up is erased. An error refuses the start.
    std::function<Result<>()> keep_original = [] { return Result<>(); };
};

/// Loads the last sound checkpoint and replays the journal, saves what that gives as a checkpoint, and leaves
/// the store ready for a Recorder. It erases nothing in a store that it refuses.
[[nodiscard]] Result<std::shared_ptr<Simulation>> recover(Store& store, const RecoveryPlan& plan);

} // namespace lpl
