#pragma once

#include "simulation/physics.hpp"

namespace lpl::bench {

/// Runs a scene for so many simulated minutes, as fast as it goes, and measures each of them.
[[nodiscard]] Result<std::vector<Measurement>> run_soak(const PhysicsOptions& options, uint32_t minutes);

} // namespace lpl::bench
