#pragma once

#include "transport/attempt.hpp"
#include "transport/options.hpp"
#include "transport/udp_socket.hpp"

namespace lpl {

/// Steers the traffic of `socket` on one interface to an AF_XDP socket on each of its queues.
[[nodiscard]] Attempt open_xdp_transport(const std::shared_ptr<UdpSocket>& socket,
                                         const TransportOptions& options);

} // namespace lpl
