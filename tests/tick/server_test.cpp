#include "proto/connection/handshake.h"
#include "proto/connection/packet.h"
#include "support/allocation_count.hpp"
#include "tick/server_rig.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::testing;

TEST_CASE("two clients each steer their own avatar, and see the other's move and turn") {
    ServerRig rig(scene("empty", 0), {}, 2);
    VirtualClient& one = rig.admit(1);
    VirtualClient& other = rig.admit(2);
    rig.command(rig.simulation->avatar_of(PlayerId{1}), edit::Teleport{{metres(2), 0, 0}});
    rig.command(rig.simulation->avatar_of(PlayerId{2}), edit::Teleport{{metres(-2), 0, 0}});
    one.input = walking(1, 0);
    one.input->yaw = 1;
    other.input = walking(0, -1);
    rig.run(tick_rate + 9);

    const lpl_entity seen_by_other = other.entities().at(one.avatar().id);
    const lpl_entity seen_by_one = one.entities().at(other.avatar().id);
    CHECK(seen_by_other.position[0] == Approx(7).margin(0.6));
    CHECK(seen_by_other.position[2] == 0);
    CHECK(seen_by_other.rotation[1] == Approx(std::sin(0.5)).margin(0.002));
    CHECK_FALSE(seen_by_other.is_own_avatar);
    CHECK(seen_by_one.position[0] == -2);
    CHECK(seen_by_one.position[2] == Approx(-5).margin(0.6));
    CHECK(one.avatar().is_own_avatar);
    CHECK(EntityId{one.avatar().id} == rig.simulation->avatar_of(PlayerId{1}));

    lpl_client_disconnect(one.handle, LPL_REASON_QUIT);
    rig.run(12);
    CHECK(other.entities().size() == 1);
    CHECK(rig.simulation->world().entity_count() == 1);
}

TEST_CASE("edits, a despawn and a jump to the world's edge all reach the client") {
    ServerRig rig(scene("empty", 0));
    const VirtualClient& client = rig.admit(1);
    const EntityId avatar{client.avatar().id};
    const WideVec3 far{metres(-15'999'990), metres(1), metres(15'999'990)};
    BodyDef box;
    box.position = far + WideVec3{metres(5), 0, 0};
    rig.command(EntityId::none, edit::Spawn{box});
    rig.command(avatar, edit::Teleport{far});
    rig.run(4);
    rig.run_to_snapshot(client);
    REQUIRE(rig.view_errors(client, 1) == 0);
    rig.run(9);
    REQUIRE(client.entities().size() == 2);

    const uint64_t id = client.entities().rbegin()->first;
    rig.command(EntityId{id}, edit::SetValue(column::health, -7));
    rig.command(EntityId{id}, edit::Resize{{1_fx, 2_fx, 0.25_fx}});
    rig.run(12);
    CHECK(client.entities().at(id).health == -7);
    CHECK(client.entities().at(id).half_size[2] == 0.25F);

    rig.command(avatar, edit::Despawn{});
    rig.run(12);
    CHECK(client.connected());
    CHECK(client.entities().empty());
}

TEST_CASE("snapshots come at the set rate, and each tick has its share of them") {
    ServerSettings settings;
    settings.replication.snapshot_rate = GENERATE(20, 25, 1000);
    const uint64_t rate = std::min(settings.replication.snapshot_rate, tick_rate);
    ServerRig rig(scene("empty", 0), settings);
    for (uint64_t player = 0; player < 12; ++player) {
        rig.join(player);
    }
    rig.run(15);
    const uint64_t before = rig.clients.back().stats().snapshots;
    for (uint32_t tick = 0; tick < tick_rate; ++tick) {
        const uint64_t built = rig.server->counters().replication.snapshots;
        rig.run(1);
        REQUIRE(rig.server->counters().replication.snapshots - built == 12 * rate / tick_rate);
    }
    CHECK(rig.clients.back().stats().snapshots - before == rate);
}

