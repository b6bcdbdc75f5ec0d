#include "session/sessions.hpp"
#include "support/jumble.hpp"
#include "tick/server_rig.hpp"

#include <catch2/catch.hpp>

#include <set>

using namespace lpl;
using namespace lpl::test;
using namespace lpl::testing;

namespace {

/// What a game would hold, going by events alone.
struct Roster {
    void follow(VirtualClient& client) {
        for (const lpl_event& event : client.take_events()) {
            const bool consistent = event.type == LPL_EVENT_SPAWN ? ids.insert(event.entity_id).second
                                                                  : ids.erase(event.entity_id) == 1;
            LPL_CHECK(consistent);
        }
        LPL_CHECK(ids.size() == lpl_client_entity_count(client.handle));
    }

    std::set<uint64_t> ids;
};

uint64_t received_over(ServerRig& rig, const VirtualClient& client, uint32_t ticks) {
    const uint64_t before = client.stats().received_bytes;
    rig.run(ticks);
    return client.stats().received_bytes - before;
}

} // namespace

TEST_CASE(
    "whatever happens to entities on whatever network, a client's set equals the server's once it calms") {
    const uint64_t seed = GENERATE(1U, 2U, 3U, 4U, 5U, 6U);
    INFO(seed);
    Random random(seed);
    SimulationSettings world = scene("empty", 0);
    world.world.chunk_metres = 16;
    world.tiers = {.enabled = seed % 3 == 0, .radii = {16, 24}};
    ServerSettings settings;
    settings.replication.view_radius_m = 14;
    settings.replication.snapshot_rate = seed % 2 == 0 ? 20 : 60;
    ServerRig rig(jumble(seed), world, settings, 2, seed);
    rig.network.set_conditions({.delay_ns = random.below(200) * ns_per_ms,
                                .jitter_ns = random.below(150) * ns_per_ms,
                                .loss = 0.1 * random.below(5),
                                .duplication = 0.1,
                                .reordering = 0.2,
                                .mtu_bytes = max_datagram_bytes});
    std::array<Roster, 3> rosters;
    for (uint64_t player = 0; player < rosters.size(); ++player) {
        rig.join(player).input = walking(0.3F, -0.2F);
    }
    const auto somewhere = [&] {
        return point(random.between(-30, 30), random.below(4), random.between(-30, 30));
    };
    const auto run = [&] {
        rig.run(1);
        auto* roster = rosters.begin();
        std::ranges::for_each(rig.clients, [&](VirtualClient& client) { roster++->follow(client); });
    };
    for (int tick = 0; tick < 400; ++tick) {
        // A despawn and a spawn in one tick put a new entity in the old one's slot, and so under its handle.
        const EntityId target = rig.simulation->world().registry()[random.below(500)].id;
        const Edit edits[] = {edit::Despawn{}, edit::Teleport{somewhere()},
                              edit::SetValue(column::health, tick),
                              edit::Resize{vec(0.3, 0.1 + tick % 7, 0.5)}};
        const uint32_t kind = random.below(4);
        if (rig[target] && (rig[target][column::traits] & trait::character) == 0) {
            rig.command(target, edits[kind]);
        }
        if (kind == 0) {
            rig.command({}, edit::Spawn{box(somewhere(), vec(1, 1, 1), tick % 2 == 0 ? trait::fixed : 0)});
        } else if (const EntityId avatar = rig.avatar_of(random.below(40)); avatar != EntityId::none) {
            // An observer and an entity cross a chunk's border together.
            const WideVec3 place = somewhere();
            rig.command(avatar, edit::Teleport{place});
            rig.command(target, edit::Teleport{place + point(0, 3, 0)});
        }
        run();
    }
    rig.network.set_conditions({});
    for (uint32_t tick = 0; tick < 5 * tick_rate; ++tick) {
        run();
    }
    uint64_t player = 0;
    for (const VirtualClient& client : rig.clients) {
        REQUIRE(client.connected());
        rig.run_to_snapshot(client);
        CHECK(rig.view_errors(client, player++) == 0);
    }
}

