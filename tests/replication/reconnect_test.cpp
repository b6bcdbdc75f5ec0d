#include "session/sessions.hpp"
#include "tick/server_rig.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::testing;

namespace {

struct ReconnectRig : ServerRig {
    ReconnectRig() : ServerRig(scene("crowd", 20)) {
        client.fresh_token = [this] {
            asked_ns.push_back(clock.now_ns());
            return has_token ? mint(grant(1)) : Bytes{};
        };
        client.connect(mint(grant(1)));
        run(20);
    }

    void without_server(uint32_t seconds) {
        network.set_tap([](const NetworkPacket&) { return false; });
        for (uint32_t tick = 0; tick < seconds * tick_rate; ++tick) {
            advance();
        }
        network.set_tap({});
    }

    VirtualClient& client = clients.emplace_back(network, clock, true);
    bool has_token = true;
    std::vector<uint64_t> asked_ns;
};

} // namespace

TEST_CASE_METHOD(ReconnectRig, "a client waits out a draining server, asking for a token ever less often") {
    REQUIRE(client.connected());
    server->sessions().set_admission_mode(Sessions::AdmissionMode::draining);
    server->sessions().kick(PlayerId{1}, LPL_CLOSE_SERVER_STOPPING);
    run(30 * tick_rate);
    CHECK(lpl_client_state(client.handle) == LPL_STATE_CONNECTING);
    CHECK(lpl_client_reconnect_reason(client.handle) == LPL_REASON_SERVER_STOPPING);
    CHECK(client.entities().empty());
    CHECK(lpl_client_connect(client.handle, mint(grant(1)).data(), LPL_TOKEN_BYTES, clock.now_ns()) ==
          LPL_ERROR_STATE);
    REQUIRE(asked_ns.size() >= 8);
    CHECK(asked_ns.size() <= 18);
    CHECK(asked_ns[1] - asked_ns[0] < asked_ns[5] - asked_ns[4]);

    server->sessions().set_admission_mode(Sessions::AdmissionMode::open);
    run(5 * tick_rate);
    CHECK(client.connected());
    CHECK(lpl_client_reconnect_reason(client.handle) == LPL_REASON_NONE);
    run_to_snapshot(client);
    CHECK(view_errors(client, 1) == 0);
}

TEST_CASE_METHOD(ReconnectRig, "it comes back after a silence, once the game has a token") {
    has_token = false;
    without_server(20);
    CHECK(lpl_client_reconnect_reason(client.handle) == LPL_REASON_TIMED_OUT);
    run(10 * tick_rate);
    CHECK_FALSE(client.connected());
    has_token = true;
    run(tick_rate);
    CHECK(client.connected());
}

TEST_CASE_METHOD(ReconnectRig, "it gives up in the end, with the last reason") {
    without_server(150);
    CHECK(client.reason() == LPL_REASON_NO_ANSWER);
    CHECK(lpl_client_reconnect_reason(client.handle) == LPL_REASON_NONE);
}

TEST_CASE_METHOD(ReconnectRig, "it does not come back after a kick, a ban or its own goodbye") {
    lpl_reason reason = LPL_REASON_KICKED;
    SECTION("a kick") {
        server->sessions().kick(PlayerId{1}, LPL_CLOSE_KICKED);
        CHECK(asked_ns.empty());
    }
    SECTION("a ban while it is away") {
        server->sessions().kick(PlayerId{1}, LPL_CLOSE_SERVER_STOPPING);
        CHECK(server->sessions().ban(PlayerId{1}, UINT64_MAX));
        reason = LPL_REASON_BANNED;
    }
    SECTION("a goodbye while it waits") {
        server->sessions().kick(PlayerId{1}, LPL_CLOSE_SERVER_STOPPING);
        run(3);
        CHECK(lpl_client_state(client.handle) == LPL_STATE_CONNECTING);
        lpl_client_disconnect(client.handle, LPL_REASON_QUIT);
        reason = LPL_REASON_QUIT;
    }
    run(10 * tick_rate);
    CHECK(client.reason() == reason);
    CHECK(asked_ns.size() == (reason == LPL_REASON_BANNED ? 1 : 0));
}

TEST_CASE_METHOD(ReconnectRig, "a client that has slept for longer than its timeout stays out") {
    client.frozen = true;
    without_server(200);
    client.frozen = false;
    run(5 * tick_rate);
    CHECK(client.reason() == LPL_REASON_TIMED_OUT);
    CHECK(asked_ns.empty());
}

TEST_CASE_METHOD(ReconnectRig, "it does not displace a newer login that came while it was cut off") {
    const bool was_still_in = GENERATE(true, false);
    network.set_tap([&](const NetworkPacket& packet) {
        return packet.to != client.endpoint->local_address() &&
               packet.from != client.endpoint->local_address();
    });
    run(was_still_in ? 1 : 20 * tick_rate);
    const VirtualClient& newer = join(1);
    run(20 * tick_rate);
    REQUIRE((newer.connected() && lpl_client_reconnect_reason(client.handle) == LPL_REASON_TIMED_OUT));
    network.set_tap({});
    run(15 * tick_rate);
    CHECK(newer.connected());
    CHECK(client.reason() == LPL_REASON_REPLACED);
    CHECK(server->sessions().counters().dropped_for(DropReason::superseded) != 0);

    // Its player may still log in with it again.
    client.connect(mint(grant(1)));
    run(tick_rate);
    CHECK(client.connected());
    CHECK(newer.reason() == LPL_REASON_REPLACED);
}

TEST_CASE_METHOD(ReconnectRig,
                 "of two clients that both reconnect, the newer login stays, whichever is first") {
    const bool older_is_first = GENERATE(true, false);
    VirtualClient& newer = clients.emplace_back(network, clock, true);
    bool newer_has_token = false;
    newer.fresh_token = [&] { return newer_has_token ? mint(grant(1)) : Bytes{}; };
    has_token = false;
    server->sessions().kick(PlayerId{1}, LPL_CLOSE_SERVER_STOPPING);
    run(2 * tick_rate);
    newer.connect(mint(grant(1)));
    run(tick_rate);
    server->sessions().kick(PlayerId{1}, LPL_CLOSE_SERVER_STOPPING);
    (older_is_first ? has_token : newer_has_token) = true;
    run(2 * tick_rate);
    REQUIRE((older_is_first ? client : newer).connected());
    has_token = newer_has_token = true;
    run(2 * tick_rate);
    CHECK(newer.connected());
    CHECK(client.reason() == LPL_REASON_REPLACED);
}

TEST_CASE_METHOD(ReconnectRig, "it replaces its own session, which the server has yet to give up") {
    // The client's clock jumps past its timeout while nothing gets through, not even its goodbye.
    network.set_tap([](const NetworkPacket&) { return false; });
    run(5);
    client.clock_rate += 20.0 * ns_per_second / static_cast<double>(clock.now_ns());
    run(2);
    REQUIRE(lpl_client_reconnect_reason(client.handle) == LPL_REASON_TIMED_OUT);
    network.set_tap({});
    run(2 * tick_rate);
    CHECK(client.connected());
    CHECK(server->sessions().counters().replacements == 1);
}
