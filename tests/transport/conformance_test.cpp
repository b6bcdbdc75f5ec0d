// What every Transport must do. LPL_TRANSPORTS lists the kinds to try, where they are not the usual three.
// XDP runs across a veth pair, and the other real ones on loopback.

#include "link/private_link.hpp"
#include "transport/datagrams.hpp"
#include "transport/simulated_network.hpp"

#include <catch2/catch.hpp>

#include <arpa/inet.h>

#include <algorithm>
#include <sstream>

using namespace lpl;
using namespace lpl::test;
using bench::NetworkNamespace;
using bench::PrivateLink;

namespace {

enum class Ip : uint8_t { v4, second_v4, v6, any_v4, any };

/// Opens transports of the kind under test. Making one runs the test case once for each kind.
class Host {
public:
    Host()
        : kind_(GENERATE(from_range(kind_names()))),
          note_(Catch::MessageBuilder("INFO", {__FILE__, __LINE__}, Catch::ResultWas::Info)
                << "transport: " << kind_) {}

    [[nodiscard]] const std::string& kind() const { return kind_; }

    [[nodiscard]] Address server_address(Ip ip, uint16_t port = 0) const {
        return address_among(PrivateLink::server_has, ip, port);
    }

    [[nodiscard]] Result<std::unique_ptr<Transport>> try_server(const Address& at,
                                                                const TransportOptions& options = {}) {
        return try_open(&PrivateLink::server, at, options);
    }

    [[nodiscard]] std::unique_ptr<Transport> server(Ip ip = Ip::v4, const TransportOptions& options = {}) {
        return required(try_server(server_address(ip), options));
    }

    [[nodiscard]] std::unique_ptr<Transport> client(Ip ip = Ip::v4) {
        return required(try_open(&PrivateLink::client, address_among(PrivateLink::client_has, ip, 0), {}));
    }

    /// Sends what a Transport would refuse to, over IPv4.
    void send_unchecked(const Address& to, const Bytes& bytes) {
        if (kind_ == "simulated") {
            network_.inject({address("127.0.0.1:1"), to, bytes});
            return;
        }
        const auto visit = visit_to(&PrivateLink::client);
        const Descriptor sender(socket(AF_INET, SOCK_DGRAM, 0));
        sockaddr_in name{AF_INET, htons(to.port), {}, {}};
        std::memcpy(&name.sin_addr, to.ip, sizeof name.sin_addr);
        REQUIRE(sendto(sender.get(), bytes.data(), bytes.size(), 0, reinterpret_cast<const sockaddr*>(&name),
                       sizeof name) == std::ssize(bytes));
    }

private:
    using Side = NetworkNamespace PrivateLink::*;

    static std::vector<std::string> kind_names() {
        const char* listed = std::getenv("LPL_TRANSPORTS");
        std::istringstream words(listed != nullptr ? listed : "simulated io_uring socket");
        return {std::istream_iterator<std::string>(words), {}};
    }

    static std::unique_ptr<Transport> required(Result<std::unique_ptr<Transport>> transport) {
        if (!transport) {
            FAIL(transport.error().message);
        }
        return std::move(*transport);
    }

    [[nodiscard]] Address address_among(const PrivateLink::Addresses& on_link, Ip ip, uint16_t port) const {
        const PrivateLink::Addresses has =
            kind_ == "xdp" ? on_link : PrivateLink::Addresses{"", "127.0.0.1", "127.0.0.7", "::1"};
        return address(
            std::array{has.ipv4, has.second_ipv4, has.ipv6, "0.0.0.0", "::"}[static_cast<size_t>(ip)], port);
    }

    [[nodiscard]] std::optional<NetworkNamespace::Visit> visit_to(Side side) const {
        if (kind_ != "xdp") {
            return std::nullopt;
        }
        static const Result<PrivateLink> link = PrivateLink::create(2);
        if (!link) {
            FAIL(link.error().message);
        }
        return std::optional<NetworkNamespace::Visit>(std::in_place, (*link).*side);
    }

    [[nodiscard]] Result<std::unique_ptr<Transport>> try_open(Side side, const Address& at,
                                                              TransportOptions options) {
        if (kind_ == "simulated") {
            return network_.open(at);
        }
        const auto visit = visit_to(side);
        options.xdp = {.interface = PrivateLink::interface, .screen = false};
        return then(open_transport(std::array{parse_transport_kind(kind_).value()}, at, options),
                    [](OpenedTransport opened) { return std::move(opened.transport); });
    }

