#pragma once

#include "network/exchange.hpp"
#include "transport/udp_socket.hpp"

namespace lpl::bench {

/// Any free port of 127.0.0.1.
inline constexpr Address loopback{.ip = {127, 0, 0, 1}, .port = 0, .family = LPL_FAMILY_IPV4};

/// One for each peer. Exchanges take turns, so they can share them.
using PeerSockets = std::vector<std::shared_ptr<UdpSocket>>;

[[nodiscard]] Result<PeerSockets> open_peer_sockets(uint32_t peers);

/// The server uses `transport` as the sessions do. `peers` must outlive the exchange.
[[nodiscard]] std::unique_ptr<Exchange> make_transport_exchange(std::unique_ptr<Transport> transport,
                                                                const PeerSockets& peers);
/// The server calls recvmmsg and sendmmsg, and does nothing else. `peers` must outlive the exchange.
[[nodiscard]] std::unique_ptr<Exchange> make_bare_exchange(std::shared_ptr<UdpSocket> socket,
                                                           const PeerSockets& peers);

} // namespace lpl::bench
