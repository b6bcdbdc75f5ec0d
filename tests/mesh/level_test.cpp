#include "mesh/simulated_mesh.hpp"
#include "store/records/levels.hpp"
#include "support/meadows.hpp"
#include "support/plain_settings.hpp"
#include "world/query/placement.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;
using Catch::Contains;

namespace {

SimulationSettings meadow_settings() {
    SimulationSettings settings = plain_settings();
    settings.world.max_entities = 2000;
    settings.world.chunk_metres = 32;
    return settings;
}

// Some are on the plateau, and some past the edge.
Scene crates_on_meadow() {
    Scene scene;
    scene.level = meadow(0);
    for (int z = -72; z <= 72; z += 12) {
        for (int x = -72; x <= 72; x += 12) {
            scene.add(box(point(x, 0.6, z)));
        }
    }
    return scene;
}

uint64_t hash_of_one(const Scene& scene, const std::shared_ptr<const LevelChange>& change, Tick tick) {
    Stage alone(scene, meadow_settings());
    alone.frame.level_change = change;
    alone.run(static_cast<int>(tick));
    return alone->hash();
}

std::vector<Listed> stored_levels(SimulatedMesh& mesh) {
    return mesh.hosts.front().parts->store->list({RecordKind::level, 0, 0}).value();
}

// Its nodes have all been started on that change.
void start_nodes(SimulatedMesh& mesh, std::shared_ptr<const LevelChange> change) {
    mesh.level_change = std::move(change);
    mesh.mesh.start_nodes = 2;
    mesh.start("a");
    mesh.start("b");
    mesh.mesh.start_nodes = 1;
}

} // namespace

TEST_CASE("a mesh takes an edited level as one daemon does, through a join and a failure") {
    const Scene scene = crates_on_meadow();
    const auto change = GENERATE(std::shared_ptr<const LevelChange>(), LevelChange::to(meadow(5)));
    const uint64_t level = (change ? change->level : scene.level)->hash();
    SimulatedMesh mesh(meadow_settings(), scene, 0);
    start_nodes(mesh, change);
    mesh.run_to_tick(90);
    REQUIRE(stored_levels(mesh).size() == 1);
    CHECK(stored_levels(mesh).front().id.key == level);

    // It has no scene file.
    mesh.level_change = nullptr;
    mesh.start("c");
    mesh.run_until_whole();
    CHECK(mesh["c"].simulation->world().level().hash() == level);
    mesh.kill(mesh["a"]);
    mesh.run_until_whole();
    mesh.run_to_tick(300);
    const WorldCensus census = mesh.census();
    CHECK(census.entities == 11 * 11);
    CHECK(census.hash == hash_of_one(scene, change, census.tick));
}

TEST_CASE("a failure before the new level is saved has the mesh take it again") {
    const Scene scene = crates_on_meadow();
    const auto change = LevelChange::to(meadow(5));
    SimulatedMesh mesh(meadow_settings(), scene, 0);
    start_nodes(mesh, change);
    mesh.run_to_tick(2);
    REQUIRE(read_shared_level(*mesh["b"].parts->store).value()->hash() == scene.level->hash());
    mesh.kill(mesh["a"]);
    mesh.run_to_tick(60);
    const WorldCensus census = mesh.census();
    CHECK(census.hash == hash_of_one(scene, change, census.tick));
}

TEST_CASE("a node whose scene has another level than the running mesh is refused") {
    SimulatedMesh mesh(meadow_settings(), crates_on_meadow(), 2);
    mesh.run_until_whole();
    mesh.level_change = LevelChange::to(meadow(5));
    SimulatedMesh::Host& odd = mesh.start("odd");
    mesh.run(100);
    REQUIRE(odd.node().ended().has_value());
    CHECK_THAT(odd.node().ended()->error().message,
               Contains(fmt::format("its level is {:016x}", mesh.level_change->hash)));
    CHECK(mesh["a"].simulation->world().level().hash() == meadow(0)->hash());
}

TEST_CASE("an avatar that falls on one node is respawned clear of another node's boxes") {
    Scene scene = crates_on_meadow();
    const EntityId kiosk = scene.add(box(point(-54, 1, -54), vec(3, 2, 3), trait::fixed));
    scene.spawn_areas.push_back({point(-54, 0, -54), {}, {}});
    SimulatedMesh mesh(meadow_settings(), scene, 2);
    mesh.run_until_whole();
    mesh.join(1, mesh["a"]);
    const auto avatar = [&] { return mesh["a"].simulation->avatar_of(PlayerId{1}); };
    const auto is_clear = [&] {
        const EntityView body = mesh.find(avatar());
        return body.position().x < 0 &&
               !is_obstructed(mesh.owner_of(kiosk)->simulation->world(), body.position(), body.half_size(),
                              body[column::layers]);
    };
    mesh.run_until([&] { return avatar() != EntityId::none; });
    mesh.run(2);
    CHECK(is_clear());

    mesh.owner_of(avatar())->simulation->world().commands(0).push({}, avatar(),
                                                                  edit::Teleport{point(900, -20, 900)});
    mesh.run(60);
    SimulatedMesh::Host& far = *mesh.owner_of(avatar());
    REQUIRE(!far.simulation->world().find(kiosk));
    mesh.run_until([&] { return far.simulation->counters().falls.avatars == 1; });
    mesh.run(1);
    CHECK(is_clear());
}

