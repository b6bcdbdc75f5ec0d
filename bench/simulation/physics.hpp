#pragma once

#include "simulation/scenes.hpp"

namespace lpl::bench {

/// Times the whole simulation step on a built-in scene, and a peer on the same scene if one is named.
[[nodiscard]] Result<Measurement> run_physics(const PhysicsOptions& options);

} // namespace lpl::bench
