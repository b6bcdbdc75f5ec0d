#pragma once

#include "simulation/scenes.hpp"

namespace lpl::bench {

/// Times the processing of a window of eight channels. Then, in real time, a simulated Cyton blinks once for
/// each ten timed ticks, and the plugin turns that into an input.
[[nodiscard]] Result<Measurement> run_bci(const PhysicsOptions& options);

} // namespace lpl::bench
