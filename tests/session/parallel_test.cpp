#include "jobs/worker_pool.hpp"
#include "session/session_rig.hpp"
#include "transport/open.hpp"

#include <catch2/catch.hpp>

#include <set>

using namespace lpl;
using namespace lpl::testing;

namespace {

SessionSettings always_shared() {
    SessionSettings settings;
    settings.fewest_shared_sessions = 1;
    return settings;
}

/// All that a world and its clients could tell of a run, in order.
struct Observed {
    std::vector<std::array<uint64_t, 3>> inputs;
    std::vector<std::array<uint64_t, 3>> late_inputs;
    std::vector<std::pair<uint64_t, Bytes>> messages;
    std::vector<std::pair<uint16_t, size_t>> sent;
    std::vector<uint64_t> joins;
    std::vector<std::pair<uint64_t, int>> leaves;
    SessionCounters counters;
};

/// Clients join, talk, move house, leave and fall silent on a bad network, with forgeries in between.
Observed play_with(unsigned workers) {
    WorkerPool pool(workers);
    SessionRig rig(always_shared(), 5, &pool);
    Observed seen;
    rig.sessions->set_late_input_sink([&](PlayerId player, Tick tick, const lpl_player_input& input) {
        seen.late_inputs.push_back({static_cast<uint64_t>(player), tick, input.buttons});
        return seen.late_inputs.size() % 2 == 0;
    });
    rig.network.set_conditions(
        {.delay_ns = 20 * ns_per_ms, .jitter_ns = 30 * ns_per_ms, .loss = 0.1, .duplication = 0.1});
    for (uint32_t tick = 0; tick < 240; ++tick) {
        if (tick < 40 && tick % 4 == 0) {
            rig.join(1 + tick).input = lpl_input_default();
        }
        for (VirtualClient& client : rig.clients) {
            client.input->buttons = tick;
            if (tick % 16 == 0 && client.connected()) {
                REQUIRE(client.send(Bytes(1 + tick, 7)) == LPL_OK);
            }
        }
        if (tick == 100) {
            REQUIRE(rig.clients.front().endpoint->rebind(address("203.0.113.5:9")));
            lpl_client_disconnect(rig.clients.back().handle, LPL_REASON_QUIT);
            SessionRig::Captured forged = rig.first_sent(LPL_PACKET_DATA);
            forged.bytes.at(LPL_WIRE_SEQUENCE_OFFSET + 2) = 1;
            rig.inject(forged.from, forged.bytes);
            rig.inject(forged.from, {1, 2, 3});
        }
        std::next(rig.clients.begin(), tick > 4 ? 1 : 0)->frozen = tick >= 150 && tick < 165;
        if (tick == 120) {
            rig.network.set_conditions({.delay_ns = 90 * ns_per_ms});
        }
        rig.run(1);
        for (const PlayerInput& given : rig.tick_inputs) {
            seen.inputs.push_back({static_cast<uint64_t>(given.player), tick, given.input.buttons});
        }
        const size_t first_new = seen.messages.size();
        rig.sessions->take_messages([](const Session&) {},
                                    [&](PlayerId player, const lpl_channel_message& message) {
                                        seen.messages.emplace_back(
                                            static_cast<uint64_t>(player),
                                            Bytes(message.bytes, message.bytes + message.size));
                                    });
        for (const auto& [player, bytes] : std::span(seen.messages).subspan(first_new)) {
            (void)rig.sessions->send_message(PlayerId{player}, true, bytes);
        }
    }
    for (const SessionRig::Captured& packet : rig.traffic) {
        seen.sent.emplace_back(packet.to.port, packet.bytes.size());
    }
    seen.joins = rig.joins;
    seen.leaves = rig.leaves;
    seen.counters = rig.sessions->counters();
    return seen;
}

} // namespace

