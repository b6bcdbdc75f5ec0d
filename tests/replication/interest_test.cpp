#include "tick/server_rig.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;
using namespace lpl::testing;

namespace {

std::vector<EntityId> seen_by(const VirtualClient& client) {
    std::vector<EntityId> ids;
    for (const auto& [id, entity] : client.newest_entities()) {
        ids.push_back(EntityId{id});
    }
    return ids;
}

VirtualClient& admit_spectator(ServerRig& rig, uint64_t player) {
    lpl_token_def grant = rig.grant(player);
    grant.spectator = true;
    VirtualClient& client = rig.join(VirtualNetwork::mint(grant));
    rig.run(12);
    return client;
}

} // namespace

TEST_CASE("each snapshot leaves a client with what is in range, for any chunk size and radius") {
    SimulationSettings world = scene("crowd", 900);
    world.world.chunk_metres = GENERATE(16, 128, 1024);
    ServerSettings settings;
    settings.replication.view_radius_m = GENERATE(7, 32, 4096);
    settings.replication.max_visible = 1000;
    settings.session.bandwidth_bytes_per_second = 1 << 20;
    ServerRig rig(world, settings, 3);
    for (uint64_t player = 0; player < 7; ++player) {
        rig.join(player).input = walking(-1, 0.3F * static_cast<float>(player) - 1);
    }
    rig.run(12);
    for (int round = 0; round < 5; ++round) {
        uint64_t player = 0;
        for (const VirtualClient& client : rig.clients) {
            rig.run(1);
            rig.run_to_snapshot(client);
            REQUIRE(rig.view_errors(client, player++) == 0);
            REQUIRE(client.entities().size() > 1);
        }
    }
}

TEST_CASE("an entity comes into view at the radius, and leaves only past the margin") {
    Scene bodies;
    const EntityId thing = bodies.add(box(point(40, 0.9, 0), vec(1, 1, 1), trait::weightless));
    ServerRig rig(bodies);
    VirtualClient& client = rig.admit(1);
    rig.place(1, 0, 0);
    (void)client.take_events();
    std::vector<std::pair<double, lpl_event_type>> events;
    for (const double distance : {33.0, 32.1, 31.9, 32.1, 31.9, 33.5, 33.7, 33.5, 32.1, 31.9}) {
        rig.command(thing, edit::Teleport{point(distance + 0.5, 0.9, 0)});
        rig.run(24);
        for (const lpl_event& event : client.take_events()) {
            events.emplace_back(distance, event.type);
        }
    }
    CHECK(events ==
          decltype(events){{31.9, LPL_EVENT_SPAWN}, {33.7, LPL_EVENT_DESPAWN}, {31.9, LPL_EVENT_SPAWN}});
}

TEST_CASE("where more are in range than the limit, the nearest win, also just after a teleport") {
    ServerSettings settings;
    settings.replication.view_radius_m = 500;
    settings.replication.max_visible = GENERATE(8, 40);
    ServerRig rig(scene("crowd", 900), settings);
    VirtualClient& client = rig.admit(1);
    client.input = walking(1, 0);
    for (int round = 0; round < 20; ++round) {
        if (round % 5 == 0) {
            rig.place(1, round == 10 ? 300 : 10, round);
            rig.run(15);
        }
        rig.run(1);
        rig.run_to_snapshot(client);
        const auto seen = client.newest_entities();
        double furthest_seen = 0;
        double nearest_unseen = INFINITY;
        rig.simulation->world().for_each_chunk([&](const Chunk& chunk) {
            for (uint32_t row = 0; row < chunk.size(); ++row) {
                const double distance =
                    ServerRig::distance_to({&chunk, row}, rig[rig.avatar_of(1)].position());
                const bool is_seen = seen.contains(static_cast<uint64_t>(chunk[column::id][row]));
                furthest_seen = is_seen ? std::max(furthest_seen, distance) : furthest_seen;
                nearest_unseen = is_seen ? nearest_unseen : std::min(nearest_unseen, distance);
            }
        });
        REQUIRE(seen.size() == settings.replication.max_visible);
        REQUIRE(furthest_seen <= nearest_unseen * 1.05 + metres(3));
    }
    CHECK(rig.server->counters().replication.crowded_snapshots > 20);
}