TEST_CASE("an avatar that is teleported into another node's blocks is put clear by that node") {
    Scene scene;
    for (int block = 0; block < 9; ++block) {
        const int row = block / 3;
        scene.add(box(point(-501 + block % 3, 2, -501 + row), vec(1, 4, 1), trait::fixed));
        scene.add(box(point(499 + block % 3, 2, 499 + row), vec(1, 4, 1), trait::fixed));
    }
    scene.spawn_areas.push_back({point(-500, 0, -490), {}, {}});
    SimulatedMesh mesh(meadow_settings(), scene, 2);
    mesh.run_until_whole();
    mesh.join(1, mesh["a"]);
    mesh.run_until([&] { return mesh["a"].simulation->avatar_of(PlayerId{1}) != EntityId::none; });
    mesh.run(60);
    const EntityId avatar = mesh["a"].simulation->avatar_of(PlayerId{1});
    World& first = mesh.owner_of(avatar)->simulation->world();
    REQUIRE(!first.find(scene.bodies.back().id));
    first.commands(0).push({}, avatar, edit::Teleport{point(500.2, 0.9, 500)});
    mesh.run_to_tick(mesh.tick() + 3);
    CHECK(within(mesh.find(avatar).position(), point(501.8, 0.9, 500), 2));
}

TEST_CASE("an avatar is seated in a vehicle that stands just across a border") {
    Scene scene;
    for (const double side : {-1, 1}) {
        scene.add(box(point(side * 100, 0.5, side * 100)));
    }
    // Each has a roof, and the nearest free place to that is back across the border at z = 0.
    std::vector<EntityId> carts;
    for (const double side : {-1, 1}) {
        carts.push_back(scene.add(box(point(side * 9, 2, side * 0.1), vec(6, 4, 1), trait::kinematic)));
        scene.add(box(point(side * 9, 6.1, side * 2.5), vec(9, 4, 5), trait::fixed));
    }
    const EntityId cart = carts[GENERATE(values<size_t>({0, 1}))];
    Script script;
    script.message = [&](lpl_actor me, const lpl_player* from, const lpl_message*) {
        host->attach(me, from->avatar, static_cast<uint64_t>(cart), {}, false);
    };
    scene.spawn_areas.push_back({point(0, 0, cart == carts[0] ? 3 : -3), {}, {}});
    SimulatedMesh mesh(meadow_settings(), scene, 2, 1, set_up({&script}).value());
    mesh.run_until_whole();
    testing::VirtualClient& client = mesh.join(1, mesh["a"]);
    mesh.run(60);
    const EntityId avatar = mesh["a"].simulation->avatar_of(PlayerId{1});
    REQUIRE(mesh.owner_of(avatar) != mesh.owner_of(cart));
    REQUIRE(client.send(Bytes{1}) == LPL_OK);
    mesh.run(30);
    CHECK(mesh.find(avatar).position() == mesh.find(cart).position());
    CHECK(mesh["a"].simulation->counters().crushes + mesh["b"].simulation->counters().crushes == 0);
}

TEST_CASE("a checkpoint of format 1, which names no level, has the flat one") {
    Scene scene = crates_on_meadow();
    scene.level = Level::flat();
    SimulatedMesh mesh(meadow_settings(), scene, 0);
    const bench::MemoryServices::Reachability reachability;
    const auto store = mesh.services.store(reachability);
    const RecordId id{RecordKind::shards, 1};
    Bytes manifest = read_content(*store, id).value();
    manifest.resize(manifest.size() - sizeof(uint64_t));
    REQUIRE((store->claim({1, 0}) && store->write({{seal(id, manifest)}}, {})));
    store->release();

    const auto change = LevelChange::to(meadow(5));
    start_nodes(mesh, change);
    mesh.run_to_tick(30);
    const WorldCensus census = mesh.census();
    CHECK(census.hash == hash_of_one(scene, change, census.tick));
}

TEST_CASE("a mesh follows an edited scene, also if its leader fails before that is saved") {
    const bool leader_fails = GENERATE(false, true);
    Scene scene = crates_on_meadow();
    Scene edited = scene;
    const EntityId gate = scene.add(box(point(-54, 1, -54), vec(2, 2, 2), trait::fixed));
    const EntityId shed = scene.add(box(point(54, 1, -54), vec(2, 2, 2), trait::fixed));
    scene.names = {{gate, *Name::from("gate")}};
    edited.add(box(point(-54, 1, 54), vec(2, 2, 2), trait::fixed));
    edited.names = {{edited.add(box(point(6, 1, 6), vec(2, 2, 2), trait::fixed)), *Name::from("gate")}};
    SimulatedMesh mesh(meadow_settings(), scene, 0);
    mesh.scene_offer = std::make_shared<const SceneOffer>(SceneOffer::of(edited, mesh.settings));
    start_nodes(mesh, nullptr);
    mesh.run_to_tick(2);
    if (leader_fails) {
        mesh.kill(mesh["a"]);
    }
    mesh.run_to_tick(300);
    CHECK(mesh.census().entities == 11 * 11 + 2);
    CHECK(mesh.find(gate).position() == point(6, 1, 6));
    CHECK(mesh.owner_of(shed) == nullptr);
    CHECK(mesh.find(mesh["b"].simulation->scene_ledger().first_added()).position() == point(-54, 1, 54));
    CHECK_THAT(mesh.log, Contains("1 added, 1 changed and 1 removed") && !Contains("this node's scene"));

    // A node that comes back with an older file changes nothing.
    mesh.scene_offer = std::make_shared<const SceneOffer>(SceneOffer::of(scene, mesh.settings));
    mesh.start("c");
    mesh.run_until([&] { return mesh.log.contains("this node's scene"); });
    CHECK(mesh.find(gate).position() == point(6, 1, 6));
}
