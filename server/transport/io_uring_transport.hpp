#pragma once

#include "transport/attempt.hpp"
#include "transport/udp_socket.hpp"

namespace lpl {

/// Multishot receive into provided buffers, and batched sends. It needs Linux 6.0, and fails with the
/// reason and the remedy where the kernel or a sandbox does not allow it.
[[nodiscard]] Attempt open_io_uring_transport(std::shared_ptr<UdpSocket> socket);

} // namespace lpl
