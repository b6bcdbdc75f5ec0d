#include "session/session_rig.hpp"

#include <catch2/catch.hpp>

#include <numeric>
#include <set>

using namespace lpl;
using namespace lpl::testing;
using Players = std::vector<uint64_t>;
using Captured = SessionRig::Captured;

TEST_CASE("a client with a token gets in, and the server reads the token's user data") {
    SessionRig rig;
    lpl_token_def grant = rig.grant(42);
    grant.user_data = "team=red";
    grant.user_data_bytes = 8;
    const VirtualClient& client = rig.join(SessionRig::mint(grant));
    rig.run(6);
    CHECK(client.connected());
    CHECK(client.stats().tick_rate == tick_rate);
    CHECK(rig.joins == Players{42});
    const SessionTable::Reader reader(rig.sessions->table());
    REQUIRE(reader.find(0) != nullptr);
    CHECK(std::string(reinterpret_cast<const char*>(reader.find(0)->user_data().data())) == "team=red");
}

TEST_CASE("a handshake gets through loss, duplication and reordering, and joins once") {
    SessionRig rig({}, GENERATE(range(1, 21)));
    rig.network.set_conditions(
        {.delay_ns = 100 * ns_per_ms, .jitter_ns = 150 * ns_per_ms, .loss = 0.3, .duplication = 0.3});
    const VirtualClient& client = rig.join(1);
    rig.run(5 * tick_rate);
    CHECK(client.connected());
    CHECK(rig.joins == Players{1});
    CHECK(rig.sessions->counters().replacements == 0);
}

TEST_CASE("an authentic token that is not good here is denied with its reason") {
    SessionSettings settings;
    settings.advertise = {address("203.0.113.1:7777")};
    SessionRig rig(settings);
    const char* const servers[] = {server_text, "203.0.113.1:7777"};
    const auto [age_seconds, protocol_id, server_count, told, counted] =
        GENERATE(table<uint64_t, uint64_t, uint32_t, lpl_reason, DropReason>({
            {300, 0, 2, LPL_REASON_TOKEN_EXPIRED, DropReason::expired_token},
            {0, 9, 2, LPL_REASON_WRONG_PROTOCOL, DropReason::wrong_protocol},
            {0, 0, 1, LPL_REASON_WRONG_SERVER, DropReason::wrong_server},
        }));
    lpl_token_def grant = rig.grant(1);
    grant.now_unix_seconds -= age_seconds;
    grant.protocol_id = protocol_id;
    grant.servers = servers;
    grant.server_count = server_count;
    const VirtualClient& client = rig.join(SessionRig::mint(grant));
    rig.run(6 * tick_rate);
    CHECK(client.reason() == told);
    CHECK(rig.dropped(counted) == 1);
    CHECK(rig.joins.empty());
}

TEST_CASE("a server is found by the address that it advertises, or else by the one it was reached at") {
    const bool advertised = GENERATE(true, false);
    SessionSettings settings;
    if (advertised) {
        settings.advertise = {address("203.0.113.1:1"), address(server_text)};
    }
    SessionRig rig;
    rig.sessions.reset();
    rig.server_endpoint.reset();
    rig.server_endpoint = rig.network.open(address("0.0.0.0:7777")).value();
    rig.sessions = Sessions::create(settings, tick_rate, rig.clock, *rig.server_endpoint).value();
    CHECK(rig.admit(1).connected());
}

TEST_CASE("a token made with another key gets no answer at all") {
    SessionRig rig;
    const VirtualClient& client = rig.join(SessionRig::mint(rig.grant(1), Bytes(32, 1).data()));
    rig.run(6 * tick_rate);
    CHECK(client.reason() == LPL_REASON_NO_ANSWER);
    CHECK(rig.dropped(DropReason::forged_token) == rig.traffic.size());
    CHECK(rig.server_endpoint->counters().sent_datagrams == 0);
}