TEST_CASE("a moving entity costs under 30 bytes a second, with every overhead") {
    ServerRig rig(scene("crowd", 2500));
    rig.network.set_conditions({.delay_ns = 25 * ns_per_ms});
    VirtualClient& client = rig.join(1);
    rig.run(tick_rate / 2);
    rig.command(EntityId{client.avatar().id}, edit::Teleport{{0, 0, 0}});
    client.input = walking(1, 0);
    rig.run(tick_rate / 2);
    const lpl_stats before = client.stats();
    rig.run(2 * tick_rate);
    const lpl_stats after = client.stats();
    const size_t entities = client.entities().size();
    CHECK(entities > 150);
    CHECK(after.received_bytes - before.received_bytes < entities * 30 * 2);
}

TEST_CASE("a client that is killed and comes back has its one avatar, and a whole view") {
    ServerRig rig(scene("crowd", 400));
    VirtualClient& killed = rig.admit(1);
    const uint64_t avatar = killed.avatar().id;
    killed.frozen = true;
    const VirtualClient& restarted = rig.admit(1);
    rig.run_to_snapshot(restarted);
    CHECK(restarted.avatar().id == avatar);
    CHECK(rig.view_errors(restarted, 1) == 0);
    CHECK(rig.simulation->world().entity_count() == 401);

    // This one takes the slot that the first connection left.
    const VirtualClient& stranger = rig.admit(2);
    rig.run_to_snapshot(stranger);
    CHECK(rig.view_errors(stranger, 2) == 0);
}

TEST_CASE("a full world says so, and has room again when a player leaves") {
    SimulationSettings world = scene("crowd", 9);
    world.world.max_entities = 10;
    ServerRig rig(world);
    VirtualClient& first = rig.admit(1);
    const VirtualClient& refused = rig.admit(2);
    CHECK(refused.reason() == LPL_REASON_WORLD_FULL);
    CHECK(refused.stats().snapshots == 0);
    CHECK(rig.server->counters().refused_joins == 1);
    CHECK(rig.server->counters().session.sessions == 1);
    lpl_client_disconnect(first.handle, LPL_REASON_QUIT);
    CHECK(rig.admit(2).connected());
}

TEST_CASE("a server that shuts down tells its clients why") {
    ServerRig rig(scene("empty", 0));
    const VirtualClient& client = rig.admit(1);
    rig.server->shut_down();
    rig.advance();
    CHECK(client.reason() == LPL_REASON_SERVER_STOPPING);
}

TEST_CASE("a steady tick allocates nothing") {
    // With more workers, when each first meets its largest job and makes room for it is a matter of timing.
    ServerRig rig(scene("crowd", 400));
    for (uint64_t player = 0; player < 9; ++player) {
        rig.join(player).input = walking(0.2F, 0);
    }
    // Until each view has met its largest crowd and its longest snapshot.
    rig.run(10 * tick_rate);
    uint64_t allocations = 0;
    for (uint32_t tick = 0; tick < tick_rate; ++tick) {
        const uint64_t before = test::allocation_count();
        rig.server->tick();
        allocations += test::allocation_count() - before;
        rig.advance();
    }
    CHECK(rig.server->counters().session.sessions == 9);
    CHECK(test::allocation_count() > 0);
    CHECK(allocations == 0);
}

TEST_CASE("settings that cannot work are refused, with the value") {
    ServerRig rig(scene("empty", 0));
    const auto refusal = [&](const ServerSettings& settings) {
        return Server::create(settings, rig.clock, *rig.server_endpoint, *rig.simulation).error().message;
    };
    ServerSettings settings;
    settings.replication.view_radius_m = 5000;
    CHECK_THAT(refusal(settings), Catch::Contains("(5000) must be from 1 to 4096"));
    settings.tick_rate = 30;
    CHECK_THAT(refusal(settings), Catch::Contains("tick rate (30)"));
}

