// The rules of who sees what, across the borders of a mesh.

#include "mesh/simulated_mesh.hpp"
#include "world/sight.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;

TEST_CASE("a node has ghosts as far as its players see, and rules for a ghost reach its owner") {
    // The posts lie in each quarter of the world, so that some are another node's wherever the avatar is.
    constexpr uint64_t post_count = 4;
    SimulationSettings settings = small_world();
    settings.world.chunk_metres = 16;
    Scene scene;
    for (const double distance : {200.0, 700.0}) {
        for (const double x : {-distance, distance}) {
            for (const double z : {-distance, distance}) {
                scene.bodies.push_back({World::id_for(0, static_cast<uint32_t>(scene.bodies.size())),
                                        box(point(x, 0.5, z), vec(1, 1, 1), trait::fixed)});
            }
        }
    }
    scene.spawn_areas.push_back({{}, 1_fx, 1_fx});
    Script script;
    lpl_fixed radius = 0;
    lpl_fixed far_distance = 0;
    bool hides = false;
    script.input = [&](lpl_actor me, const lpl_player* player, uint32_t) {
        host->set_view_radius(me, player->id, radius);
        for (uint64_t post = 1; post <= post_count && hides; ++post) {
            host->hide_from_player(me, post, player->id, true);
        }
    };
    script.setup = [&] {
        script.system({.name = "raise", .reads = "health"}, [&](const lpl_batch* batch) {
            for (uint32_t row = 0; row < batch->count; ++row) {
                if (batch->ids[row] > post_count && batch->ids[row] <= 2 * post_count) {
                    host->set_view_distance(lpl_row(batch, row), batch->ids[row], far_distance);
                }
            }
        });
    };
    SimulatedMesh mesh(settings, scene, 4, 1, set_up({&script}).value());
    mesh.run_until_whole();
    const testing::VirtualClient& client = mesh.join(1, mesh.hosts.front());
    mesh.run(120);
    REQUIRE(client.connected());
    const EntityId avatar = mesh.hosts.front().simulation->avatar_of(PlayerId{1});
    const auto held_from = [&](uint64_t first) {
        uint64_t count = 0;
        for (uint64_t post = first; post < first + post_count; ++post) {
            count += mesh.owner_of(avatar)->simulation->world().find(EntityId{post}) ? 1 : 0;
        }
        return count;
    };
    REQUIRE(held_from(1) < post_count);

    radius = LPL_Q16(4096);
    mesh.run(5);
    CHECK(held_from(1) == post_count);
    CHECK(held_from(post_count + 1) < post_count);

    far_distance = LPL_Q16(1200);
    hides = true;
    mesh.run(5);
    CHECK(held_from(post_count + 1) == post_count);
    for (uint64_t post = 1; post <= post_count; ++post) {
        CHECK(IdSet(mesh.find(EntityId{post}).blob(column::hidden_from_players)).contains(1));
    }
}
