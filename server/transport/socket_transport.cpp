#include "transport/socket_transport.hpp"

#include "transport/kinds.hpp"
#include "transport/socket_sender.hpp"
#include "transport/udp_transport.hpp"

#include <algorithm>
#include <array>

namespace lpl {
namespace {

constexpr size_t batch_size = 128;

/// Moves datagrams in batches, with recvmmsg and sendmmsg.
class SocketTransport final : public UdpTransport {
public:
    explicit SocketTransport(std::shared_ptr<UdpSocket> socket) : UdpTransport(std::move(socket)) {
        for (size_t i = 0; i < batch_size; ++i) {
            prepare_receive(i);
        }
    }

    [[nodiscard]] std::string_view name() const override { return transport_kind::socket.name; }

    [[nodiscard]] size_t receive_within(std::span<Datagram> out, size_t& budget) override {
        size_t filled = 0;
        while (filled == 0 && budget != 0) {
            const auto wanted = static_cast<unsigned>(std::min({out.size(), batch_size, budget}));
            const int count =
                recvmmsg(socket_->descriptor(), incoming_.data(), wanted, MSG_DONTWAIT, nullptr);
            if (count <= 0) {
                break;
            }
            budget -= static_cast<size_t>(count);
            for (size_t i = 0; i < static_cast<size_t>(count); ++i) {
                const mmsghdr& message = incoming_[i];
                if ((message.msg_hdr.msg_flags & MSG_TRUNC) != 0) {
                    ++counters_.dropped_oversize;
                } else {
                    out[filled++] = socket_->unpack(message.msg_hdr, {payloads_[i].data(), message.msg_len});
                    counters_.received_bytes += message.msg_len;
                }
                prepare_receive(i);
            }
        }
        counters_.received_datagrams += filled;
        return filled;
    }

    void send(std::span<const Datagram> batch) override { sender_.send(*socket_, batch, counters_); }

private:
    void prepare_receive(size_t index) {
        Envelope& envelope = incoming_envelopes_[index];
        envelope.payload = {payloads_[index].data(), max_datagram_bytes};
        msghdr& message = incoming_[index].msg_hdr;
        message.msg_name = &envelope.name;
        message.msg_namelen = sizeof envelope.name;
        message.msg_iov = &envelope.payload;
        message.msg_iovlen = 1;
        message.msg_control = envelope.control;
        message.msg_controllen = sizeof envelope.control;
    }

    std::array<mmsghdr, batch_size> incoming_{};
    std::array<Envelope, batch_size> incoming_envelopes_{};
    std::array<std::array<uint8_t, max_datagram_bytes>, batch_size> payloads_{};
    SocketSender sender_;
};

} // namespace

std::unique_ptr<Transport> make_socket_transport(std::shared_ptr<UdpSocket> socket) {
    return std::make_unique<SocketTransport>(std::move(socket));
}

Attempt open_socket_transport(const std::shared_ptr<UdpSocket>& socket, const TransportOptions& /*options*/) {
    return Running{make_socket_transport(socket)};
}

} // namespace lpl
