#include "mesh/simulated_mesh.hpp"
#include "replication/level_streaming/level_rig.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;
using namespace lpl::testing;

TEST_CASE("a download goes on where it was when the client moves to another node") {
    LevelBuilder builder;
    for (int32_t index = 0; index < 4; ++index) {
        add_clutter(builder, index % 2 - 1, index / 2 - 1, 40'000);
    }
    const std::shared_ptr<const Level> level = builder.build({}).value();
    SimulationSettings settings = small_world();
    settings.world.chunk_metres = 16;
    // Bodies on every side of the origin, so that the borders between four nodes go through it.
    Scene bodies = scene_on(level);
    for (int index = 0; index < 256; ++index) {
        bodies.add(
            box(point(8 * (index % 16) - 60, 0.5, 8 * (index >> 4) - 60), vec(0.5, 0.5, 0.5), trait::fixed));
    }
    SimulatedMesh mesh(settings, bodies, 4);
    mesh.run_until_whole();
    mesh.network.set_conditions({.delay_ns = 100 * ns_per_ms, .loss = 0.08});
    VirtualClient& client = mesh.join(1, mesh.hosts.front());
    for (uint32_t tick = 0; tick < 30 * tick_rate && !holds_all(client, *level); ++tick) {
        // It chases a point that circles the origin.
        lpl_entity self = lpl_entity_default();
        (void)lpl_client_avatar(client.handle, &self);
        client.input = walking(static_cast<float>(3 * std::cos(tick / 30.0) - self.position[0]),
                               static_cast<float>(3 * std::sin(tick / 30.0) - self.position[2]));
        mesh.run(1);
    }
    CHECK(holds_all(client, *level));
    CHECK(client.stats().hops >= 2);
    CHECK(client.stats().received_bytes < write_cooked(*level).size() * 5 / 4);
}
