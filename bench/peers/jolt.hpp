#pragma once

#include "peers/peer.hpp"

namespace lpl::bench {

/// Jolt keeps a global type registry, so only one of these may exist at a time.
[[nodiscard]] Result<std::unique_ptr<Peer>> make_jolt_peer(const PeerScene& scene, unsigned threads);

} // namespace lpl::bench