    std::string kind_;
    Catch::ScopedMessage note_;
    SimulatedClock clock_;
    SimulatedNetwork network_{clock_, 1, {.datagrams_per_endpoint = 1000}};
};

} // namespace

TEST_CASE("a transport knows its name and its port, and has nothing waiting at first") {
    Host host;
    const auto transport = host.server();
    CHECK(transport->name() == host.kind());
    CHECK(transport->local_address().port != 0);
    CHECK(transport->local_address() == host.server_address(Ip::v4, transport->local_address().port));
    Datagram datagram;
    CHECK(transport->receive({&datagram, 1}) == 0);
    CHECK(transport->receive({}) == 0);
}

TEST_CASE("datagrams from empty to full size go there and back, over IPv4 and IPv6") {
    Host host;
    const Ip ip = GENERATE(Ip::v4, Ip::v6);
    const auto server = host.server(ip);
    const auto client = host.client(ip);
    const std::vector payloads{numbered(0, 1), Bytes{}, numbered(1, max_datagram_bytes)};

    send_all(*client, server->local_address(), payloads);
    const auto received = expect(*server, 3);
    CHECK(carry(received, payloads));
    CHECK(received[0].peer == client->local_address());
    CHECK(received[0].local == server->local_address());

    send_all(*server, received[0].peer, payloads, received[0].local);
    CHECK(carry(expect(*client, 3), payloads));

    wait_until([&] { return server->counters().sent_datagrams >= 3; });
    const TransportCounters counters = server->counters();
    CHECK(counters.received_past_ring + counters.sent_past_ring == 0);
    CHECK(counters.received_datagrams == 3);
    CHECK(counters.received_bytes == 1 + max_datagram_bytes);
    CHECK(counters.sent_datagrams == 3);
    CHECK(counters.sent_bytes == 1 + max_datagram_bytes);
    CHECK(counters.dropped_oversize + counters.dropped_receive_queue + counters.dropped_send == 0);
}

TEST_CASE("a wildcard listener answers from the address that it was reached at") {
    Host host;
    const auto [listen, client_at, reached_at] = GENERATE(table<Ip, Ip, Ip>(
        {{Ip::any_v4, Ip::v4, Ip::second_v4}, {Ip::any, Ip::v4, Ip::second_v4}, {Ip::any, Ip::v6, Ip::v6}}));
    const auto server = host.server(listen);
    const auto client = host.client(client_at);
    const Address target = host.server_address(reached_at, server->local_address().port);

    send_all(*client, target, {numbered(0, 10)});
    const Received request = expect(*server, 1)[0];
    CHECK(request.peer == client->local_address());
    CHECK(request.local == target);

    send_all(*server, request.peer, {numbered(1, 10)}, request.local);
    CHECK(expect(*client, 1)[0].peer == target);

    send_all(*server, request.peer, {numbered(2, 10)});
    CHECK(expect(*client, 1)[0].peer.port == target.port);
}

TEST_CASE("bursts larger than any batch or buffer pool arrive whole and in order") {
    Host host;
    const size_t batch_size = GENERATE(1, 64, 2000);
    const auto server = host.server();
    const auto client = host.client();
    // More than io_uring has buffers, and few enough for the socket buffer of an unprivileged process.
    const auto payloads = numbered_run(300, 16);
    for (int round = 0; round < 3; ++round) {
        send_all(*client, server->local_address(), payloads);
        CHECK(carry(expect(*server, payloads.size(), batch_size), payloads));
    }
}

TEST_CASE("a long stream of replies leaves whole and in order") {
    Host host;
    const auto server = host.server(Ip::v4, {.ring_slots = 256});
    const auto client = host.client();
    send_all(*client, server->local_address(), {numbered(0, 1)});
    const Address peer = expect(*server, 1)[0].peer;
    // Together they go round a ring several times.
    const auto payloads = numbered_run(100, 777);
    for (int round = 0; round < 8; ++round) {
        send_all(*server, peer, payloads);
        CHECK(carry(expect(*client, payloads.size()), payloads));
    }
    CHECK(server->counters().sent_past_ring == 0);
}

TEST_CASE("a receive stays within its budget, and the rest waits") {
    Host host;
    const auto server = host.server();
    const auto client = host.client();
    send_all(*client, server->local_address(), numbered_run(10, 8));
    std::array<Datagram, 64> batch;
    size_t budget = 7;
    size_t taken = 0;
    wait_until([&] {
        taken += server->receive_within(batch, budget);
        return budget == 0;
    });
    CHECK(taken == 7);
    CHECK(server->receive_within(batch, budget) == 0);
    CHECK(expect(*server, 3).back().bytes == numbered(9, 8));
}

