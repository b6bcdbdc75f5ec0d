#include "proto/connection/channel.h"
#include "session/impostor.hpp"
#include "session/sessions.hpp"
#include "sim/frame_codec.hpp"
#include "tick/server_rig.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::testing;

namespace {

struct Rig : ServerRig {
    explicit Rig(const SimulationSettings& world = scene("empty", 0), uint64_t seed = 1)
        : ServerRig(world, {}, 1, seed) {
        game = [this] {
            const Frame& frame = simulation->frame();
            connections += frame.connections.size();
            for (const PlayerMessage& message : frame.messages) {
                const std::span<const uint8_t> bytes = frame.bytes_of(message);
                (message.reliable ? reliable : unreliable)[static_cast<uint64_t>(message.player)]
                    .emplace_back(bytes.begin(), bytes.end());
            }
        };
    }

    SendResult send(const Bytes& message, bool is_reliable = true) {
        return server->sessions().send_message(PlayerId{1}, is_reliable, message);
    }

    size_t connections = 0;
    std::map<uint64_t, std::vector<Bytes>> reliable;
    std::map<uint64_t, std::vector<Bytes>> unreliable;
};

Bytes noise(size_t size, Random& random) {
    Bytes bytes(size);
    std::ranges::generate(bytes, [&] { return static_cast<uint8_t>(random.next()); });
    return bytes;
}

std::vector<Bytes> received(VirtualClient& client, lpl_delivery delivery = LPL_RELIABLE) {
    (void)client.take_events();
    std::vector<Bytes> all;
    for (const auto& [kind, bytes] : client.messages) {
        if (kind == delivery) {
            all.push_back(bytes);
        }
    }
    return all;
}

} // namespace

