#pragma once

#include "simulation/physics.hpp"

namespace lpl::bench {

/// Times an active `crowd` of a tenth of `options.bodies`, in turns alone and in the middle of a hundred
/// times as many hibernated wanderers.
[[nodiscard]] Result<Measurement> run_hibernation(const PhysicsOptions& options);

} // namespace lpl::bench