TEST_CASE("a pause stops the world and keeps the clients, and joins and leaves wait for its end") {
    ServerRig rig(scene("crowd", 100));
    VirtualClient& stayer = rig.admit(1);
    VirtualClient& leaver = rig.admit(2);
    stayer.input = walking(1, 0);
    const Tick tick = rig.simulation->tick();
    const uint64_t hash = rig.simulation->hash();
    const uint64_t snapshots = rig.server->counters().replication.snapshots;

    rig.server->set_paused(true);
    const VirtualClient& joiner = rig.admit(3);
    VirtualClient& visitor = rig.admit(4);
    rig.run(tick_rate);
    lpl_client_disconnect(leaver.handle, LPL_REASON_QUIT);
    lpl_client_disconnect(visitor.handle, LPL_REASON_QUIT);
    // Far longer than any timeout.
    rig.run(120 * tick_rate);
    CHECK(rig.simulation->tick() == tick);
    CHECK(rig.simulation->hash() == hash);
    CHECK(rig.server->counters().replication.snapshots == snapshots);
    CHECK((stayer.connected() && joiner.connected()));

    rig.server->set_paused(false);
    rig.run(1);
    CHECK(rig.simulation->tick() == tick + 1);
    CHECK(rig.simulation->players().all().size() == 2);
    rig.run(10);
    CHECK(EntityId{joiner.avatar().id} == rig.simulation->avatar_of(PlayerId{3}));
    CHECK(stayer.stats().server_tick > tick);
}

TEST_CASE("a session made from the same response as the one before it starts with a fresh view") {
    ServerRig rig(scene("empty", 0));
    Bytes response;
    Bytes accept;
    rig.network.set_tap([&](const NetworkPacket& packet) {
        const uint8_t type = packet.bytes[LPL_WIRE_TYPE_OFFSET];
        if (type == LPL_PACKET_RESPONSE || type == LPL_PACKET_ACCEPT) {
            (type == LPL_PACKET_RESPONSE ? response : accept)
                .assign(packet.bytes.begin(), packet.bytes.end());
        }
        return true;
    });
    VirtualClient& client = rig.admit(1);
    const Bytes resent = response;
    rig.admit(2);
    rig.command(rig.simulation->avatar_of(PlayerId{2}), edit::Teleport{{metres(20), 0, 0}});
    rig.run(tick_rate);
    const Address from = client.endpoint->local_address();
    lpl_client_disconnect(client.handle, LPL_REASON_QUIT);
    rig.run(2);
    rig.network.inject({from, address(server_text), resent});
    rig.run(2);
    rig.network.set_tap(nullptr);

    lpl_hello hello;
    lpl_netcode_private token;
    lpl_reply reply;
    lpl_connection_keys keys;
    REQUIRE(lpl_hello_read(resent.data(), resent.size(), &hello));
    REQUIRE(lpl_netcode_open(&hello.token, lpl_token_development_key(), &token));
    REQUIRE(lpl_reply_read(accept.data(), accept.size(), hello.client_random,
                           token.configuration.server_to_client_key, &reply));
    lpl_connection_keys_derive(&token.configuration, hello.client_random, reply.server_random, &keys);
    for (uint64_t sequence = 1; sequence <= 2; ++sequence) {
        // The second acknowledges the welcome's one fragment.
        Bytes data(LPL_WIRE_MAX_BYTES);
        data[LPL_WIRE_HEADER_BYTES + LPL_SECTION_HEADER_BYTES] = static_cast<uint8_t>(sequence - 1);
        const size_t payload_bytes =
            lpl_section_finish(&data[LPL_WIRE_HEADER_BYTES], LPL_SECTION_FRAGMENT_ACK, 10);
        data.resize(lpl_packet_seal(data.data(), payload_bytes, reply.connection_id, sequence,
                                    keys.client_to_server));
        rig.network.inject({from, address(server_text), data});
        rig.run(tick_rate / 2);
    }

    // The new session acknowledges nothing, so it is sent both avatars again and again.
    const uint64_t before = rig.server->counters().replication.entity_updates;
    rig.run(tick_rate);
    const uint64_t updates = rig.server->counters().replication.entity_updates - before;
    CHECK((updates != 0 && updates % 2 == 0));
}