TEST_CASE("what is sent just before closing still leaves") {
    Host host;
    const auto client = host.client();
    auto server = host.server();
    send_all(*client, server->local_address(), {numbered(0, 1)});
    const auto payloads = numbered_run(100, 30);
    send_all(*server, expect(*server, 1)[0].peer, payloads);
    server.reset();
    CHECK(carry(expect(*client, payloads.size()), payloads));
}

TEST_CASE("received bytes stay valid while more arrive and while they are sent on") {
    Host host;
    const auto server = host.server();
    const auto client = host.client();
    const Bytes first = numbered(1000, 100);
    send_all(*client, server->local_address(), {first});
    Datagram held;
    wait_until([&] { return server->receive({&held, 1}) == 1; });

    send_all(*client, server->local_address(), numbered_run(600, 100));
    server->send({&held, 1});
    CHECK(std::ranges::equal(held.bytes, first));
    CHECK(carry(expect(*client, 1), {first}));
}

TEST_CASE("oversize datagrams are counted, and do not hide what comes after them") {
    Host host;
    const auto server = host.server();
    host.send_unchecked(server->local_address(), numbered(0, max_datagram_bytes + 1));
    host.send_unchecked(server->local_address(), numbered(1, 9000));
    host.send_unchecked(server->local_address(), numbered(2, 5));
    CHECK(carry(expect(*server, 1, 1), {numbered(2, 5)}));
    CHECK(server->counters().dropped_oversize == 2);
    CHECK(server->counters().received_bytes == 5);
}

TEST_CASE("a datagram that cannot be sent is counted, and the rest of its batch leaves") {
    Host host;
    const auto server = host.server();
    const auto client = host.client();
    const Address to = server->local_address();
    const Address port_zero = host.server_address(Ip::v4, 0);
    const auto good = numbered_run(3, 20);
    const Bytes too_long(max_datagram_bytes + 1);
    const Datagram batch[] = {{port_zero, good[0]}, {to, good[0]},
                              {to, too_long},       {port_zero, good[0]},
                              {to, good[1]},        {host.server_address(Ip::v6, to.port), good[0]},
                              {Address{}, good[0]}, {to, good[2]}};
    client->send(batch);
    CHECK(carry(expect(*server, 3), good));
    wait_until([&] { return client->counters().sent_datagrams >= 3; });
    CHECK(client->counters().dropped_send == 5);
    CHECK(client->counters().sent_datagrams == 3);
}

TEST_CASE("a peer that has gone does not disturb the others") {
    Host host;
    const auto server = host.server();
    const auto payloads = numbered_run(3, 20);
    send_all(*host.client(), server->local_address(), payloads);
    const Address gone = expect(*server, 3)[0].peer;
    const auto client = host.client(Ip::second_v4);
    send_all(*server, gone, payloads);
    send_all(*server, client->local_address(), payloads);
    send_all(*client, server->local_address(), payloads);
    CHECK(carry(expect(*client, 3), payloads));
    CHECK(carry(expect(*server, 3), payloads));
}

TEST_CASE("what overflows the receive queue is counted, and the transport carries on") {
    Host host;
    const auto server = host.server(Ip::v4, {.receive_buffer_bytes = 16384, .ring_slots = 256});
    const auto client = host.client();
    send_all(*client, server->local_address(), numbered_run(1500, 500));
    wait_until([&] { return client->counters().sent_datagrams == 1500; });
    std::vector<Received> all;
    wait_until([&] {
        drain(*server, all);
        return all.size() + server->counters().dropped_receive_queue >= 1500;
    });
    CHECK(server->counters().dropped_receive_queue > 0);
    CHECK(all.size() + server->counters().dropped_receive_queue == 1500);

    send_all(*client, server->local_address(), {numbered(0, 5)});
    CHECK(carry(expect(*server, 1), {numbered(0, 5)}));
}

TEST_CASE("a port belongs to one transport, and is free again once that closes") {
    Host host;
    auto first = host.server();
    const Address taken = first->local_address();
    const auto second = host.try_server(taken);
    REQUIRE_FALSE(second);
    CHECK_THAT(second.error().message, Catch::Contains(to_string(taken)) && Catch::Contains("in use"));
    first.reset();
    CHECK(host.try_server(taken));
}
