#pragma once

#include "simulation/scenes.hpp"

namespace lpl::bench {

/// Ten times the bodies, stepped while one checkpoint after another is written, and then loaded.
[[nodiscard]] Result<Measurement> run_checkpoint(const PhysicsOptions& options);
/// A tenth of the bodies, taken back eight ticks and stepped again.
[[nodiscard]] Result<Measurement> run_rollback(const PhysicsOptions& options);
/// A walk across five times the bodies, in a world that has room for a tenth of those.
[[nodiscard]] Result<Measurement> run_paging(const PhysicsOptions& options);
/// Starts of a store that has as many offline players as the options have bodies, and their joins.
[[nodiscard]] Result<Measurement> run_offline_players(const PhysicsOptions& options);

} // namespace lpl::bench
