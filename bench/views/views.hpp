#pragma once

#include "simulation/scenes.hpp"

namespace lpl::bench {

/// Times the rasteriser on a tenth of the bodies, all in sight: in full, foveated, and beside lavapipe if
/// that is there. All of them get the same cores, as many as there are threads.
[[nodiscard]] Result<Measurement> run_raster(const PhysicsOptions& options);

/// Times what the spectator adds to the tick of `crowd`, with a viewer who has stalled and with one who
/// watches.
[[nodiscard]] Result<Measurement> run_viewers(const PhysicsOptions& options);

} // namespace lpl::bench