TEST_CASE("an unproven address gets fewer bytes than it sent, and no state") {
    SessionRig rig;
    rig.swallow = [](const Captured& packet) { return packet.type() == LPL_PACKET_CHALLENGE; };
    rig.join(1);
    rig.run(tick_rate);
    REQUIRE(rig.traffic.size() > 10);
    for (size_t i = 0; i + 1 < rig.traffic.size(); i += 2) {
        CHECK(rig.traffic[i].type() == LPL_PACKET_REQUEST);
        CHECK(rig.traffic[i + 1].bytes.size() * 20 < rig.traffic[i].bytes.size());
    }
    CHECK(rig.sessions->counters().handshakes == 0);

    Captured cut = rig.first_sent(LPL_PACKET_REQUEST);
    cut.bytes.pop_back();
    rig.inject(cut.from, cut.bytes);
    rig.run(1);
    CHECK(rig.dropped(DropReason::malformed) == 1);
}

TEST_CASE("an eavesdropper who has the sealed token but not its key cannot answer the challenge") {
    SessionRig rig;
    VirtualClient& victim = rig.join(1);
    rig.swallow = [](const Captured&) { return true; };
    rig.run(1);
    victim.frozen = true;
    const Address eavesdropper = address("203.0.113.66:6");
    const Bytes request = rig.first_sent(LPL_PACKET_REQUEST).bytes;
    rig.inject(eavesdropper, request);
    rig.run(1);
    REQUIRE(rig.traffic.back().type() == LPL_PACKET_CHALLENGE);

    lpl_hello hello;
    REQUIRE(lpl_hello_read(request.data(), request.size(), &hello));
    hello.type = LPL_PACKET_RESPONSE;
    std::copy_n(rig.traffic.back().bytes.begin() + LPL_WIRE_HEADER_BYTES, LPL_COOKIE_BYTES, hello.cookie);
    Bytes response(LPL_WIRE_HELLO_BYTES);
    lpl_hello_write(&hello, Bytes(32, 0).data(), response.data());
    rig.inject(eavesdropper, response);
    rig.run(1);
    CHECK(rig.dropped(DropReason::forged_packet) == 1);
    CHECK(rig.sessions->counters().handshakes == 0);
}

TEST_CASE("a response proves nothing from another address, or once its cookie is old") {
    SessionRig rig;
    rig.swallow = [](const Captured& packet) { return packet.type() == LPL_PACKET_RESPONSE; };
    rig.admit(1).frozen = true;
    Captured response = rig.first_sent(LPL_PACKET_RESPONSE);
    if (GENERATE(true, false)) {
        response.from.port += 1;
    } else {
        rig.clock.advance(Gate::cookie_lifetime_ns);
    }
    rig.inject(response.from, response.bytes);
    rig.run(1);
    CHECK(rig.traffic.back().type() == LPL_PACKET_CHALLENGE);
    CHECK(rig.sessions->counters().handshakes == 0);
}

TEST_CASE("replaying all that a client ever sent neither displaces its session nor makes one") {
    SessionRig rig;
    VirtualClient& client = rig.admit(1);
    const std::vector<Captured> recording = rig.traffic;
    const auto replay = [&] {
        for (const Captured& packet : recording) {
            if (packet.to == address(server_text)) {
                rig.inject(packet.from, packet.bytes);
                rig.run(1);
            }
        }
    };
    replay();
    CHECK(client.connected());
    CHECK(rig.dropped(DropReason::replayed) >= 2);
    CHECK(rig.sessions->counters().handshakes == 0);

    lpl_client_disconnect(client.handle, LPL_REASON_QUIT);
    rig.run(1);
    replay();
    CHECK(rig.sessions->counters().sessions == 0);
    rig.run(6 * tick_rate);
    CHECK(rig.sessions->counters().handshakes == 0);
    CHECK(rig.joins == Players{1});
    CHECK(rig.sessions->counters().replacements == 0);
}

