// A mesh's world is the one that a single simulation has, whatever happens to its nodes.

#include "core/parsing/text_file.hpp"
#include "mesh/simulated_mesh.hpp"
#include "scene/file/scene_file.hpp"
#include "support/plain_settings.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;
using Catch::Contains;
using Host = SimulatedMesh::Host;

namespace {

struct Sample {
    Sample(const std::string& name, uint32_t bodies, uint64_t seed = 1) {
        settings.scene = {name == "town" ? "empty" : name, bodies, seed};
        settings.world.chunk_metres = 16;
        settings.world.max_entities = 20'000;
        settings.tiers.enabled = name == "town";
        scene = name == "town" ? read_scene(LPL_TOWN, settings).value().value()
                               : make_scene(settings.scene).value();
    }

    void check(SimulatedMesh& mesh) const {
        const WorldCensus census = mesh.census();
        INFO(mesh.log);
        REQUIRE(census.entities == scene.bodies.size());
        REQUIRE(census.hash == hash_alone(settings, scene, census.tick));
    }

    SimulationSettings settings = plain_settings();
    Scene scene;
};

void cut_off(SimulatedMesh& mesh, const Host& each) {
    for (const Host& other : mesh.hosts) {
        mesh.cuts.insert({{each.name, other.name}, {other.name, each.name}});
    }
}

uint64_t loads_of(SimulatedMesh& mesh) {
    uint64_t loads = 0;
    for (const Host& each : mesh.hosts) {
        loads += each.metric_values().loads;
    }
    return loads;
}

} // namespace

TEST_CASE("a scene has one hash on any number of nodes, while they come, drain and go") {
    const std::string name = GENERATE("crowd", "rain", "pile", "idle", "town");
    const uint32_t nodes = GENERATE(1, 2, 4);
    CAPTURE(name, nodes);
    const Sample sample(name, 1500);
    SimulatedMesh mesh(sample.settings, sample.scene, nodes);
    mesh.run_to_tick(100);
    for (const Host& each : mesh.hosts) {
        CHECK(each.metric_values().entities > 0);
        CHECK((each.metric_values().ghosts > 0) == (nodes > 1));
    }
    const Host& newcomer = mesh.start("new");
    mesh.run_to_tick(300);
    CHECK(newcomer.metric_values().entities > 0);
    mesh["a"].node().stop();
    mesh.run_to_tick(600);
    CHECK(mesh.tick() == 600);
    CHECK(mesh.hosts.size() == nodes);
    CHECK(loads_of(mesh) == nodes - 1);
    sample.check(mesh);
}

TEST_CASE("ghosts and hand-overs reach a back end that keeps copies of its own") {
    const Sample sample(GENERATE("rain", "town"), 300);
    SimulationSettings settings = sample.settings;
    settings.backend = BackendKind::cuda_host;
    SimulatedMesh mesh(settings, sample.scene, 2);
    mesh.run_to_tick(60);
    mesh.start("new");
    mesh.run_to_tick(200);
    CHECK(mesh["new"].simulation->backend().running == BackendKind::cuda_host);
    sample.check(mesh);
}

TEST_CASE("after any failure the others go on within 5 s, from a state at most 1 s old") {
    enum Fault : uint8_t {
        kill,
        freeze,
        isolate,
        cut_from_nodes,
        cut_one_way,
        cut_from_etcd,
        kill_in_hand_over,
        faults
    };
    const char* const asked = std::getenv("LPL_MESH_SEEDS");
    const uint64_t seed = GENERATE_COPY(range<uint64_t>(0, asked != nullptr ? std::stoul(asked) : 21));
    const auto fault = static_cast<Fault>(seed % faults);
    CAPTURE(seed);
    Random random(seed);
    const Sample sample(std::array{"crowd", "rain", "pile"}[random.below(3)], 400, seed);
    SimulatedMesh mesh(sample.settings, sample.scene, 3 + random.below(2), seed);
    mesh.run_to_tick(20 + random.below(80));
    Host& victim = *std::next(mesh.hosts.begin(), random.below(3));
    Host& witness = &victim == &mesh.hosts.back() ? mesh.hosts.front() : mesh.hosts.back();
    const std::string name = victim.name;

    if (fault == kill_in_hand_over) {
        victim.sessions().set_admission_mode(Sessions::AdmissionMode::draining);
        // The next round's tick messages have the chunks, and only some of them arrive.
        Host& leader = mesh["a"];
        mesh.run_until([&] {
            return leader.parts->membership_client.membership()->partition_map_revision >
                   leader.node().partition_map().revision;
        });
        mesh.cuts.insert({name, witness.name});
        mesh.run(2);
    }
    if (fault == kill || fault == kill_in_hand_over) {
        mesh.kill(victim);
    } else if (fault == freeze) {
        victim.frozen = true;
    } else if (fault == cut_one_way) {
        mesh.cuts.insert({name, witness.name});
    } else {
        victim.parts->reachability.etcd = victim.parts->reachability.store = fault == cut_from_nodes;
        if (fault != cut_from_etcd) {
            cut_off(mesh, victim);
        }
    }
    Tick last = mesh.tick();
    const uint64_t epoch = witness.metric_values().epoch;
    const double seconds = mesh.run_until([&] {
        const bool is_new =
            witness.metric_values().epoch != epoch && witness.metric_values().state == NodeState::running;
        last = is_new ? last : mesh.tick();
        return is_new;
    });
    CHECK(seconds < 5);
    CHECK(mesh.tick() + 60 >= last);
    CHECK(std::ranges::count(witness.node().partition_map().members, name, &Member::name) == 0);
    CHECK(witness.node().partition_map().members.size() + 1 ==
          mesh.hosts.size() + (fault == kill || fault == kill_in_hand_over));

    // While the fault lasts, nothing more happens.
    const uint64_t loads = loads_of(mesh);
    mesh.run(120);
    mesh.cuts.clear();
    Host& back = fault == kill || fault == kill_in_hand_over ? mesh.start(name) : victim;
    back.frozen = false;
    back.parts->reachability.etcd = back.parts->reachability.store = true;
    mesh.run_until_whole();
    mesh.run_until([&] { return back.metric_values().entities > 0; });
    CHECK(loads_of(mesh) == loads);
    sample.check(mesh);
}

