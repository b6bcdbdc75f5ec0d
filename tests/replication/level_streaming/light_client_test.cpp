#include "client/bots/random_walker.hpp"
#include "replication/level_streaming/level_rig.hpp"
#include "sdk/src/bot_access.h"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;
using namespace lpl::testing;

namespace {

/// All that the server can learn of a client, and what the client has made of the server's answers.
struct WatchedSession {
    /// The time, the sender's port and the length of every datagram.
    std::vector<std::array<uint64_t, 3>> datagrams;
    uint64_t world_hash = 0;
    uint64_t level_bytes = 0;
    lpl_stats stats{};
    lpl_glance glance{};
    size_t visible = 0;
};

WatchedSession watch_session(bool is_light, double loss) {
    LevelBuilder builder;
    add_floor(builder, -60, 0, -60, 120, 120);
    add_clutter(builder, 0, 0, 2000);
    Scene bodies = scene_on(without_ground(builder));
    for (int index = 0; index < 30; ++index) {
        bodies.add_wanderer(box(point(2.0 * index - 30, 0.5, 8)), 3_fx, 1);
    }

    WatchedSession watched;
    ServerRig rig(bodies);
    rig.network.set_conditions({.delay_ns = 40 * ns_per_ms, .jitter_ns = 10 * ns_per_ms, .loss = loss});
    rig.network.set_tap([&](const NetworkPacket& packet) {
        watched.datagrams.push_back({rig.clock.now_ns(), packet.from.port, packet.bytes.size()});
        return true;
    });
    VirtualClient& client = rig.join(1);
    if (is_light) {
        lpl_client_make_light(client.handle);
    }
    RandomWalker walker(1);
    for (uint32_t tick = 0; tick < 6 * tick_rate; ++tick) {
        client.input = walker.next(1.0F / tick_rate);
        rig.run(1);
        (void)client.take_events();
    }
    rig.network.set_tap({});
    REQUIRE(client.connected());
    watched.world_hash = rig.simulation->hash();
    watched.level_bytes = rig.server->counters().level.sent_bytes;
    watched.stats = client.stats();
    watched.glance = lpl_client_glance(client.handle);
    watched.visible = lpl_client_entity_count(client.handle);
    REQUIRE(holds_tile(client, 0, 0));
    return watched;
}

} // namespace

TEST_CASE("a light client sends and gets the same datagrams at the same times as a full one") {
    const double loss = GENERATE(0.0, 0.05);
    const WatchedSession full = watch_session(false, loss);
    const WatchedSession light = watch_session(true, loss);
    CHECK(full.datagrams.size() > 200);
    CHECK((light.datagrams == full.datagrams));
    CHECK(light.world_hash == full.world_hash);
    CHECK(full.level_bytes > 10'000);
    CHECK(light.level_bytes == full.level_bytes);

    CHECK(light.stats.snapshots == full.stats.snapshots);
    CHECK(light.stats.view_tick == full.stats.view_tick);
    CHECK(light.glance.has_avatar);
    CHECK(std::ranges::equal(light.glance.position_q16, full.glance.position_q16));
    CHECK(full.visible > 1);
    CHECK(light.visible == 0);
    CHECK(light.stats.entity_updates == 0);
}