TEST_CASE("a token that is used again, even on a restarted server, leads to other keys") {
    SessionRig rig;
    const Bytes token = SessionRig::mint(rig.grant(1));
    std::set<Bytes> first_ciphertexts;
    for (int round = 0; round < 4; ++round) {
        if (round == 2) {
            rig.sessions = Sessions::create({}, tick_rate, rig.clock, *rig.server_endpoint).value();
        }
        rig.traffic.clear();
        VirtualClient& client = rig.join(token);
        rig.run(6);
        REQUIRE(client.connected());
        client.frozen = true;
        // Each client's first payload is the same empty ack under sequence 1.
        const Bytes packet = rig.first_sent(LPL_PACKET_DATA).bytes;
        first_ciphertexts.emplace(packet.begin() + LPL_WIRE_HEADER_BYTES, packet.end() - LPL_WIRE_TAG_BYTES);
    }
    CHECK(first_ciphertexts.size() == 4);
}

TEST_CASE("a player's older connection goes only when the newer one speaks, and the world sees neither") {
    SessionSettings settings;
    settings.max_sessions = 1;
    SessionRig rig(settings);
    const VirtualClient& older = rig.admit(1);
    const VirtualClient& newer = rig.join(1);
    rig.swallow = [&](const Captured& packet) {
        return packet.from == newer.endpoint->local_address() && packet.type() == LPL_PACKET_DATA;
    };
    rig.run(tick_rate);
    CHECK(rig.sessions->counters().handshakes == 1);
    CHECK(older.connected());

    rig.swallow = nullptr;
    rig.run(10);
    CHECK(newer.connected());
    CHECK(older.reason() == LPL_REASON_REPLACED);
    CHECK(rig.joins == Players{1});
    CHECK(rig.leaves.empty());
    CHECK(rig.sessions->counters().sessions == 1);
}

TEST_CASE("a full server says so, to a latecomer and to the loser of a race for the last place") {
    SessionSettings settings;
    settings.max_sessions = 1;
    SessionRig rig(settings);
    VirtualClient& winner = rig.join(1);
    const VirtualClient& loser = rig.admit(2);
    CHECK(winner.connected());
    CHECK(loser.reason() == LPL_REASON_SERVER_FULL);
    CHECK(rig.admit(3).reason() == LPL_REASON_SERVER_FULL);
    CHECK(rig.dropped(DropReason::server_full) == 2);

    lpl_client_disconnect(winner.handle, LPL_REASON_QUIT);
    CHECK(rig.admit(3).connected());
}

TEST_CASE("a thousand players behind one address get in at once, through a short handshake table") {
    SessionSettings settings;
    settings.max_handshakes = 200;
    SessionRig rig(settings);
    for (uint64_t player = 0; player < 1000; ++player) {
        rig.join(player);
    }
    rig.run(tick_rate);
    CHECK(rig.dropped(DropReason::handshakes_full) > 0);
    CHECK(std::ranges::all_of(rig.clients, &VirtualClient::connected));
    CHECK(rig.joins.size() == 1000);
}

TEST_CASE("a flood of garbage and of one copied request locks nobody out") {
    SessionSettings settings;
    settings.unproven_handshakes_per_second = 100;
    SessionRig rig(settings);
    const VirtualClient& playing = rig.admit(1);
    const Bytes request = rig.first_sent(LPL_PACKET_REQUEST).bytes;
    Bytes forged = request;
    forged[500] ^= 1;
    Random random(1);
    const VirtualClient* newcomer = nullptr;
    for (int tick = 0; tick < 20; ++tick) {
        for (uint16_t port = 1; port <= 100; ++port) {
            Address source = address("203.0.113.66:0");
            source.port = port;
            Bytes garbage(random.below(max_datagram_bytes + 1));
            std::ranges::generate(garbage, [&] { return static_cast<uint8_t>(random.below(8)); });
            rig.inject(source, request);
            rig.inject(source, forged);
            rig.inject(source, garbage);
        }
        newcomer = tick == 10 ? &rig.join(2) : newcomer;
        rig.run(1);
    }
    CHECK(playing.connected());
    CHECK(newcomer->connected());
    const auto dropped = rig.sessions->counters().dropped;
    const auto challenged = static_cast<uint64_t>(
        std::ranges::count_if(rig.traffic, [](const Captured& packet) { return packet.to.ip[3] == 66; }));
    CHECK(challenged <= 2 * HandshakeBudget::per_attempt_per_second);
    CHECK(std::accumulate(dropped.begin(), dropped.end(), challenged) == 20 * 100 * 3);
}

