#pragma once

#include "simulation/physics.hpp"

namespace lpl::bench {

/// Runs a scene three ways in turns: on one thread, on two, and on one with ten times the bodies. The
/// timing is of the first, and the figures compare the others with it. The threads and peer are not used.
[[nodiscard]] Result<Measurement> run_scaling(const PhysicsOptions& options);

} // namespace lpl::bench
