// What every Transport must do. The real ones run on loopback.

#include "transport/open.hpp"
#include "transport/simulated_network.hpp"

#include <catch2/catch.hpp>

#include <arpa/inet.h>
#include <unistd.h>

#include <algorithm>

using namespace lpl;

namespace {

using Bytes = std::vector<uint8_t>;

struct Received {
    Address peer;
    Address local;
    Bytes bytes;
};

Address address(std::string_view text) {
    return parse_address(text).value();
}

Address at_port_of(std::string_view host, const Transport& transport) {
    return address(fmt::format("{}:{}", host, transport.local_address().port));
}

Bytes numbered(uint32_t number, size_t size) {
    Bytes bytes(size);
    Random random(number);
    for (uint8_t& byte : bytes) {
        byte = static_cast<uint8_t>(random.next());
    }
    return bytes;
}

std::vector<Bytes> numbered_run(uint32_t count, size_t size) {
    std::vector<Bytes> payloads(count);
    for (uint32_t number = 0; number < count; ++number) {
        payloads[number] = numbered(number, size);
    }
    return payloads;
}

void send_all(Transport& from, const Address& to, const std::vector<Bytes>& payloads,
              const Address& local = {}) {
    std::vector<Datagram> batch;
    batch.reserve(payloads.size());
    for (const Bytes& payload : payloads) {
        batch.push_back({to, payload, local});
    }
    from.send(batch);
}

/// Loopback nearly always delivers inside the send, but a busy kernel may finish it a little later.
template <class Condition>
void wait_until(Condition done) {
    for (int attempt = 0; attempt < 2000 && !done(); ++attempt) {
        usleep(1000);
    }
}

void drain(Transport& transport, std::vector<Received>& all, size_t batch_size = 64) {
    std::vector<Datagram> batch(batch_size);
    while (const size_t count = transport.receive(batch)) {
        for (const Datagram& datagram : std::span(batch).first(count)) {
            all.push_back({datagram.peer, datagram.local, {datagram.bytes.begin(), datagram.bytes.end()}});
        }
    }
}

std::vector<Received> expect(Transport& transport, size_t count, size_t batch_size = 64) {
    std::vector<Received> all;
    wait_until([&] {
        drain(transport, all, batch_size);
        return all.size() >= count;
    });
    REQUIRE(all.size() == count);
    return all;
}

bool carry(const std::vector<Received>& received, const std::vector<Bytes>& payloads) {
    return std::ranges::equal(received, payloads, {}, &Received::bytes);
}

/// Opens transports of the kind under test. Making one runs the test case once for each kind.
class Host {
public:
    Host()
        : kind_(GENERATE(from_range(kind_names()))),
          note_(Catch::MessageBuilder("INFO", {__FILE__, __LINE__}, Catch::ResultWas::Info)
                << "transport: " << kind_) {}

    [[nodiscard]] const std::string& kind() const { return kind_; }

    [[nodiscard]] Result<std::unique_ptr<Transport>> try_open(const Address& at,
                                                              const TransportOptions& options = {}) {
        const auto kind = parse_transport_kind(kind_);
        if (!kind) {
            return network_.open(at);
        }
        auto opened = open_transport({&*kind, 1}, at, options);
        if (!opened) {
            return std::unexpected(opened.error());
        }
        return std::move(opened->transport);
    }

    [[nodiscard]] std::unique_ptr<Transport> open(std::string_view at, const TransportOptions& options = {}) {
        auto transport = try_open(address(at), options);
        if (!transport) {
            FAIL(transport.error().message);
        }
        return std::move(*transport);
    }

    /// Sends what a Transport would refuse to.
    void send_unchecked(const Address& to, const Bytes& bytes) {
        if (kind_ == "simulated") {
            network_.inject({address("127.0.0.1:1"), to, bytes});
            return;
        }
        const int descriptor = socket(AF_INET, SOCK_DGRAM, 0);
        const sockaddr_in name{AF_INET, htons(to.port), {htonl(INADDR_LOOPBACK)}, {}};
        const ssize_t sent = sendto(descriptor, bytes.data(), bytes.size(), 0,
                                    reinterpret_cast<const sockaddr*>(&name), sizeof name);
        close(descriptor);
        REQUIRE(sent == std::ssize(bytes));
    }

private:
    static std::vector<std::string> kind_names() {
        std::vector<std::string> names{"simulated"};
        for (const TransportKind kind : all_transport_kinds) {
            names.emplace_back(to_string(kind));
        }
        return names;
    }

    std::string kind_;
    Catch::ScopedMessage note_;
    SimulatedClock clock_;
    SimulatedNetwork network_{clock_, 1, {.datagrams_per_endpoint = 1000}};
};

} // namespace

TEST_CASE("a transport knows its name and its port, and has nothing waiting at first") {
    Host host;
    const auto transport = host.open("127.0.0.1:0");
    CHECK(transport->name() == host.kind());
    CHECK(transport->local_address().port != 0);
    CHECK(transport->local_address() == at_port_of("127.0.0.1", *transport));
    Datagram datagram;
    CHECK(transport->receive({&datagram, 1}) == 0);
    CHECK(transport->receive({}) == 0);
}