TEST_CASE("a storm of faults, each before the last is over, loses and doubles nothing") {
    const char* const asked = std::getenv("LPL_MESH_SEEDS");
    const uint64_t seed = GENERATE_COPY(range<uint64_t>(0, asked != nullptr ? std::stoul(asked) : 8));
    CAPTURE(seed);
    Random random(seed);
    const Sample sample("crowd", 200, seed);
    SimulatedMesh mesh(sample.settings, sample.scene, 3, seed);
    int names = 0;
    for (int event = 0; event < 16; ++event, mesh.run(random.below(random.below(2) == 0 ? 20 : 250))) {
        if (mesh.hosts.size() < 3) {
            mesh.start(fmt::format("n{}", ++names));
            continue;
        }
        const auto any = [&]() -> Host& {
            return *std::next(mesh.hosts.begin(), random.below(static_cast<uint32_t>(mesh.hosts.size())));
        };
        Host& each = any();
        const std::function<void()> events[] = {
            [&] { mesh.kill(each); },
            [&] { each.frozen = !each.frozen; },
            [&] { each.node().stop(); },
            [&] { mesh.start(fmt::format("n{}", ++names)); },
            [&] { mesh.cuts.insert({each.name, any().name}); },
            [&] { mesh.cuts.clear(); },
            [&] { each.parts->reachability.etcd = !each.parts->reachability.etcd; },
            [&] { each.parts->reachability.store = !each.parts->reachability.store; }};
        events[random.below(std::size(events))]();
    }
    mesh.cuts.clear();
    for (Host& each : mesh.hosts) {
        each.frozen = false;
        each.parts->reachability.etcd = each.parts->reachability.store = true;
    }
    mesh.start("last");
    mesh.run(400);
    mesh.run_until_whole();
    sample.check(mesh);
}

TEST_CASE("an outage of etcd or of the store loses no tick") {
    const Sample sample("crowd", 400);
    SimulatedMesh mesh(sample.settings, sample.scene, 3);
    mesh.run_to_tick(50);
    Tick newest = 0;
    mesh.watch = [&] { REQUIRE(mesh.tick() >= std::exchange(newest, mesh.tick())); };
    const auto set = [&](std::atomic<bool> bench::MemoryServices::Reachability::* service, bool up) {
        for (Host& each : mesh.hosts) {
            each.parts->reachability.*service = up;
        }
    };
    SECTION("etcd") {
        set(&bench::MemoryServices::Reachability::etcd, false);
        mesh.run(100);
        const Tick held = mesh.tick();
        CHECK(held > 110);
        mesh.run(200);
        CHECK(mesh.tick() == held);
        CHECK(mesh["a"].metric_values().durable_tick == held);
        const std::string_view leases = GENERATE("kept", "ended", "lost with all else");
        CAPTURE(leases);
        if (leases == "kept") {
            mesh.services.restart_etcd();
        } else if (leases != "ended") {
            mesh.services.wipe_etcd();
        }
        set(&bench::MemoryServices::Reachability::etcd, true);
        mesh.run_to_tick(held + 1);
        CHECK(loads_of(mesh) == (leases == "kept" ? 3 : 6));
    }
    SECTION("the store") {
        set(&bench::MemoryServices::Reachability::store, false);
        mesh.run(300);
        CHECK(mesh.tick() == 350);
        CHECK(mesh["a"].metric_values().store_failing);
        set(&bench::MemoryServices::Reachability::store, true);
    }
    mesh.run_until([&] { return mesh["a"].metric_values().durable_tick > 400; });
    mesh.run_until_whole();
    sample.check(mesh);
}