TEST_CASE("what has stopped is drawn where it is, whichever of its records were lost or had to wait") {
    Scene bodies;
    for (int index = 0; index < 256; ++index) {
        const int row = index / 16;
        bodies.add(box(point(2 * (index % 16) - 16, 5, 2 * row - 16), vec(1, 1, 1), trait::kinematic));
    }
    ServerSettings settings;
    const bool lossy = GENERATE(false, true);
    settings.session.bandwidth_bytes_per_second = lossy ? 65'536 : 8192;
    ServerRig rig(bodies, scene("empty", 0), settings);
    const VirtualClient& client = rig.admit(1);
    rig.place(1, 0, 0);
    rig.network.set_conditions({.delay_ns = 10 * ns_per_ms, .loss = lossy ? 0.2 : 0});
    for (uint32_t tick = 0; tick < 128; ++tick) {
        for (uint32_t index = 0; index < 256; ++index) {
            rig.command(World::id_for(0, index), edit::SetVelocity{vec(0, tick < 60 + index / 4 ? 3 : 0, 0)});
        }
        rig.run(1);
    }
    rig.run(4 * tick_rate);
    REQUIRE(client.entities().size() == 257);
    for (const auto& [id, entity] : client.entities()) {
        REQUIRE(entity.position[1] == Approx(to_double(rig[EntityId{id}].position().y)).margin(0.001));
    }
}

