#pragma once

#include "transport/udp_socket.hpp"

namespace lpl {

/// What the transports that stand on a UdpSocket have in common.
class UdpTransport : public Transport {
public:
    [[nodiscard]] Address local_address() const final { return socket_->address(); }

    [[nodiscard]] TransportCounters counters() const final {
        TransportCounters counters = counters_;
        counters.dropped_receive_queue = socket_->kernel_drops();
        return counters;
    }

protected:
    explicit UdpTransport(std::shared_ptr<UdpSocket> socket) : socket_(std::move(socket)) {}

    std::shared_ptr<UdpSocket> socket_;
    TransportCounters counters_;
};

} // namespace lpl
