#pragma once

#include "simulation/scenes.hpp"

namespace lpl::bench {

/// Times a mesh of two one-thread nodes, linked over loopback, in turns with one simulation of the same
/// scene: first with no checkpoints, and then with them.
[[nodiscard]] Result<std::vector<Measurement>> run_two_nodes(const PhysicsOptions& options);

} // namespace lpl::bench
