#include "network/udp_exchange.hpp"

namespace lpl::bench {
namespace {

// As the sessions ask for.
constexpr size_t receive_batch = 64;

/// The peers' half, which is the same for every server that speaks plain UDP.
class UdpExchange : public Exchange {
public:
    UdpExchange(const Address& server, const PeerSockets& peers) : server_(server), peers_(peers) {}

    void peers_send(const Traffic& traffic) final {
        for (uint32_t peer = 0; peer < traffic.peers(); ++peer) {
            const auto input = traffic.input(peer);
            Envelope envelope;
            if (msghdr message; peers_[peer]->pack({server_, input}, envelope, message)) {
                sendmsg(peers_[peer]->descriptor(), &message, MSG_DONTWAIT);
            }
        }
    }

    void peers_receive(Traffic& traffic) final {
        std::array<uint8_t, max_datagram_bytes> bytes;
        for (uint32_t peer = 0; peer < traffic.peers(); ++peer) {
            const int descriptor = peers_[peer]->descriptor();
            for (ssize_t size = 0;
                 (size = recv(descriptor, bytes.data(), bytes.size(), MSG_DONTWAIT)) >= 0;) {
                traffic.hear_reply(peer, std::span(bytes).first(static_cast<size_t>(size)));
            }
        }
    }

private:
    Address server_;
    const PeerSockets& peers_;
};

class TransportExchange final : public UdpExchange {
public:
    TransportExchange(std::unique_ptr<Transport> transport, const PeerSockets& peers)
        : UdpExchange(transport->local_address(), peers), transport_(std::move(transport)),
          routes_(peers.size()) {}

    void server_receive(Traffic& traffic) override {
        while (const size_t count = transport_->receive(incoming_)) {
            for (const Datagram& datagram : std::span(incoming_).first(count)) {
                if (const uint32_t peer = traffic.hear_input(datagram.bytes); peer < traffic.peers()) {
                    routes_[peer] = {datagram.peer, datagram.local};
                }
            }
        }
    }

    void server_send(Traffic& traffic) override {
        outgoing_.clear();
        for (uint32_t peer = traffic.first_answered(); peer < traffic.peers();
             peer += Traffic::reply_stride) {
            outgoing_.push_back({routes_[peer].peer, traffic.reply(peer), routes_[peer].local});
        }
        transport_->send(outgoing_);
    }

private:
    struct Route {
        Address peer;
        Address local;
    };

    std::unique_ptr<Transport> transport_;
    std::vector<Route> routes_;
    std::array<Datagram, receive_batch> incoming_{};
    std::vector<Datagram> outgoing_;
};

class BareExchange final : public UdpExchange {
public:
    BareExchange(std::shared_ptr<UdpSocket> socket, const PeerSockets& peers)
        : UdpExchange(socket->address(), peers), socket_(std::move(socket)), names_(peers.size()),
          replies_(peers.size()), outgoing_(peers.size()) {
        for (size_t i = 0; i < receive_batch; ++i) {
            Slot& slot = slots_[i];
            slot.payload = {slot.bytes.data(), slot.bytes.size()};
            point(incoming_[i], slot.name, slot.payload);
        }
    }

    void server_receive(Traffic& traffic) override {
        // A batch that is not full has emptied the socket.
        for (int count = receive_batch; count == receive_batch;) {
            count = recvmmsg(socket_->descriptor(), incoming_.data(), receive_batch, MSG_DONTWAIT, nullptr);
            for (size_t i = 0; std::cmp_less(i, count); ++i) {
                const uint32_t peer = traffic.hear_input({slots_[i].bytes.data(), incoming_[i].msg_len});
                if (peer < traffic.peers()) {
                    names_[peer] = slots_[i].name;
                }
            }
        }
    }

    void server_send(Traffic& traffic) override {
        unsigned count = 0;
        for (uint32_t peer = traffic.first_answered(); peer < traffic.peers();
             peer += Traffic::reply_stride) {
            const std::span<const uint8_t> reply = traffic.reply(peer);
            replies_[count] = {const_cast<uint8_t*>(reply.data()), reply.size()};
            point(outgoing_[count], names_[peer], replies_[count]);
            ++count;
        }
        // One call takes at most 1,024.
        for (unsigned done = 0; done < count;) {
            const int sent = sendmmsg(socket_->descriptor(), &outgoing_[done], count - done, MSG_DONTWAIT);
            if (sent <= 0) {
                return;
            }
            done += static_cast<unsigned>(sent);
        }
    }

private:
    struct Slot {
        sockaddr_in name;
        iovec payload;
        std::array<uint8_t, max_datagram_bytes> bytes;
    };

    static void point(mmsghdr& message, sockaddr_in& name, iovec& payload) {
        message.msg_hdr.msg_name = &name;
        message.msg_hdr.msg_namelen = sizeof name;
        message.msg_hdr.msg_iov = &payload;
        message.msg_hdr.msg_iovlen = 1;
    }

    std::shared_ptr<UdpSocket> socket_;
    std::vector<sockaddr_in> names_;
    std::array<Slot, receive_batch> slots_{};
    std::array<mmsghdr, receive_batch> incoming_{};
    std::vector<iovec> replies_;
    std::vector<mmsghdr> outgoing_;
};

} // namespace

Result<PeerSockets> open_peer_sockets(uint32_t peers) {
    PeerSockets sockets;
    while (sockets.size() < peers) {
        auto socket = UdpSocket::open(loopback);
        if (!socket) {
            return std::unexpected(socket.error());
        }
        sockets.push_back(std::move(*socket));
    }
    return sockets;
}

std::unique_ptr<Exchange> make_transport_exchange(std::unique_ptr<Transport> transport,
                                                  const PeerSockets& peers) {
    return std::make_unique<TransportExchange>(std::move(transport), peers);
}

std::unique_ptr<Exchange> make_bare_exchange(std::shared_ptr<UdpSocket> socket, const PeerSockets& peers) {
    return std::make_unique<BareExchange>(std::move(socket), peers);
}

} // namespace lpl::bench
