#pragma once

#include "transport/udp_socket.hpp"

#include <vector>

namespace lpl {

/// Adds lanes and sender threads to `first`, which stands on the first of `sockets`. Each further socket,
/// from UdpSocket::split(), is a lane. An io_uring belongs to one thread, so the lanes and the senders use
/// recvmmsg and sendmmsg.
[[nodiscard]] std::unique_ptr<Transport>
make_threaded_transport(std::unique_ptr<Transport> first,
                        const std::vector<std::shared_ptr<UdpSocket>>& sockets, uint32_t senders);

} // namespace lpl