TEST_CASE("nodes that stop together save their last tick, and others go on from it") {
    const Sample sample("town", 0);
    SimulatedMesh mesh(sample.settings, sample.scene, 3);
    mesh.run_to_tick(77);
    for (Host& each : mesh.hosts) {
        each.node().stop();
    }
    mesh.run_until([&] { return mesh.hosts.empty(); });
    mesh.mesh.start_nodes = 2;
    mesh.settings.world.chunk_metres = 32;
    mesh.start("x");
    SECTION("once enough are there") {
        mesh.run(100);
        mesh.start("y");
        mesh.run_until_whole();
        CHECK(mesh.tick() == 78);
        mesh.run(100);
        sample.check(mesh);
    }
    SECTION("unless a record is damaged or missing") {
        auto& records = mesh.services.records();
        const auto piece = records.lower_bound({RecordKind::chunk});
        if (GENERATE(false, true)) {
            piece->second.back() ^= 1;
        } else {
            records.erase(piece);
        }
        const auto before = records;
        mesh.start("y");
        mesh.run(600);
        const auto refused =
            std::ranges::find_if(mesh.hosts, [](Host& each) { return each.node().ended().has_value(); });
        REQUIRE(refused != mesh.hosts.end());
        CHECK_THAT(refused->node().ended()->error().message, Contains("cannot be loaded"));
        CHECK(records == before);
    }
}

TEST_CASE("a node with another schema, version or name of another's is refused, and says why") {
    const Sample sample("crowd", 100);
    SimulatedMesh mesh(sample.settings, sample.scene, 2);
    mesh.run_until_whole();
    const std::string why = GENERATE("schema", "simulation version", "called 'a'");
    if (why == "schema") {
        REQUIRE(mesh.settings.schema.add<int32_t>("more", mesh.settings.schema.add_group().value()));
    }
    mesh.rules.simulation_version += why == "simulation version" ? 1 : 0;
    Host& odd = mesh.start(why == "called 'a'" ? "a" : "odd");
    mesh.run(400);
    REQUIRE(odd.node().ended().has_value());
    CHECK_THAT(odd.node().ended()->error().message, Contains(why));
    CHECK(mesh.tick() > 400);
    CHECK(loads_of(mesh) == 2);
}

TEST_CASE("chunks move from a slow node until the ticks are about even, and then stay") {
    const Sample sample("pile", 4000);
    SimulatedMesh mesh(sample.settings, sample.scene, 3);
    for (Host& each : mesh.hosts) {
        each.entity_ns = 3000;
    }
    mesh.run_to_tick(60);
    const auto revision = [&] { return mesh["a"].node().partition_map().revision; };
    const uint64_t first = revision();
    mesh["b"].entity_ns = 3400;
    mesh.run(300);
    mesh["b"].entity_ns = 9000;
    mesh.run(60);
    mesh["b"].entity_ns = 3400;
    mesh.run(200);
    CHECK(revision() == first);

    mesh["b"].entity_ns = 9000;
    mesh.run(900);
    const auto [least, most] = std::ranges::minmax(mesh["a"].node().statuses(), {}, &Status::tick_ns);
    CHECK(most.tick_ns < 3 * least.tick_ns / 2);
    CHECK(mesh["b"].metric_values().entities < 900);
    const uint64_t settled = revision();
    mesh.run(300);
    CHECK(revision() == settled);
}

TEST_CASE("a node that alone has lost the store holds the world, so that its end undoes little") {
    const Sample sample("crowd", 200);
    SimulatedMesh mesh(sample.settings, sample.scene, 3);
    mesh.run_to_tick(50);
    mesh["b"].parts->reachability.store = false;
    mesh.run(300);
    const Tick held = mesh.tick();
    CHECK(held < 110);
    mesh.kill(mesh["b"]);
    mesh.run(10);
    mesh.run_until_whole();
    CHECK(mesh.tick() + 60 > held);
    sample.check(mesh);
}

TEST_CASE("no node is given more bodies than it has room for, however little time they take") {
    Sample sample("crowd", 3000);
    sample.settings.world.max_entities = 3000;
    // All but those at one side are static.
    std::erase_if(sample.scene.wanderers, [&](const Wanderer& each) {
        return std::ranges::find(sample.scene.bodies, each.id, &PlacedBody::id)->body.position.z < metres(80);
    });
    for (PlacedBody& placed : sample.scene.bodies) {
        if (placed.body.position.z < metres(80)) {
            placed.body = {.position = placed.body.position, .traits = trait::fixed};
        }
    }
    SimulatedMesh mesh(sample.settings, sample.scene, 2);
    mesh.run_to_tick(100);
    const auto is_within_room = [](const Host& each) { return each.metric_values().entities <= 2625; };
    CHECK(std::ranges::all_of(mesh.hosts, is_within_room));

    mesh["b"].sessions().set_admission_mode(Sessions::AdmissionMode::draining);
    mesh.run(100);
    CHECK(std::ranges::all_of(mesh.hosts, is_within_room));
    mesh.start("c");
    mesh.run_until([&] { return mesh["b"].metric_values().entities == 0; });
    sample.check(mesh);
}
