#pragma once

#include "transport/udp_socket.hpp"

namespace lpl {

/// The transport `socket`, which cannot fail. The ring transports use one for whatever bypasses their rings.
[[nodiscard]] std::unique_ptr<Transport> make_socket_transport(std::shared_ptr<UdpSocket> socket);

} // namespace lpl
