#pragma once

#include "simulation/scenes.hpp"

namespace lpl::bench {

/// Times building, encrypting and sending the snapshots of `peers` walking clients in a crowd, in turns with
/// a bare sendmmsg of as many bytes. Fails if a client or a datagram is lost.
[[nodiscard]] Result<Measurement> run_snapshots(const PhysicsOptions& options, uint32_t peers);

} // namespace lpl::bench
