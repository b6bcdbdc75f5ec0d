#include "peers/enet.hpp"

#include "core/host/clock.hpp"

#include <enet/enet.h>

#include <cerrno>
#include <cstring>

namespace lpl::bench {
namespace {

constexpr enet_uint32 never_ms = 3'600'000;
constexpr uint64_t connect_timeout_ns = 5 * ns_per_second;

using Host = std::unique_ptr<ENetHost, decltype([](ENetHost* host) { enet_host_destroy(host); })>;

Result<Host> open_host(size_t peers) {
    const ENetAddress loopback{htonl(INADDR_LOOPBACK), ENET_PORT_ANY};
    // One channel, and no limit on bandwidth in either direction.
    Host host(enet_host_create(&loopback, peers, 1, 0, 0));
    if (!host) {
        return fail("cannot open a host: {}", std::strerror(errno));
    }
    return host;
}

// As our transports do: past the host's limit where the process may.
void set_buffer(const ENetHost& host, int forced_option, ENetSocketOption option, size_t bytes) {
    const auto size = static_cast<int>(bytes);
    if (setsockopt(host.socket, SOL_SOCKET, forced_option, &size, sizeof size) != 0) {
        enet_socket_set_option(host.socket, option, size);
    }
}

// A connection stands still during the other sides' turns. ENet would take that for congestion and drop
// packets, and its pings, which follow the wall clock, would come more often for each tick than at 60 Hz.
void ignore_pauses(ENetPeer* peer) {
    enet_peer_throttle_configure(peer, never_ms, ENET_PEER_PACKET_THROTTLE_SCALE, 0);
    enet_peer_ping_interval(peer, never_ms);
    enet_peer_timeout(peer, 0, never_ms, never_ms);
}

bool settled(ENetPeer& peer) {
    return peer.state == ENET_PEER_STATE_CONNECTED && enet_list_empty(&peer.sentReliableCommands);
}

void send(ENetPeer* peer, std::span<const uint8_t> bytes, enet_uint32 flags) {
    ENetPacket* packet = enet_packet_create(bytes.data(), bytes.size(), ENET_PACKET_FLAG_UNSEQUENCED | flags);
    if (packet != nullptr && enet_peer_send(peer, 0, packet) != 0) {
        enet_packet_destroy(packet);
    }
}

void service(ENetHost* host, auto on_packet) {
    // Checking for events is cheaper than servicing, which reads the clock each time.
    for (ENetEvent event;
         enet_host_check_events(host, &event) > 0 || enet_host_service(host, &event, 0) > 0;) {
        if (event.type == ENET_EVENT_TYPE_RECEIVE) {
            on_packet(event.peer, std::span<const uint8_t>(event.packet->data, event.packet->dataLength));
            enet_packet_destroy(event.packet);
        } else if (event.type == ENET_EVENT_TYPE_CONNECT) {
            ignore_pauses(event.peer);
            // There is no limit to announce, yet a second later every host would, all in one timed tick.
            host->recalculateBandwidthLimits = 0;
        }
    }
}

class EnetExchange final : public Exchange {
public:
    explicit EnetExchange(Host server) : server_(std::move(server)), routes_(server_->peerCount) {}

    [[nodiscard]] Result<> connect_one() {
        auto client = open_host(1);
        if (!client) {
            return std::unexpected(client.error());
        }
        ENetHost* host = clients_.emplace_back(std::move(*client)).get();
        enet_host_connect(host, &server_->address, 1, 0);
        const uint64_t deadline_ns = stopwatch_ns() + connect_timeout_ns;
        while (!settled(*host->peers) || !settled(server_->peers[host->peers->outgoingPeerID])) {
            if (stopwatch_ns() > deadline_ns) {
                return fail("peer {} could not connect", clients_.size());
            }
            for (ENetHost* side : {host, server_.get()}) {
                service(side, [](ENetPeer*, std::span<const uint8_t>) {});
            }
        }
        return {};
    }

    void peers_send(const Traffic& traffic) override {
        for (uint32_t peer = 0; peer < traffic.peers(); ++peer) {
            send(clients_[peer]->peers, traffic.input(peer), 0);
            enet_host_flush(clients_[peer].get());
        }
    }

    void server_receive(Traffic& traffic) override {
        service(server_.get(), [&](ENetPeer* from, std::span<const uint8_t> bytes) {
            if (const uint32_t peer = traffic.hear_input(bytes); peer < traffic.peers()) {
                routes_[peer] = from;
            }
        });
    }

    void server_send(Traffic& traffic) override {
        for (uint32_t peer = traffic.first_answered(); peer < traffic.peers();
             peer += Traffic::reply_stride) {
            // Ours do not copy the payload either.
            send(routes_[peer], traffic.reply(peer), ENET_PACKET_FLAG_NO_ALLOCATE);
        }
        enet_host_flush(server_.get());
    }

    void peers_receive(Traffic& traffic) override {
        for (uint32_t peer = 0; peer < traffic.peers(); ++peer) {
            service(clients_[peer].get(),
                    [&](ENetPeer*, std::span<const uint8_t> bytes) { traffic.hear_reply(peer, bytes); });
        }
    }

private:
    Host server_;
    std::vector<Host> clients_;
    std::vector<ENetPeer*> routes_;
};

} // namespace

Result<std::unique_ptr<Exchange>> make_enet_exchange(uint32_t peers, size_t receive_buffer_bytes,
                                                     size_t send_buffer_bytes) {
    if (enet_initialize() != 0) {
        return fail("cannot initialise the library");
    }
    auto server = open_host(peers);
    if (!server) {
        return std::unexpected(server.error());
    }
    set_buffer(**server, SO_RCVBUFFORCE, ENET_SOCKOPT_RCVBUF, receive_buffer_bytes);
    set_buffer(**server, SO_SNDBUFFORCE, ENET_SOCKOPT_SNDBUF, send_buffer_bytes);
    auto exchange = std::make_unique<EnetExchange>(std::move(*server));
    for (uint32_t peer = 0; peer < peers; ++peer) {
        if (const Result<> connected = exchange->connect_one(); !connected) {
            return std::unexpected(connected.error());
        }
    }
    return exchange;
}

} // namespace lpl::bench
