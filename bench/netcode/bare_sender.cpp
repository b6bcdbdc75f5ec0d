#include "netcode/bare_sender.hpp"

#include "core/check.hpp"
#include "transport/open.hpp"

#include <poll.h>

#include <cerrno>
#include <system_error>

namespace lpl::bench {

Result<BareSender> BareSender::open(uint32_t peers) {
    auto socket = UdpSocket::open(loopback);
    auto sockets = open_peer_sockets(peers);
    if (!socket || !sockets) {
        return std::unexpected(socket ? sockets.error() : socket.error());
    }
    BareSender sender;
    sender.socket_ = std::move(*socket);
    sender.peers_ = std::move(*sockets);
    // It is granted what the server's was.
    (void)sender.socket_->set_send_buffer(TransportOptions{}.send_buffer_bytes);
    return sender;
}

void BareSender::prepare() {
    payloads_.resize(queued_.size() * max_datagram_bytes);
    envelopes_.resize(queued_.size());
    messages_.resize(queued_.size());
    size_t offset = 0;
    for (size_t i = 0; i < queued_.size(); ++i) {
        const auto [peer, bytes] = queued_[i];
        // Just written, as the server's are, so that neither side copies from cold memory.
        const auto payload = std::span(payloads_).subspan(offset, bytes);
        std::ranges::fill(payload, static_cast<uint8_t>(peer));
        offset += bytes;
        const bool packed =
            socket_->pack({peers_[peer]->address(), payload}, envelopes_[i], messages_[i].msg_hdr);
        LPL_CHECK(packed);
    }
}

Result<> BareSender::send() {
    // One call takes at most 1,024.
    for (size_t done = 0; done < messages_.size();) {
        const int sent = sendmmsg(socket_->descriptor(), &messages_[done],
                                  static_cast<unsigned>(messages_.size() - done), MSG_DONTWAIT);
        if (sent <= 0) {
            return fail("sendmmsg: {}", std::generic_category().message(errno));
        }
        done += static_cast<size_t>(sent);
    }
    return {};
}

Result<> BareSender::drain() {
    // Loopback nearly always delivers inside the send, but a busy kernel may finish it later.
    constexpr int timeout_ms = 1000;
    std::array<uint8_t, max_datagram_bytes> buffer;
    for (const auto [peer, bytes] : queued_) {
        pollfd waiting{peers_[peer]->descriptor(), POLLIN, 0};
        poll(&waiting, 1, timeout_ms);
        const ssize_t size = recv(waiting.fd, buffer.data(), buffer.size(), MSG_DONTWAIT);
        if (size < 0) {
            return fail("a datagram of the bare sendmmsg was lost, so its time would not be comparable");
        }
        delivered_bytes_ += static_cast<uint64_t>(size);
    }
    queued_.clear();
    return {};
}

} // namespace lpl::bench
