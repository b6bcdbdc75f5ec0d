#pragma once

#include "simulation/physics.hpp"

namespace lpl::bench {

/// Times one loop over a component as a plugin's system, in turns with the same loop built in. There is a
/// measurement for each of a few worlds.
[[nodiscard]] Result<std::vector<Measurement>> run_plugin(const PhysicsOptions& options);

} // namespace lpl::bench