TEST_CASE("workers that share the sessions give what one thread gives") {
    const Observed alone = play_with(1);
    REQUIRE(alone.joins.size() == 10);
    REQUIRE(alone.counters.migrations == 1);
    REQUIRE(alone.counters.dropped_for(DropReason::forged_packet) == 1);
    REQUIRE(alone.late_inputs.size() > 10);
    REQUIRE(alone.messages.size() > 50);

    const Observed shared = play_with(GENERATE(2U, 3U));
    CHECK((shared.inputs == alone.inputs));
    CHECK((shared.late_inputs == alone.late_inputs));
    CHECK((shared.messages == alone.messages));
    CHECK((shared.sent == alone.sent));
    CHECK((shared.joins == alone.joins));
    CHECK((shared.leaves == alone.leaves));
    CHECK((shared.counters.dropped == alone.counters.dropped));
    CHECK((shared.counters.round_trips == alone.counters.round_trips));
    CHECK(shared.counters.late_inputs == alone.counters.late_inputs);
    CHECK(shared.counters.resent_fragments == alone.counters.resent_fragments);
}

TEST_CASE("workers read no more in a tick than its limit, and the rest in the next") {
    WorkerPool pool(2);
    SessionSettings settings = always_shared();
    settings.max_datagrams_per_tick = 5000;
    SessionRig rig(settings, 1, &pool);
    rig.admit(1).frozen = true;
    rig.run(1);
    for (int count = 0; count < 6000; ++count) {
        rig.inject(address("203.0.113.5:9"), {1, 2, 3});
    }
    rig.run(1);
    CHECK(rig.dropped(DropReason::malformed) == 5000);
    rig.run(1);
    CHECK(rig.dropped(DropReason::malformed) == 6000);
}

TEST_CASE("clients play over a socket for each worker, within a limit that the sockets share") {
    const TransportKind kind = GENERATE(from_range(plain_transport_kinds));
    TransportOptions options;
    options.threads = 3;
    const auto opened = open_transport({&kind, 1}, address("127.0.0.1:0"), options);
    REQUIRE(opened);
    Transport& transport = *opened->transport;
    REQUIRE(transport.lane_count() == 3);
    WorkerPool pool(3);
    LinuxClock clock;
    SessionSettings settings = always_shared();
    settings.max_datagrams_per_tick = 50;
    const auto sessions = Sessions::create(settings, tick_rate, clock, transport, &pool).value();

    const std::string server = to_string(transport.local_address());
    const char* const servers = server.c_str();
    std::vector<std::unique_ptr<lpl_client, void (*)(lpl_client*)>> clients;
    for (uint64_t player = 1; player <= 36; ++player) {
        lpl_token_def grant = lpl_token_def_default();
        grant.player_id = player;
        grant.now_unix_seconds = clock.unix_seconds();
        grant.servers = &servers;
        grant.server_count = 1;
        const Bytes token = VirtualNetwork::mint(grant);
        lpl_client* client = nullptr;
        REQUIRE(lpl_client_create(nullptr, &client) == LPL_OK);
        clients.emplace_back(client, lpl_client_destroy);
        REQUIRE(lpl_client_connect(client, token.data(), token.size(), clock.now_ns()) == LPL_OK);
    }

    std::set<PlayerId> heard;
    std::vector<PlayerInput> inputs;
    const uint64_t start_ns = clock.now_ns();
    for (Tick tick = 1; tick < 20 * tick_rate && heard.size() < clients.size(); ++tick) {
        for (uint32_t index = 0; index < clients.size(); ++index) {
            lpl_input input = lpl_input_default();
            input.buttons = index + 1;
            if (lpl_client_update(clients[index].get(), clock.now_ns()) == LPL_STATE_CONNECTED) {
                REQUIRE(lpl_client_send_input(clients[index].get(), &input) == LPL_OK);
            }
        }
        const uint64_t read_before = transport.counters().received_datagrams;
        sessions->receive(tick, inputs);
        sessions->flush();
        REQUIRE(transport.counters().received_datagrams - read_before <= settings.max_datagrams_per_tick);
        for (const PlayerInput& given : inputs) {
            if (given.input.buttons == static_cast<uint64_t>(given.player)) {
                heard.insert(given.player);
            }
        }
        clock.sleep_until(start_ns + tick * ns_per_second / tick_rate);
    }
    CHECK(heard.size() == clients.size());
}