TEST_CASE("snapshots are acknowledged however many messages go between them") {
    ServerSettings settings;
    const bool fast = GENERATE(false, true);
    settings.session.bandwidth_bytes_per_second = fast ? 4 << 20 : 128 << 10;
    settings.replication.snapshot_rate = fast ? 20 : 1;
    ServerRig rig(scene("crowd", 4000), settings);
    VirtualClient& client = rig.admit(1);
    for (uint32_t tick = 0; tick < 12 * tick_rate; ++tick) {
        if (tick % 120 == 0 && tick < 400) {
            rig.command(rig.avatar_of(1), edit::Teleport{point(tick / 2.0 - 90, 1, 0)});
        }
        (void)rig.server->sessions().send_message(PlayerId{1}, true, Bytes(100'000));
        rig.run(1);
        (void)client.take_events();
        client.messages.clear();
    }
    rig.run_to_snapshot(client);
    CHECK(rig.view_errors(client, 1) == 0);
}

TEST_CASE("events stay true across a new connection, read or not") {
    ServerRig rig(scene("crowd", 9));
    VirtualClient& client = rig.admit(1);
    Roster roster;
    for (int round = 0; round < 6; ++round) {
        if (round % 3 != 1) {
            roster.follow(client);
            CHECK(roster.ids.size() == 10);
        }
        lpl_client_disconnect(client.handle, LPL_REASON_QUIT);
        client.connect(VirtualNetwork::mint(rig.grant(1)));
        rig.run(15);
    }
}

TEST_CASE("a client that joins a dense area at 300 ms with 10% loss stays in, and soon has its view") {
    Scene bodies;
    for (int index = 0; index < 2500; ++index) {
        const int row = index / 50;
        bodies.add_wanderer(box(point(index % 50 - 25, 0.25, row - 25), vec(0.4, 0.5, 0.4)), 1_fx, 1);
    }
    ServerRig rig(bodies, scene("empty", 0), {}, 1, GENERATE(1U, 2U, 3U));
    rig.network.set_conditions({.delay_ns = 150 * ns_per_ms, .jitter_ns = 30 * ns_per_ms, .loss = 0.1});
    VirtualClient& client = rig.join(1);
    client.input = walking(0.2F, 0);
    rig.run(3 * tick_rate);
    CHECK(client.entities().size() > 350);
    rig.run(9 * tick_rate);
    CHECK(client.connected());
    CHECK(client.entities().size() > 350);
    CHECK(client.stats().round_trip_ms == Approx(350).margin(40));
    CHECK(client.stats().received_loss == Approx(0.1).margin(0.08));
    CHECK(client.stats().sent_loss == Approx(0.1).margin(0.08));
}

TEST_CASE("resting entities cost nothing, and one that has rested for an hour still moves") {
    Scene bodies;
    for (int index = 0; index < 40; ++index) {
        bodies.add(box(point(index - 20, 0.5 + index % 3, 12), vec(0.9, 1, 1),
                       index % 2 == 0 ? trait::sleepless : 0));
    }
    ServerRig rig(bodies);
    const VirtualClient& client = rig.admit(1);
    rig.place(1, 0, 0);
    rig.run(5 * tick_rate);
    REQUIRE(client.entities().size() > 30);
    const uint64_t updates = client.stats().entity_updates;
    const uint64_t bytes = received_over(rig, client, tick_rate);
    CHECK(bytes < 20 * 70);
    CHECK(client.stats().received_bytes_per_second == Approx(bytes).epsilon(0.1));

    // Past every 16-bit count of ticks, snapshots and packets.
    rig.run(3600 * tick_rate);
    CHECK(client.stats().entity_updates == updates);
    rig.command(EntityId{client.entities().begin()->first}, edit::SetVelocity{vec(0, 5, 0)});
    rig.run(10);
    rig.run_to_snapshot(client);
    CHECK(client.stats().entity_updates > updates);
    CHECK(rig.view_errors(client, 1) == 0);
}

TEST_CASE("under a small budget near entities are kept more exact than far ones, and none starves") {
    ServerSettings settings;
    settings.session.bandwidth_bytes_per_second = 2600;
    ServerRig rig(scene("crowd", 2500), settings);
    const VirtualClient& client = rig.admit(1);
    rig.place(1, 0, 0);
    rig.run(10 * tick_rate);

    const uint64_t bytes_before = client.stats().received_bytes;
    std::array<double, 2> error_m{};
    std::array<double, 2> chances{};
    std::map<uint64_t, int> waits;
    int longest_wait = 0;
    for (int snapshot = 0; snapshot < 100; ++snapshot) {
        rig.run(1);
        rig.run_to_snapshot(client);
        for (const auto& [id, now] : client.entities()) {
            const bool is_wrong = !ServerRig::matches(now, rig[EntityId{id}], rig.avatar_of(1));
            const size_t far = std::hypot(now.position[0], now.position[2]) > 20 ? 1 : 0;
            const WideVec3 place = rig[EntityId{id}].position();
            error_m.at(far) += std::hypot(to_double(now.position_q16[0] - place.x),
                                          to_double(now.position_q16[2] - place.z));
            chances.at(far) += 1;
            longest_wait = std::max(longest_wait, waits[id] = is_wrong ? waits[id] + 1 : 0);
        }
    }
    CHECK(client.stats().received_bytes - bytes_before == Approx(5 * 2600).epsilon(0.05));
    CHECK(error_m[1] / chances[1] > 2 * error_m[0] / chances[0]);
    CHECK(longest_wait < 80);
    CHECK(rig.server->counters().replication.truncated_snapshots > 100);
}

TEST_CASE("the rate falls on a link that cannot carry it, recovers after, and ignores a little loss") {
    ServerSettings settings;
    settings.replication.max_visible = 1500;
    ServerRig rig(scene("dense", 2500), settings);
    const VirtualClient& client = rig.admit(1);
    rig.place(1, 0, 0);
    rig.run(3 * tick_rate);
    const auto offered_over = [&](uint32_t seconds) {
        const uint64_t before = rig.server_endpoint->counters().sent_bytes;
        rig.run(seconds * tick_rate);
        return static_cast<double>(rig.server_endpoint->counters().sent_bytes - before) / seconds;
    };
    const double wanted = offered_over(2);
    REQUIRE(wanted > 45'000);

    rig.network.set_conditions({.loss = 0.03});
    CHECK(offered_over(5) > 0.9 * wanted);
    rig.network.set_conditions({});

    constexpr double capacity = 15'000;
    double busy_until = 0;
    rig.network.set_tap([&](const NetworkPacket& packet) {
        const double now = static_cast<double>(rig.clock.now_ns()) / ns_per_second;
        if (packet.to == client.endpoint->local_address()) {
            if (busy_until > now + 0.1) {
                return false;
            }
            busy_until = std::max(busy_until, now) + static_cast<double>(packet.bytes.size()) / capacity;
        }
        return true;
    });
    rig.run(4 * tick_rate);
    const double offered = offered_over(10);
    CHECK((offered > 0.7 * capacity && offered < 1.4 * capacity));
    CHECK(rig.server->counters().session.backed_off == 1);

    rig.network.set_tap(nullptr);
    rig.run(8 * tick_rate);
    CHECK(offered_over(2) > 0.9 * wanted);
    CHECK(rig.server->counters().session.backed_off == 0);
}
