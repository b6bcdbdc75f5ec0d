#include "transport/ring_transport.hpp"

#include "core/check.hpp"
#include "transport/socket_transport.hpp"

namespace lpl {
namespace {

// The socket is nearly always empty and costs a system call, so it is read when the ring has nothing. A ring
// that a flood keeps full must still not starve it.
constexpr unsigned most_ring_turns = 16;

} // namespace

RingTransport::RingTransport(std::shared_ptr<UdpSocket> socket)
    : socket_(make_socket_transport(std::move(socket))) {}

size_t RingTransport::receive_within(std::span<Datagram> out, size_t& budget) {
    release_ring();
    if (ring_turns_ == most_ring_turns) {
        if (const size_t count = read_socket(out, budget)) {
            return count;
        }
    }
    const size_t count = read_ring(out, budget);
    if (count == 0) {
        return read_socket(out, budget);
    }
    LPL_ASSERT(count <= out.size() && ring_turns_ < most_ring_turns);
    ++ring_turns_;
    counters_.received_datagrams += count;
    for (const Datagram& datagram : out.first(count)) {
        counters_.received_bytes += datagram.bytes.size();
    }
    return count;
}

size_t RingTransport::read_socket(std::span<Datagram> out, size_t& budget) {
    if (out.empty() || budget == 0) {
        return 0;
    }
    ring_turns_ = 0;
    const size_t count = socket_->receive_within(out, budget);
    on_socket_datagrams(out.first(count));
    return count;
}

TransportCounters RingTransport::counters() const {
    const TransportCounters socket = socket_->counters();
    TransportCounters all = counters_;
    add_kernel_counts(all);
    all.received_datagrams += socket.received_datagrams;
    all.received_bytes += socket.received_bytes;
    all.sent_datagrams += socket.sent_datagrams;
    all.sent_bytes += socket.sent_bytes;
    all.dropped_oversize += socket.dropped_oversize;
    all.dropped_receive_queue += socket.dropped_receive_queue;
    all.dropped_send += socket.dropped_send;
    all.received_past_ring = socket.received_datagrams;
    all.sent_past_ring = socket.sent_datagrams;
    return all;
}

} // namespace lpl
