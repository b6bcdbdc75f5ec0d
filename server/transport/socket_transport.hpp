#pragma once

#include "transport/udp_socket.hpp"

namespace lpl {

/// recvmmsg and sendmmsg, which every Linux host has.
[[nodiscard]] std::unique_ptr<Transport> open_socket_transport(std::shared_ptr<UdpSocket> socket);

} // namespace lpl