TEST_CASE("reliable messages of every size arrive whole, once and in order, both ways on a bad network") {
    const uint64_t seed = GENERATE(1U, 2U, 3U);
    Rig rig(scene("crowd", 400), seed);
    VirtualClient& client = rig.admit(1);
    client.input = walking(1, 0);
    client.frame_ticks = seed == 3 ? 12 : 1;
    rig.network.set_conditions({.delay_ns = 75 * ns_per_ms,
                                .jitter_ns = 60 * ns_per_ms,
                                .loss = 0.08,
                                .duplication = 0.1,
                                .reordering = 0.1});
    Random random(seed);
    std::vector<Bytes> sent;
    for (const size_t size : {0, 1, 1019, 1020, 1021, 1024, 5000, 256 * 1024, 0, 3, 70'000, 2}) {
        sent.push_back(noise(size, random));
        REQUIRE(client.send(sent.back()) == LPL_OK);
        REQUIRE(rig.send(sent.back()) == SendResult::queued);
        rig.run(random.below(3));
    }
    const uint64_t snapshots = client.stats().snapshots;
    for (int second = 0; second < 40; ++second) {
        rig.run(tick_rate);
        (void)client.take_events();
    }
    CHECK((rig.reliable[1] == sent));
    CHECK((received(client) == sent));
    CHECK(client.stats().snapshots - snapshots > 40 * 12);
    CHECK(client.stats().queued_message_bytes == 0);
    CHECK(rig.server->counters().session.dropped_for(DropReason::session_rate_limit) == 0);
}

TEST_CASE("a message one byte over its limit is an error, and the channel lives") {
    Rig rig;
    VirtualClient& client = rig.admit(1);
    CHECK(client.send(Bytes(LPL_MAX_RELIABLE_BYTES + 1)) == LPL_ERROR_TOO_LARGE);
    CHECK(client.send(Bytes(LPL_MAX_UNRELIABLE_BYTES + 1), LPL_UNRELIABLE) == LPL_ERROR_TOO_LARGE);
    CHECK(lpl_client_send_message(client.handle, LPL_RELIABLE, "", (size_t{1} << 32) + 1) ==
          LPL_ERROR_TOO_LARGE);
    CHECK(rig.send(Bytes(LPL_MAX_RELIABLE_BYTES + 1)) == SendResult::too_large);
    CHECK(rig.send(Bytes(LPL_MAX_UNRELIABLE_BYTES + 1), false) == SendResult::too_large);
    CHECK(rig.server->sessions().send_message(PlayerId{2}, true, {}) == SendResult::not_connected);

    const std::vector<Bytes> largest{Bytes(LPL_MAX_RELIABLE_BYTES, 1)};
    const std::vector<Bytes> largest_unreliable{Bytes(LPL_MAX_UNRELIABLE_BYTES, 2)};
    REQUIRE(client.send(largest[0]) == LPL_OK);
    REQUIRE(client.send(largest_unreliable[0], LPL_UNRELIABLE) == LPL_OK);
    REQUIRE(rig.send(largest[0]) == SendResult::queued);
    REQUIRE(rig.send(largest_unreliable[0], false) == SendResult::queued);
    rig.run(3 * tick_rate);
    CHECK(rig.reliable[1].empty());
    rig.run(2 * tick_rate);
    CHECK((rig.reliable[1] == largest));
    CHECK((received(client) == largest));
    CHECK(rig.unreliable[1] == largest_unreliable);
    CHECK(received(client, LPL_UNRELIABLE) == largest_unreliable);
    CHECK(rig.server->session_memory_bytes() < 64 * 1024);
}

TEST_CASE("unreliable messages arrive at most once, and those that are lost hold up nothing") {
    Rig rig;
    VirtualClient& client = rig.admit(1);
    rig.network.set_conditions({.jitter_ns = 50 * ns_per_ms, .loss = 0.25, .duplication = 0.5});
    for (uint8_t number = 0; number < 200; ++number) {
        REQUIRE(client.send({number}, LPL_UNRELIABLE) == LPL_OK);
        REQUIRE(rig.send({number}, false) == SendResult::queued);
        rig.run(1);
    }
    rig.run(10);
    for (std::vector<Bytes> arrived : {rig.unreliable[1], received(client, LPL_UNRELIABLE)}) {
        std::ranges::sort(arrived);
        CHECK(std::ranges::adjacent_find(arrived) == arrived.end());
        CHECK(arrived.size() == Approx(150).margin(25));
    }
}

TEST_CASE("a steady flow of small messages goes with the snapshots, and none waits for longer than one") {
    const bool is_reliable = GENERATE(false, true);
    const uint32_t gather_ms = GENERATE(0U, 50U);
    const bool paused = GENERATE(false, true);
    Rig rig;
    rig.settings.session.gather_messages_ms = gather_ms;
    rig.server->sessions().reconfigure(rig.settings.session);
    VirtualClient& client = rig.admit(1);
    rig.server->set_paused(paused);
    size_t datagrams = 0;
    rig.network.set_tap([&](const NetworkPacket& packet) {
        datagrams += packet.from == rig.server_endpoint->local_address() ? 1 : 0;
        return true;
    });
    for (uint8_t sent = 1; sent <= 2 * tick_rate; ++sent) {
        REQUIRE(rig.send({sent}, is_reliable) == SendResult::queued);
        rig.run(1);
        const size_t waiting = sent - received(client, is_reliable ? LPL_RELIABLE : LPL_UNRELIABLE).size();
        REQUIRE(waiting <= (gather_ms == 0 || sent == 1 ? 0 : 3));
    }
    rig.network.set_tap({});
    CHECK((gather_ms == 0 ? datagrams >= 2 * tick_rate : datagrams <= 2 * 20 + 1));
}

TEST_CASE("messages that fill a datagram do not wait for a snapshot") {
    Rig rig;
    VirtualClient& client = rig.admit(1);
    for (size_t sent = 1; sent <= 6; ++sent) {
        REQUIRE(rig.send(Bytes(LPL_MAX_UNRELIABLE_BYTES), false) == SendResult::queued);
        rig.run(1);
        CHECK(received(client, LPL_UNRELIABLE).size() == sent);
    }
}

TEST_CASE("messages that wait for a snapshot are sent before the connection ends") {
    const bool kicked = GENERATE(false, true);
    Rig rig;
    VirtualClient& client = rig.admit(1);
    rig.run_to_snapshot(client);
    for (const uint8_t number : {1, 2}) {
        REQUIRE(rig.send({number}) == SendResult::queued);
        rig.run(1);
    }
    REQUIRE(received(client).size() == 1);
    if (kicked) {
        rig.server->sessions().kick(PlayerId{1}, LPL_CLOSE_KICKED);
    } else {
        rig.server->shut_down();
    }
    rig.run(1);
    CHECK_FALSE(client.connected());
    CHECK(received(client) == std::vector<Bytes>{{1}, {2}});
}

TEST_CASE("a reader that stops holds the sender back, in bounded memory, and loses nothing") {
    Rig rig;
    rig.settings.session.upload_bytes_per_second = 64 * 1024;
    rig.server->sessions().reconfigure(rig.settings.session);
    VirtualClient& client = rig.admit(1);
    rig.server->set_paused(true);
    Random random(1);
    std::vector<Bytes> down;
    std::vector<Bytes> up;
    for (int tick = 0; tick < 40 * 60; ++tick) {
        const Bytes message = noise(1000, random);
        if (rig.send(message) == SendResult::queued) {
            down.push_back(message);
        }
        if (client.send(message) == LPL_OK) {
            up.push_back(message);
        }
        rig.run(1);
    }
    CHECK(rig.send(Bytes(1000)) == SendResult::full);
    CHECK(client.send(Bytes(1000)) == LPL_ERROR_FULL);
    CHECK(rig.server->session_memory_bytes() < 2'200'000);
    REQUIRE(client.connected());

    // The acknowledgements that say there is room again are lost.
    rig.server->set_paused(false);
    rig.network.set_conditions({.loss = 1});
    rig.run(tick_rate);
    (void)client.take_events();
    rig.run(tick_rate);
    rig.network.set_conditions({});
    for (int second = 0; second < 30; ++second) {
        rig.run(tick_rate);
        (void)client.take_events();
    }
    CHECK((received(client) == down));
    CHECK((rig.reliable[1] == up));
}

TEST_CASE("fragment numbers wrap") {
    Rig rig;
    VirtualClient& client = rig.admit(1);
    client.input = lpl_input_default();
    constexpr uint32_t count = 70'000;
    for (uint32_t number = 0; number < count; ++number) {
        const Bytes message{static_cast<uint8_t>(number), static_cast<uint8_t>(number >> 8)};
        LPL_CHECK(client.send(message) == LPL_OK && rig.send(message) == SendResult::queued);
        rig.run(1);
        (void)client.take_events();
        rig.network.set_conditions({.loss = number > 65'400 && number < 65'700 ? 0.2 : 0});
    }
    rig.run(tick_rate);
    CHECK(rig.reliable[1].size() == count);
    CHECK((received(client) == rig.reliable[1]));
    CHECK(client.stats().corrections < 5);
}

TEST_CASE("the last messages can be read after the connection has ended, and then every entity has gone") {
    Rig rig;
    VirtualClient& client = rig.admit(1);
    REQUIRE(client.take_events().size() == 1);
    REQUIRE(rig.send({42}) == SendResult::queued);
    rig.server->tick();
    rig.server->shut_down();
    rig.advance();
    REQUIRE(client.reason() == LPL_REASON_SERVER_STOPPING);
    CHECK(client.take_events().at(0).type == LPL_EVENT_DESPAWN);
    CHECK(received(client) == std::vector<Bytes>{{42}});
}

TEST_CASE("the game gets every message that the server confirmed before the client left") {
    Rig rig;
    VirtualClient& client = rig.admit(1);
    std::vector<Bytes> sent;
    for (uint8_t number = 0; number < 200; ++number) {
        REQUIRE(client.send(sent.emplace_back(number % 3, number)) == LPL_OK);
    }
    while (client.stats().queued_message_bytes != 0) {
        rig.run(1);
    }
    REQUIRE(rig.reliable[1].size() < sent.size());
    lpl_client_disconnect(client.handle, LPL_REASON_QUIT);
    rig.run(2);
    CHECK(rig.reliable[1] == sent);
}

TEST_CASE("the game learns of a connection that replaces another") {
    Rig rig;
    rig.admit(1).frozen = true;
    rig.admit(1);
    CHECK(rig.connections == 2);
    CHECK(rig.server->counters().session.joins == 1);
}

TEST_CASE("a client that floods, or lies about a size, harms nobody else") {
    Rig rig(scene("crowd", 100));
    VirtualClient& honest = rig.admit(1);
    honest.input = walking(1, 0);
    Impostor flooder(rig, 2);
    const size_t memory = rig.server->session_memory_bytes();
    uint16_t number = 1;
    for (uint32_t tick = 0; tick < 3 * tick_rate; ++tick) {
        for (int copy = 0; copy < 200; ++copy) {
            // Never the first fragment, so none can be passed on.
            Bytes payload(LPL_WIRE_MAX_PAYLOAD_BYTES);
            payload[LPL_SECTION_HEADER_BYTES] = static_cast<uint8_t>(1 + number++ % 200);
            size_t bytes =
                lpl_section_finish(payload.data(), LPL_SECTION_FRAGMENT, 2 + LPL_CHANNEL_FRAGMENT_BYTES);
            for (int message = 0; message < 70; ++message) {
                bytes += lpl_section_finish(&payload[bytes], LPL_SECTION_MESSAGE, 0);
            }
            payload.resize(bytes);
            flooder.send(payload);
        }
        REQUIRE(honest.send({1}) == LPL_OK);
        rig.run(1);
    }
    rig.run(5);
    const SessionCounters counters = rig.server->counters().session;
    CHECK(counters.dropped_for(DropReason::session_rate_limit) > 30'000);
    CHECK(counters.dropped_messages > 0);
    CHECK(rig.unreliable[2].size() <= 16 * (3 * tick_rate + 5));
    CHECK(rig.server->session_memory_bytes() < memory + 100'000);
    CHECK(rig.reliable[1].size() == 3 * tick_rate);
    CHECK(counters.late_inputs == 0);

    Impostor liar(rig, 3);
    liar.send({6 << 5 | LPL_SECTION_FRAGMENT, 0, 0, 0, 0x01, 0x00, 0x04, 0});
    rig.run(3);
    CHECK(rig.avatar_of(3) == EntityId::none);
    CHECK(honest.connected());
}

TEST_CASE("past its budget a player's reliable messages wait, and none is lost or holds up another's") {
    Rig rig;
    rig.settings.session.upload_bytes_per_second = 4096;
    rig.server->sessions().reconfigure(rig.settings.session);
    VirtualClient& talker = rig.admit(1);
    VirtualClient& other = rig.admit(2);
    rig.network.set_conditions({.delay_ns = 20 * ns_per_ms, .loss = GENERATE(0.0, 0.1)});
    Random random(1);
    std::vector<Bytes> sent;
    for (int count = 0; count < 40; ++count) {
        REQUIRE(talker.send(sent.emplace_back(noise(4096, random))) == LPL_OK);
    }
    for (size_t second = 1; second <= 10; ++second) {
        REQUIRE(other.send({1}) == LPL_OK);
        REQUIRE(talker.send({1}, LPL_UNRELIABLE) == LPL_OK);
        rig.run(tick_rate);
        CHECK(rig.reliable[1].size() <= 20 + second);
        CHECK(rig.reliable[2].size() == second);
    }
    CHECK(rig.reliable[1].size() >= 28);
    CHECK(rig.unreliable[1].size() >= 7);
    CHECK(rig.server->counters().session.over_budget != 0);

    // It may leave as soon as all is confirmed.
    for (uint32_t tick = 0; tick < 15 * tick_rate && talker.stats().queued_message_bytes != 0; ++tick) {
        rig.run(1);
    }
    lpl_client_disconnect(talker.handle, LPL_REASON_QUIT);
    rig.run(5);
    CHECK((rig.reliable[1] == sent));
}

TEST_CASE("no way of sending gets a player more of the journal than the budget") {
    const size_t size = GENERATE(0U, 1000U);
    const bool reconnects = GENERATE(false, true);
    constexpr size_t rate = 2048;
    constexpr size_t seconds = 12;
    Rig rig;
    rig.settings.session.upload_bytes_per_second = rate;
    rig.server->sessions().reconfigure(rig.settings.session);
    Bytes journal;
    rig.game = [&] {
        ByteWriter out(journal);
        write_frame(out, rig.simulation->frame());
    };
    VirtualClient* client = &rig.admit(1);
    journal.clear();
    rig.run(1);
    const size_t empty_frame_bytes = journal.size();
    for (size_t tick = 0; tick < seconds * tick_rate; ++tick) {
        if (reconnects && tick % 30 == 29) {
            lpl_client_disconnect(client->handle, LPL_REASON_QUIT);
            client = &rig.join(1);
        }
        for (int copy = 0; copy < 20; ++copy) {
            (void)client->send(Bytes(size), copy % 2 == 0 ? LPL_RELIABLE : LPL_UNRELIABLE);
        }
        rig.run(1);
    }
    const size_t spent = journal.size() - seconds * tick_rate * empty_frame_bytes;
    CHECK(spent <= (20 + seconds) * rate + (2 + seconds) * rate + 4096);
    CHECK(spent >= 20 * rate);
    CHECK(rig.server->counters().session.dropped_messages != 0);
}

TEST_CASE("a player who connects over and over gets in once a second, and keeps nobody else out") {
    Rig rig;
    for (int attempt = 0; attempt < 75; ++attempt) {
        VirtualClient& client = rig.join(1);
        rig.run(8);
        lpl_client_disconnect(client.handle, LPL_REASON_QUIT);
    }
    CHECK(rig.connections == Approx(30 + 10).margin(1));
    CHECK(rig.admit(2).connected());
    const VirtualClient& patient = rig.join(1);
    rig.run(2 * tick_rate);
    CHECK(patient.connected());
}

TEST_CASE("the confirmed messages of many clients that leave at once all reach the game") {
    Rig rig;
    const Bytes message(LPL_MAX_RELIABLE_BYTES - 1024, 1);
    for (uint64_t player = 1; player <= 18; ++player) {
        REQUIRE(rig.admit(player).send(message) == LPL_OK);
        rig.clients.back().frozen = true;
    }
    rig.server->set_paused(true);
    for (VirtualClient& client : rig.clients) {
        client.frozen = false;
    }
    rig.run(5 * tick_rate);
    for (VirtualClient& client : rig.clients) {
        REQUIRE(client.stats().queued_message_bytes == 0);
        lpl_client_disconnect(client.handle, LPL_REASON_QUIT);
    }
    rig.run(2);
    rig.server->set_paused(false);
    rig.run(1);
    CHECK(rig.reliable.size() == 18);
}

TEST_CASE("hundreds of clients join and vanish at once, and the others and the memory do not notice") {
    Rig rig(scene("crowd", 2500));
    VirtualClient& stayer = rig.admit(1);
    stayer.input = walking(0.1F, 0);
    std::vector<size_t> memory;
    for (uint64_t wave = 1; wave <= 3; ++wave) {
        const uint64_t snapshots = stayer.stats().snapshots;
        for (uint64_t player = 0; player < 300; ++player) {
            lpl_token_def grant = rig.grant(1000 * wave + player);
            grant.timeout_seconds = 1;
            rig.join(VirtualNetwork::mint(grant));
        }
        rig.run(21);
        CHECK(rig.server->counters().session.sessions == 301);
        memory.push_back(rig.server->session_memory_bytes());
        rig.network.set_tap([&](const NetworkPacket&) { return false; });
        rig.clients.erase(std::next(rig.clients.begin()), rig.clients.end());
        rig.network.set_tap(nullptr);
        rig.run(69);
        CHECK(rig.simulation->world().entity_count() == 2501);
        // Its turn may move by a tick as the others come and go.
        CHECK(stayer.stats().snapshots - snapshots == Approx(30).margin(1));
    }
    // A view keeps the room that it took while its last client acknowledged nothing.
    CHECK(memory[2] < memory[1] * 11 / 10);
    CHECK(memory.back() / 301 < 64 * 1024);
    CHECK(rig.server->counters().session.timeouts == 900);
    rig.run_to_snapshot(stayer);
    CHECK(rig.view_errors(stayer, 1) == 0);
}
