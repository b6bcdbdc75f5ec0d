#pragma once

#include "peers/peer.hpp"

namespace lpl::bench {

/// Always on one thread: Debian builds Bullet without its task scheduler.
[[nodiscard]] std::unique_ptr<Peer> make_bullet_peer(const PeerScene& scene);

} // namespace lpl::bench
