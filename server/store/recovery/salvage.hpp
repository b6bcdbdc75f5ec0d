#pragma once

#include "store/records/archive.hpp"

namespace lpl {

/// For a store none of whose checkpoints can be loaded. It puts the pieces of one that can still be read into
/// the simulation, which must be new and under these rules, and logs each piece that is missing.
/// After an error the simulation is of no more use. It changes nothing in the store.
[[nodiscard]] Result<> salvage_checkpoint(Store& store, const Extent& extent, Simulation& simulation,
                                          const Rules& rules, const StoreLog& log);

/// Replaces the store's checkpoint of the simulation's tick with the simulation's state, in one write.
[[nodiscard]] Result<> replace_checkpoint(Store& store, Simulation& simulation, const Rules& rules,
                                          uint64_t unix_seconds);

} // namespace lpl
