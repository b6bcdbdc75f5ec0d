#pragma once

#include "simulation/physics.hpp"

namespace lpl::bench {

/// Cooks ruins of about ten triangles for each of `options.bodies`, and of ten times that, and casts rays
/// through the smaller.
[[nodiscard]] Result<Measurement> run_level(const PhysicsOptions& options);

} // namespace lpl::bench