TEST_CASE("a large body is seen, once, when its nearest point is in range") {
    Scene bodies;
    const EntityId floor = bodies.add(box(point(3000, -0.5, 3000), vec(8000, 1, 8000), trait::fixed));
    const EntityId wall = bodies.add(box(point(900, 2, 32), vec(2000, 4, 1), trait::fixed));
    const EntityId house = bodies.add(box(point(-20, 2, 0), vec(10, 4, 10), trait::fixed));
    const EntityId barge = bodies.add(box(point(70, 1, -15), vec(100, 2, 4), trait::sleepless));
    bodies.add(box(point(900, 2, 35), vec(2000, 4, 1), trait::fixed));
    // Its corner is in the square around the avatar, and not in the circle.
    bodies.add(box(point(-40, 2, -40), vec(20, 4, 20), trait::fixed));
    ServerRig rig(bodies);
    const VirtualClient& client = rig.admit(1);
    rig.place(1, 0, 0);
    CHECK(seen_by(client) == std::vector{floor, wall, house, barge, rig.avatar_of(1)});
}

TEST_CASE("in a crowd, the floor underfoot and what is always visible keep their places in the view") {
    Scene bodies;
    const EntityId floor = bodies.add(box(point(400, -0.5, 0), vec(1000, 1, 1000), trait::fixed));
    const EntityId beacon = bodies.add(box(point(9000, 0.5, 0), vec(1, 1, 1), trait::always_visible));
    const EntityId nearest = bodies.add(box(point(2, 0.5, 0)));
    for (int index = 0; index < 20; ++index) {
        bodies.add(box(point(index - 10, 0.5, 5)));
    }
    ServerSettings settings;
    settings.replication.max_visible = 2;
    ServerRig rig(bodies, scene("empty", 0), settings);
    const VirtualClient& client = rig.admit(1);
    rig.place(1, 0, 0);
    rig.run(9);
    CHECK(seen_by(client) == std::vector{floor, beacon, nearest, rig.avatar_of(1)});
}

TEST_CASE("an always-visible entity is seen from its spawn to its despawn, wherever it goes") {
    SimulationSettings world = scene("empty", 0);
    world.tiers.enabled = true;
    ServerRig rig(world);
    const VirtualClient& client = rig.admit(1);
    rig.command({}, edit::Spawn{box(point(5e6, 0.5, 0), vec(1, 1, 1), trait::always_visible)});
    rig.run(6);
    REQUIRE(seen_by(client).size() == 2);
    const EntityId flag = seen_by(client).back();
    // The first is exactly 2^32 grid steps.
    for (const double x : {5e6 - 8'388'608, 3.0, 15e6}) {
        rig.command(flag, edit::Teleport{point(x, 0.5, 0)});
        rig.run(4);
        rig.run_to_snapshot(client);
        CHECK(rig.view_errors(client, 1) == 0);
    }
    rig.command(flag, edit::Despawn{});
    rig.command({}, edit::Spawn{box(point(5e6, 0.5, 0))});
    rig.run(6);
    CHECK(seen_by(client).size() == 1);
}

TEST_CASE("a spectator has no avatar, and sees from its camera; a player's camera does nothing") {
    ServerRig rig(scene("crowd", 2500));
    const uint64_t bodies = rig.simulation->world().entity_count();
    VirtualClient& spectator = admit_spectator(rig, 1);
    spectator.input = walking(1, 0);
    const VirtualClient& player = rig.admit(2);
    CHECK(lpl_client_is_spectator(spectator.handle));
    CHECK_FALSE(lpl_client_is_spectator(player.handle));
    CHECK(rig.simulation->world().entity_count() == bodies + 1);
    CHECK(rig.server->counters().session.spectators == 1);

    for (const double x : {60.0, -70.0, 16e6}) {
        const double camera[3] = {x, 5, 20};
        REQUIRE(lpl_client_set_camera(spectator.handle, camera) == LPL_OK);
        REQUIRE(lpl_client_set_camera(player.handle, camera) == LPL_OK);
        rig.run(20);
        rig.run_to_snapshot(spectator);
        CHECK(rig.view_errors(spectator, point(x, 5, 20)) == 0);
        CHECK(spectator.entities().empty() == (x > 1000));
        rig.run_to_snapshot(player);
        CHECK(rig.view_errors(player, 2) == 0);
    }
    const double nowhere[3] = {0, NAN, 0};
    CHECK(lpl_client_set_camera(spectator.handle, nowhere) == LPL_ERROR_ARGUMENT);
}

TEST_CASE("a player who comes back as a spectator loses the avatar, and gains one on coming back to play") {
    ServerRig rig(scene("empty", 0));
    rig.admit(1);
    admit_spectator(rig, 1);
    CHECK(rig.simulation->world().entity_count() == 0);
    const VirtualClient& again = rig.admit(1);
    CHECK(EntityId{again.avatar().id} == rig.avatar_of(1));
    CHECK(rig.server->counters().session.sessions == 1);
}
