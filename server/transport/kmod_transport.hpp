#pragma once

#include "transport/attempt.hpp"
#include "transport/options.hpp"
#include "transport/udp_socket.hpp"

namespace lpl {

/// The rings of lpl_kmod (proto/ring.h), attached to `socket`.
[[nodiscard]] Attempt open_kmod_transport(const std::shared_ptr<UdpSocket>& socket,
                                          const TransportOptions& options);

} // namespace lpl