TEST_CASE("copies of a player's hello, good or expired, do not keep that player out") {
    SessionRig rig;
    rig.admit(1).frozen = true;
    const Bytes hello =
        rig.first_sent(GENERATE(as<uint8_t>{}, LPL_PACKET_REQUEST, LPL_PACKET_RESPONSE)).bytes;
    rig.clock.advance(GENERATE(0U, 1000U) * ns_per_second);
    const VirtualClient* again = nullptr;
    for (int tick = 0; tick < 20; ++tick) {
        for (int copy = 0; copy < 50; ++copy) {
            rig.inject(address("203.0.113.66:6"), hello);
        }
        again = tick == 10 ? &rig.join(1) : again;
        rig.run(1);
    }
    CHECK(again->connected());
}

TEST_CASE("expired tokens spend nothing of the budgets for handshakes, and their denials are limited") {
    SessionSettings settings;
    settings.unproven_handshakes_per_second = 10;
    SessionRig rig(settings);
    constexpr uint64_t expired = Gate::denials_per_second + 200;
    for (uint64_t player = 1; player <= expired; ++player) {
        lpl_token_def grant = rig.grant(player);
        grant.now_unix_seconds -= 1000;
        rig.join(SessionRig::mint(grant));
    }
    CHECK(rig.admit(expired + 1).connected());
    CHECK(rig.dropped(DropReason::unproven_rate_limit) == 0);
    CHECK(rig.dropped(DropReason::expired_token) >= expired);
    const auto denials =
        static_cast<uint64_t>(std::ranges::count(rig.traffic, LPL_PACKET_DENY, &Captured::type));
    CHECK(denials >= Gate::denials_per_second);
    CHECK(denials < expired);
}

TEST_CASE("a player who makes up client randoms spends no other player's attempts") {
    HandshakeBudget budget(10'000, 1);
    ClientRandom client_random{};
    uint32_t taken = 0;
    for (uint64_t attempt = 0; attempt < 1'000'000; ++attempt) {
        lpl_store_u64(client_random.data(), attempt);
        taken += budget.take(PlayerId{1}, client_random, 0) ? 1U : 0U;
    }
    CHECK(taken == HandshakeBudget::per_player_per_second);
    CHECK(budget.take(PlayerId{2}, client_random, 0));
}

TEST_CASE("a client that holds a cookie gets in while the unproven budget is spent") {
    SessionSettings settings;
    settings.unproven_handshakes_per_second = 1;
    SessionRig rig(settings);
    const VirtualClient& first = rig.join(1);
    const VirtualClient& second = rig.admit(2);
    CHECK(first.connected());
    CHECK_FALSE(second.connected());
    CHECK(rig.dropped(DropReason::unproven_rate_limit) > 0);
    rig.run(2 * tick_rate);
    CHECK(second.connected());
}

TEST_CASE("limits that would admit nobody are refused at the start") {
    VirtualNetwork network;
    for (const auto limit :
         {&SessionSettings::max_sessions, &SessionSettings::max_handshakes,
          &SessionSettings::proven_handshakes_per_second, &SessionSettings::max_datagrams_per_tick}) {
        SessionSettings settings;
        settings.*limit = 0;
        CHECK_FALSE(Sessions::create(settings, tick_rate, network.clock, *network.server_endpoint));
    }
}
