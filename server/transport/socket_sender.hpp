#pragma once

#include "transport/udp_socket.hpp"

#include <array>

namespace lpl {

/// Sends in batches with sendmmsg. Several may share a socket, each on its own thread.
class SocketSender {
public:
    static constexpr size_t batch_size = 128;

    /// As Transport::send(). Adds to the counters of what is sent and what cannot be.
    void send(const UdpSocket& socket, std::span<const Datagram> batch, TransportCounters& counters);

private:
    void flush(const UdpSocket& socket, size_t count, TransportCounters& counters);

    std::array<mmsghdr, batch_size> messages_{};
    std::array<Envelope, batch_size> envelopes_{};
};

} // namespace lpl
