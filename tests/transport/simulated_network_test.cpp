#include "transport/simulated_network.hpp"

#include <catch2/catch.hpp>

#include <algorithm>
#include <cstring>

using namespace lpl;

namespace {

Address parsed(std::string_view text) {
    return parse_address(text).value();
}

void send_numbers(Transport& from, const Address& to, uint32_t count, size_t size = sizeof(uint32_t)) {
    std::vector<uint8_t> bytes(size);
    for (uint32_t number = 0; number < count; ++number) {
        std::memcpy(bytes.data(), &number, sizeof number);
        const Datagram datagram{to, bytes};
        from.send({&datagram, 1});
    }
}

std::vector<uint32_t> receive_numbers(Transport& at) {
    std::vector<uint32_t> numbers;
    for (Datagram datagram; at.receive({&datagram, 1}) == 1;) {
        std::memcpy(&numbers.emplace_back(), datagram.bytes.data(), sizeof(uint32_t));
    }
    return numbers;
}

struct TwoHosts {
    explicit TwoHosts(uint64_t seed = 1, NetworkLimits limits = {}) : network(clock, seed, limits) {}

    std::vector<uint32_t> after_ms(uint64_t duration_ms) {
        clock.advance(duration_ms * ns_per_ms);
        return receive_numbers(*server);
    }
    void send(uint32_t count) { send_numbers(*client, server->local_address(), count); }

    SimulatedClock clock;
    SimulatedNetwork network;
    std::unique_ptr<SimulatedEndpoint> server = network.open(parsed("127.0.0.1:7777")).value();
    std::unique_ptr<SimulatedEndpoint> client = network.open(parsed("127.0.0.2:0")).value();
};

} // namespace

TEST_CASE("a datagram arrives when its delay has passed, and keeps the delay it left with") {
    TwoHosts hosts;
    hosts.network.set_conditions({.delay_ns = 40 * ns_per_ms});
    hosts.send(3);
    hosts.network.set_conditions({});
    CHECK(hosts.after_ms(39).empty());
    CHECK(hosts.after_ms(1) == std::vector<uint32_t>{0, 1, 2});
}

TEST_CASE("jitter spreads arrivals evenly over its range") {
    TwoHosts hosts;
    hosts.network.set_conditions({.delay_ns = 10 * ns_per_ms, .jitter_ns = 20 * ns_per_ms});
    hosts.send(2000);
    CHECK(hosts.after_ms(9).empty());
    const size_t early = hosts.after_ms(11).size();
    CHECK(early == Approx(1000).margin(100));
    CHECK(early + hosts.after_ms(10).size() == 2000);
}

TEST_CASE("loss, duplication and reordering strike at their rates") {
    TwoHosts hosts;
    SECTION("loss") {
        hosts.network.set_conditions({.loss = 0.25});
        hosts.send(4000);
        CHECK(hosts.after_ms(0).size() == Approx(3000).margin(120));
    }
    SECTION("duplication") {
        hosts.network.set_conditions({.duplication = 0.25});
        hosts.send(4000);
        CHECK(hosts.after_ms(0).size() == Approx(5000).margin(120));
    }
    SECTION("reordering") {
        hosts.network.set_conditions({.reordering = 0.25});
        hosts.send(4000);
        const size_t prompt = hosts.after_ms(49).size();
        CHECK(prompt == Approx(3000).margin(120));
        CHECK(prompt + hosts.after_ms(1).size() == 4000);
    }
}

TEST_CASE("a seed decides every delivery") {
    const auto run = [](uint64_t seed) {
        TwoHosts hosts(seed);
        hosts.network.set_conditions(
            {.jitter_ns = 30 * ns_per_ms, .loss = 0.1, .duplication = 0.1, .reordering = 0.1});
        hosts.send(200);
        return hosts.after_ms(1000);
    };
    CHECK(run(7) == run(7));
    CHECK(run(7) != run(8));
}

TEST_CASE("a payload over the path's MTU vanishes") {
    TwoHosts hosts;
    hosts.network.set_conditions({.mtu_bytes = 500});
    send_numbers(*hosts.client, hosts.server->local_address(), 1, 501);
    CHECK(hosts.after_ms(0).empty());
    send_numbers(*hosts.client, hosts.server->local_address(), 1, 500);
    CHECK(hosts.after_ms(0).size() == 1);
}

TEST_CASE("an endpoint's own link affects both its directions and nobody else") {
    TwoHosts hosts;
    const auto other = hosts.network.open(parsed("127.0.0.3:0")).value();
    hosts.client->set_conditions(NetworkConditions{.loss = 1});
    hosts.send(5);
    send_numbers(*hosts.server, hosts.client->local_address(), 5);
    send_numbers(*other, hosts.server->local_address(), 2);
    CHECK(hosts.after_ms(0).size() == 2);
    CHECK(receive_numbers(*hosts.client).empty());
}

TEST_CASE("a tap records and swallows, and what it recorded can be injected from anywhere") {
    TwoHosts hosts;
    std::vector<uint8_t> recorded;
    hosts.network.set_tap([&](const NetworkPacket& packet) {
        CHECK(packet.from == hosts.client->local_address());
        recorded.assign(packet.bytes.begin(), packet.bytes.end());
        return false;
    });
    hosts.send(2);
    CHECK(hosts.after_ms(0).empty());

    hosts.network.inject({parsed("127.0.0.9:9"), hosts.server->local_address(), recorded});
    Datagram datagram;
    REQUIRE(hosts.server->receive({&datagram, 1}) == 1);
    CHECK(datagram.peer == parsed("127.0.0.9:9"));
    CHECK(std::ranges::equal(datagram.bytes, recorded));
}

TEST_CASE("a full queue drops the newest, counts them, and recovers") {
    TwoHosts hosts(
        1, GENERATE(NetworkLimits{.datagrams_per_endpoint = 3}, NetworkLimits{.datagrams_in_total = 3}));
    hosts.send(10);
    CHECK(hosts.after_ms(0) == std::vector<uint32_t>{0, 1, 2});
    CHECK(hosts.server->counters().dropped_receive_queue == 7);
    hosts.send(3);
    CHECK(hosts.after_ms(0).size() == 3);
}

TEST_CASE("an endpoint that moves gets nothing more at its old parsed") {
    TwoHosts hosts;
    const Address before = hosts.client->local_address();
    send_numbers(*hosts.server, before, 1);
    CHECK_FALSE(hosts.client->rebind(hosts.server->local_address()));
    REQUIRE(hosts.client->rebind(parsed("127.0.0.5:5")));
    send_numbers(*hosts.server, before, 1);
    CHECK(receive_numbers(*hosts.client).empty());
    send_numbers(*hosts.server, parsed("127.0.0.5:5"), 1);
    CHECK(receive_numbers(*hosts.client).size() == 1);
}
