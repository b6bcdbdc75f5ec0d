#include "session/sessions.hpp"
#include "session/virtual_client.hpp"
#include "transport/open.hpp"

#include <catch2/catch.hpp>

#include <thread>

using namespace lpl;
using namespace lpl::testing;

TEST_CASE("a client joins and leaves over its own socket, on IPv4 and IPv6") {
    const std::array kinds{TransportKind::socket};
    const auto transport =
        open_transport(kinds, address(GENERATE("127.0.0.1:0", "[::1]:0"))).value().transport;
    const std::string bound = to_string(transport->local_address());
    const char* const server = bound.c_str();
    // The sockets are real and the time is not, so a slow machine cannot cause a timeout.
    const SimulatedClock clock;
    const auto sessions = Sessions::create({}, tick_rate, clock, *transport).value();

    lpl_token_def grant = lpl_token_def_default();
    grant.now_unix_seconds = clock.unix_seconds();
    grant.servers = &server;
    grant.server_count = 1;
    const Bytes token = VirtualNetwork::mint(grant);
    lpl_client* client = nullptr;
    REQUIRE(lpl_client_create(nullptr, &client) == LPL_OK);
    REQUIRE(lpl_client_connect(client, token.data(), token.size(), 0) == LPL_OK);
    const auto serve_while = [&](auto waiting) {
        for (int round = 0; round < 10'000 && waiting(); ++round) {
            (void)sessions->receive();
            sessions->flush();
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
        }
    };
    serve_while([&] { return lpl_client_update(client, 0) == LPL_STATE_CONNECTING; });
    CHECK(lpl_client_state(client) == LPL_STATE_CONNECTED);

    lpl_client_destroy(client);
    serve_while([&] { return sessions->counters().leaves == 0; });
    CHECK(sessions->counters().leaves == 1);
}
