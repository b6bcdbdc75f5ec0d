#include "session/sessions.hpp"
#include "session/virtual_client.hpp"
#include "transport/open.hpp"

#include <catch2/catch.hpp>

#include <arpa/inet.h>
#include <unistd.h>

using namespace lpl;
using namespace lpl::testing;

TEST_CASE("oversize datagrams count against the limit for one tick, and the rest wait") {
    const TransportKind kind = GENERATE(from_range(plain_transport_kinds));
    const uint64_t short_every = GENERATE(3U, 1000U);
    CAPTURE(kind.name, short_every);
    const auto opened = open_transport({&kind, 1}, address("127.0.0.1:0"), {});
    REQUIRE(opened);
    Transport& transport = *opened->transport;
    SessionSettings settings;
    settings.max_datagrams_per_tick = 7;
    const SimulatedClock clock;
    const auto sessions = Sessions::create(settings, tick_rate, clock, transport).value();

    constexpr uint64_t total = 30;
    const int descriptor = socket(AF_INET, SOCK_DGRAM, 0);
    const sockaddr_in name{AF_INET, htons(transport.local_address().port), {htonl(INADDR_LOOPBACK)}, {}};
    for (uint64_t number = 1; number <= total; ++number) {
        const Bytes bytes(number % short_every == 0 ? 1 : max_datagram_bytes + 1);
        CHECK(sendto(descriptor, bytes.data(), bytes.size(), 0, reinterpret_cast<const sockaddr*>(&name),
                     sizeof name) == std::ssize(bytes));
    }
    close(descriptor);

    uint64_t taken = 0;
    std::vector<PlayerInput> inputs;
    for (int tick = 0; tick < 2000 && taken < total; ++tick) {
        usleep(1000);
        sessions->receive(1, inputs);
        const uint64_t before = taken;
        taken = transport.counters().received_datagrams + transport.counters().dropped_oversize;
        CHECK(taken - before <= settings.max_datagrams_per_tick);
    }
    CHECK(taken == total);
}