TEST_CASE("datagrams from empty to full size go there and back, over IPv4 and IPv6") {
    Host host;
    const std::string at = GENERATE("127.0.0.1:0", "[::1]:0");
    const auto server = host.open(at);
    const auto client = host.open(at);
    const std::vector payloads{numbered(0, 1), Bytes{}, numbered(1, max_datagram_bytes)};

    send_all(*client, server->local_address(), payloads);
    const auto received = expect(*server, 3);
    CHECK(carry(received, payloads));
    CHECK(received[0].peer == client->local_address());
    CHECK(received[0].local == server->local_address());

    send_all(*server, received[0].peer, payloads, received[0].local);
    CHECK(carry(expect(*client, 3), payloads));

    const TransportCounters counters = server->counters();
    CHECK(counters.received_datagrams == 3);
    CHECK(counters.received_bytes == 1 + max_datagram_bytes);
    CHECK(counters.sent_datagrams == 3);
    CHECK(counters.sent_bytes == 1 + max_datagram_bytes);
    CHECK(counters.dropped_oversize + counters.dropped_receive_queue + counters.dropped_send == 0);
}

TEST_CASE("a wildcard listener answers from the address that it was reached at") {
    Host host;
    const auto [listen, client_at, reached_at] =
        GENERATE(table<std::string, std::string, std::string>({{"0.0.0.0:0", "127.0.0.1:0", "127.0.0.7"},
                                                               {"[::]:0", "127.0.0.1:0", "127.0.0.7"},
                                                               {"[::]:0", "[::1]:0", "[::1]"}}));
    const auto server = host.open(listen);
    const auto client = host.open(client_at);
    const Address target = at_port_of(reached_at, *server);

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
    const auto server = host.open("127.0.0.1:0");
    const auto client = host.open("127.0.0.1:0");
    // More than io_uring has buffers, and few enough for the socket buffer of an unprivileged process.
    const auto payloads = numbered_run(300, 16);
    for (int round = 0; round < 3; ++round) {
        send_all(*client, server->local_address(), payloads);
        CHECK(carry(expect(*server, payloads.size(), batch_size), payloads));
    }
}

TEST_CASE("received bytes stay valid while more arrive and while they are sent on") {
    Host host;
    const auto server = host.open("127.0.0.1:0");
    const auto client = host.open("127.0.0.1:0");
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
    const auto server = host.open("127.0.0.1:0");
    host.send_unchecked(server->local_address(), numbered(0, max_datagram_bytes + 1));
    host.send_unchecked(server->local_address(), numbered(1, 9000));
    host.send_unchecked(server->local_address(), numbered(2, 5));
    CHECK(carry(expect(*server, 1, 1), {numbered(2, 5)}));
    CHECK(server->counters().dropped_oversize == 2);
    CHECK(server->counters().received_bytes == 5);
}

TEST_CASE("a datagram that cannot be sent is counted, and the rest of its batch leaves") {
    Host host;
    const auto server = host.open("127.0.0.1:0");
    const auto client = host.open("127.0.0.1:0");
    const Address to = server->local_address();
    const Address port_zero = address("127.0.0.1:0");
    const auto good = numbered_run(3, 20);
    const Bytes too_long(max_datagram_bytes + 1);
    const Datagram batch[] = {{port_zero, good[0]}, {to, good[0]}, {to, too_long},
                              {port_zero, good[0]}, {to, good[1]}, {at_port_of("[::1]", *server), good[0]},
                              {Address{}, good[0]}, {to, good[2]}};
    client->send(batch);
    CHECK(carry(expect(*server, 3), good));
    CHECK(client->counters().dropped_send == 5);
    CHECK(client->counters().sent_datagrams == 3);
}

TEST_CASE("a peer that has gone does not disturb the others") {
    Host host;
    const auto server = host.open("127.0.0.1:0");
    const auto client = host.open("127.0.0.1:0");
    const Address gone = host.open("127.0.0.1:0")->local_address();
    const auto payloads = numbered_run(3, 20);
    send_all(*server, gone, payloads);
    send_all(*server, client->local_address(), payloads);
    send_all(*client, server->local_address(), payloads);
    CHECK(carry(expect(*client, 3), payloads));
    CHECK(carry(expect(*server, 3), payloads));
}

TEST_CASE("what overflows the receive queue is counted, and the transport carries on") {
    Host host;
    const auto server = host.open("127.0.0.1:0", {.receive_buffer_bytes = 16384});
    const auto client = host.open("127.0.0.1:0");
    send_all(*client, server->local_address(), numbered_run(1500, 500));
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
    auto first = host.open("127.0.0.1:0");
    const Address taken = first->local_address();
    const auto second = host.try_open(taken);
    REQUIRE_FALSE(second);
    CHECK_THAT(second.error().message, Catch::Contains(to_string(taken)) && Catch::Contains("in use"));
    first.reset();
    CHECK(host.try_open(taken));
}
