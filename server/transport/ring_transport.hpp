#pragma once

#include "transport/udp_socket.hpp"

namespace lpl {

/// What kmod and XDP have in common: rings that carry the ordinary datagrams, beside the bound socket, which
/// holds the port and gets whatever the kernel's side leaves alone.
class RingTransport : public Transport {
public:
    [[nodiscard]] Address local_address() const final { return socket_->local_address(); }
    [[nodiscard]] size_t receive_within(std::span<Datagram> out, size_t& budget) final;
    [[nodiscard]] TransportCounters counters() const final;

protected:
    explicit RingTransport(std::shared_ptr<UdpSocket> socket);

    /// Gives back the slots behind the datagrams of the last read_ring().
    virtual void release_ring() = 0;
    /// As receive_within().
    [[nodiscard]] virtual size_t read_ring(std::span<Datagram> out, size_t& budget) = 0;
    /// Adds what the kernel has counted.
    virtual void add_kernel_counts(TransportCounters& counters) const = 0;
    /// Sees each batch that came through the socket.
    virtual void on_socket_datagrams(std::span<const Datagram> /*batch*/) {}

    void send_through_socket(std::span<const Datagram> batch) { socket_->send(batch); }

    /// Of the rings alone.
    TransportCounters counters_;

private:
    [[nodiscard]] size_t read_socket(std::span<Datagram> out, size_t& budget);

    std::unique_ptr<Transport> socket_;
    unsigned ring_turns_ = 0;
};

} // namespace lpl
