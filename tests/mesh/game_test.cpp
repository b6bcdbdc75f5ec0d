// What players and games notice of a mesh.

#include "mesh/simulated_mesh.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;
using Host = SimulatedMesh::Host;
using testing::VirtualClient;

namespace {

/// Posts on a grid around the origin, through which every border between four nodes goes.
struct Posts {
    Posts() {
        settings.world.chunk_metres = 16;
        settings.max_absent_players = 100;
        for (int x = -60; x <= 60; x += 8) {
            for (int z = -60; z <= 60; z += 8) {
                BodyDef post;
                post.position = point(x, 0.5, z);
                post.traits = trait::fixed;
                scene.bodies.push_back({World::id_for(0, static_cast<uint32_t>(scene.bodies.size())), post});
            }
        }
        scene.spawn_areas.push_back({{}, 1_fx, 1_fx});
    }

    SimulationSettings settings = small_world();
    Scene scene;
};

lpl_input heading(float x, float z) {
    lpl_input input = lpl_input_default();
    input.move_x = x;
    input.move_z = z;
    return input;
}

Bytes numbered(uint32_t number, size_t size) {
    Bytes bytes(size, static_cast<uint8_t>(number));
    std::memcpy(bytes.data(), &number, sizeof number);
    return bytes;
}

int64_t value_of(SimulatedMesh& mesh, uint64_t id, std::string_view name) {
    const EntityView entity = mesh.find(EntityId{id});
    REQUIRE(entity);
    return entity.value(Column<int32_t>{mesh.settings.schema.find(name)->place});
}

} // namespace

TEST_CASE("clients cross borders 1,000 times with no gap, no event and no lost message") {
    const bool lossy = GENERATE(false, true);
    CAPTURE(lossy);
    Script script;
    int joins = 0;
    int partings = 0;
    script.join = [&](lpl_actor, const lpl_player*, const lpl_grant*) { ++joins; };
    script.connect = [&](lpl_actor, const lpl_player*, const lpl_grant*) { ++joins; };
    script.disconnect = [&](lpl_actor, const lpl_player*, uint32_t) { ++partings; };
    script.message = [](lpl_actor me, const lpl_player* from, const lpl_message* message) {
        host->send(me, from->id, LPL_RELIABLE, message->bytes, message->byte_count);
    };
    const Posts field;
    SimulatedMesh mesh(field.settings, field.scene, 4, 1, set_up({&script}).value());
    mesh.run_until_whole();
    struct Walker {
        VirtualClient& client;
        uint32_t sent = 0;
        uint64_t snapshots = 0;
        uint64_t snapshot_ns = 0;
    };
    std::vector<Walker> walkers;
    for (uint64_t player = 1; player <= 24; ++player) {
        walkers.push_back({mesh.join(player, *std::next(mesh.hosts.begin(), static_cast<int>(player % 4)))});
    }
    mesh.run(60);
    mesh.network.set_conditions(
        {.delay_ns = 15 * ns_per_ms, .jitter_ns = lossy ? 30 * ns_per_ms : 0, .loss = lossy ? 0.1 : 0});

    uint64_t hops = 0;
    uint64_t longest_ns = 0;
    int near_despawns = 0;
    const auto size_of = [](uint32_t number) { return number % 10 == 0 ? size_t{5000} : 8; };
    for (uint32_t turn = 0; hops < (lossy ? 300 : 1000); ++turn) {
        REQUIRE(turn < 10'000);
        mesh.run(1);
        hops = 0;
        for (uint32_t index = 0; index < walkers.size(); ++index) {
            auto& [client, sent, snapshots, snapshot_ns] = walkers[index];
            if (!client.connected()) {
                FAIL(lpl_reason_text(client.reason()));
            }
            // Each chases a point that circles the origin.
            const double angle = turn / 30.0 + index;
            const lpl_entity self = client.avatar();
            client.input = heading(static_cast<float>(3 * std::cos(angle) - self.position[0]),
                                   static_cast<float>(3 * std::sin(angle) - self.position[2]));
            if ((turn + index) % 12 == 0 && client.send(numbered(sent, size_of(sent))) == LPL_OK) {
                ++sent;
            }
            for (const lpl_event& event : client.take_events()) {
                const EntityView gone =
                    event.type == LPL_EVENT_DESPAWN ? mesh.find(EntityId{event.entity_id}) : EntityView{};
                near_despawns += gone && within(gone.position(), {}, metres(20));
            }
            longest_ns = std::max(longest_ns, snapshot_ns != 0 ? mesh.clock.now_ns() - snapshot_ns : 0);
            snapshot_ns = std::exchange(snapshots, client.stats().snapshots) != snapshots
                              ? mesh.clock.now_ns()
                              : snapshot_ns;
            hops += client.stats().hops;
        }
    }
    CHECK((lossy || longest_ns <= 150 * ns_per_ms));
    CHECK(near_despawns == 0);
    CHECK(joins == 2 * 24);
    CHECK(partings == 0);

    for (Walker& walker : walkers) {
        walker.client.input = heading(0, 0);
    }
    mesh.run(300);
    for (Walker& walker : walkers) {
        walker.client.take_events();
        REQUIRE(walker.client.messages.size() == walker.sent);
        for (uint32_t number = 0; number < walker.sent; ++number) {
            REQUIRE(walker.client.messages[number].second == numbered(number, size_of(number)));
        }
        size_t in_sight = 0;
        const lpl_entity self = walker.client.avatar();
        const auto seen = walker.client.entities();
        for (const PlacedBody& post : field.scene.bodies) {
            const bool is_near =
                within(post.body.position, point(self.position[0], 0.9, self.position[2]), metres(31));
            in_sight += is_near && !seen.contains(static_cast<uint64_t>(post.id));
        }
        CHECK(in_sight == 0);
    }
}

TEST_CASE("a game acts once on what crosses a border or lies beyond it") {
    Script script;
    lpl_component_id kind{};
    lpl_field_id hits{};
    lpl_field_id runs{};
    lpl_field_id rings{};
    lpl_timer_id bell{};
    lpl_timer_id clock{};
    lpl_table_id totals{};
    // Each is written by one handler only, and read in later ticks.
    uint64_t runner = 0;
    uint64_t load = 0;
    uint64_t target = 0;
    uint64_t stowaway = 0;
    int starts = 0;
    std::array<int, 2> touches{};
    script.setup = [&] {
        kind = script.component("kind");
        hits = script.field(kind, "hits");
        runs = script.field(kind, "runs");
        rings = script.field(kind, "rings");
        totals = host->add_table(script.self, "totals");
        bell = script.timer("bell", [&](lpl_actor me, int64_t) {
            host->add(me, me.id, rings, 1);
            host->start_timer(me, me.id, bell, 7, 0);
            host->update(me, totals, 1, LPL_UPDATE_ADD, 1);
            // The runner's own node may have either of them as a ghost.
            if (host->add(me, target, hits, 1) == LPL_OK) {
                host->update(me, totals, 2, LPL_UPDATE_ADD, 1);
            }
            if (get(me, me.id, rings) == 5) {
                host->attach(me, stowaway, me.id, {0, LPL_FIXED_ONE * 4, 0}, false);
            }
        });
        clock = script.timer("clock", [&](lpl_actor me, int64_t) {
            host->start_timer(me, 0, clock, 1, 0);
            host->update(me, totals, 3, LPL_UPDATE_ADD, 1);
        });
        script.system({.name = "count", .writes = "kind.runs"}, [&](const lpl_batch* batch) {
            std::for_each_n(LPL_WRITE(host, batch, int32_t, runs), batch->count,
                            [](int32_t& count) { ++count; });
        });
    };
    script.start = [&](lpl_actor me) {
        ++starts;
        const uint64_t made[] = {spawn(me, 0.1, -6, LPL_BODY_REPORTS), spawn(me, 0, -6), spawn(me, 3, -2),
                                 spawn(me, -3, 2)};
        for (const uint64_t id : made) {
            host->give(me, id, kind);
        }
        host->rename(me, made[0], "runner");
        host->attach(me, made[1], made[0], {0, LPL_FIXED_ONE * 2, 0}, false);
        host->drive(me, made[0], 0, LPL_FIXED_ONE * 4);
        host->start_timer(me, made[0], bell, 7, 0);
        host->start_timer(me, 0, clock, 1, 0);
    };
    script.contact = [&](lpl_actor, const lpl_touch* touch) { ++touches.at(touch->began); };
    const Posts field;
    SimulatedMesh mesh(field.settings, field.scene, 4, 1, set_up({&script}).value());
    mesh.run_to_tick(2);
    runner = static_cast<uint64_t>(mesh["d"].simulation->world().relations().named("runner"));
    load = runner + 1;
    target = runner + 2;
    stowaway = runner + 3;
    const Host* first_owner = mesh.owner_of(EntityId{runner});
    REQUIRE(first_owner != mesh.owner_of(EntityId{stowaway}));

    mesh.run_to_tick(100);
    mesh["a"].node().stop();
    mesh.run_to_tick(190);
    if (GENERATE(false, true)) {
        mesh.kill(*mesh.owner_of(EntityId{runner}));
        mesh.run_until_whole();
        mesh.run(150);
        mesh.run_until_whole();
    }
    const WorldCensus census = mesh.census();
    const auto ticks = static_cast<int64_t>(census.tick) - 1;
    CHECK(census.entities == field.scene.bodies.size() + 4);
    CHECK(starts == 1);
    CHECK(touches == std::array{0, 1});
    CHECK(mesh.find(EntityId{runner}).position().z > metres(4));
    CHECK(value_of(mesh, runner, "kind.rings") == ticks / 7);
    for (const uint64_t id : {runner, load, target, stowaway}) {
        CHECK(value_of(mesh, id, "kind.runs") == ticks);
    }
    for (const uint64_t id : {load, stowaway}) {
        REQUIRE(mesh.owner_of(EntityId{id}) == mesh.owner_of(EntityId{runner}));
        CHECK(mesh.find(EntityId{id}).position().z == mesh.find(EntityId{runner}).position().z);
    }
    for (Host& each : mesh.hosts) {
        const Tables& tables = each.simulation->tables();
        CHECK(tables.find(0, 1) == ticks / 7);
        CHECK(tables.find(0, 2) == value_of(mesh, target, "kind.hits"));
        CHECK(tables.find(0, 2) > 20);
        CHECK(tables.find(0, 3) == ticks);
    }
}

TEST_CASE("a player is one player, whichever nodes they connect to") {
    Script script;
    std::string events;
    script.join = [&](lpl_actor, const lpl_player*, const lpl_grant* grant) {
        events += grant->returning ? "back " : "join ";
    };
    script.leave = [&](lpl_actor, const lpl_player*) { events += "leave "; };
    script.connect = [&](lpl_actor, const lpl_player*, const lpl_grant*) { events += "connect "; };
    script.disconnect = [&](lpl_actor, const lpl_player*, uint32_t reason) {
        events += fmt::format("end:{} ", reason);
    };
    const Posts field;
    SimulatedMesh mesh(field.settings, field.scene, 4, 1, set_up({&script}).value());
    mesh.run_until_whole();
    VirtualClient& first = mesh.join(7, mesh["a"]);
    first.input = heading(1, 1);
    mesh.run(60);
    const uint64_t avatar = first.avatar().id;
    CHECK(mesh.owner_of(EntityId{avatar})->sessions().session_of(PlayerId{7}) != nullptr);

    VirtualClient& second = mesh.join(7, mesh["b"]);
    mesh.run(60);
    CHECK(first.reason() == LPL_REASON_REPLACED);
    CHECK(second.avatar().id == avatar);

    const WideVec3 place = mesh.find(EntityId{avatar}).position();
    lpl_client_disconnect(second.handle, LPL_REASON_QUIT);
    mesh.run(30);
    CHECK(mesh.census().entities == field.scene.bodies.size());
    Host& newcomer = mesh.start("new");
    mesh.run_until_whole();
    VirtualClient& third = mesh.join(7, newcomer);
    mesh.run(30);
    CHECK(third.avatar().id == avatar);
    CHECK(mesh.find(EntityId{avatar}).position() == place);
    CHECK(events == "join connect end:6 connect end:1 leave back connect ");
    CHECK(mesh.census().entities == field.scene.bodies.size() + 1);
}

TEST_CASE("a client that was cut off does not displace its player's newer login on another node") {
    const Posts field;
    SimulatedMesh mesh(field.settings, field.scene, 2);
    mesh.run_until_whole();
    VirtualClient& older = mesh.clients.emplace_back(mesh.network, mesh.clock, true);
    const auto token_for = [&](Host& node) {
        const std::string text = to_string(node.local_address());
        const char* const servers = text.c_str();
        lpl_token_def def = mesh.grant(7);
        def.servers = &servers;
        return SimulatedMesh::mint(def);
    };
    Host* retry_at = nullptr;
    older.fresh_token = [&] { return retry_at != nullptr ? token_for(*retry_at) : Bytes{}; };
    older.connect(token_for(mesh["a"]));
    mesh.run(60);
    for (Host& node : mesh.hosts) {
        node.sessions().kick(PlayerId{7}, LPL_CLOSE_SERVER_STOPPING);
    }
    const VirtualClient& newer = mesh.join(7, mesh["b"]);
    mesh.run(60);
    // A node that was not there when the newer client logged in.
    Host& newcomer = mesh.start("new");
    mesh.run_until_whole();
    mesh.run(70);
    retry_at = newcomer.sessions().session_of(PlayerId{7}) == nullptr ? &newcomer : &mesh["a"];
    mesh.run(120);
    CHECK(older.reason() == LPL_REASON_REPLACED);
    CHECK(newer.connected());
}

TEST_CASE("arena's players stay through a rolling restart, and those of other nodes through a failure") {
    Posts field;
    field.scene.spawn_areas.front() = {{}, 20_fx, 20_fx};
    SimulatedMesh mesh(field.settings, field.scene, 3, 1, Plugins::load({.load = {LPL_ARENA}}, {}).value());
    mesh.run_until_whole();
    Random random(3);
    for (uint64_t player = 1; player <= 30; ++player) {
        mesh.join(player, mesh["a"]);
    }
    mesh.watch = [&] {
        for (VirtualClient& client : mesh.clients) {
            if (random.below(30) == 0) {
                client.input = heading(static_cast<float>(random.between(-1, 1)),
                                       static_cast<float>(random.between(-1, 1)));
                client.input->yaw = static_cast<float>(random.below(6));
                client.input->buttons = random.below(4);
            }
            client.take_events();
        }
    };
    mesh.run(120);
    for (const char* name : {"a", "b", "c"}) {
        mesh[name].node().stop();
        CHECK(mesh.run_until([&] { return mesh.hosts.size() == 2; }) < 5);
        mesh.start(name);
        mesh.run_until_whole();
        mesh.run(100);
    }
    CHECK(std::ranges::count_if(mesh.clients, &VirtualClient::connected) == 30);

    Host& victim = mesh["b"];
    const uint32_t lost = victim.sessions().counters().sessions;
    REQUIRE(lost > 0);
    mesh.kill(victim);
    std::map<const VirtualClient*, uint64_t> ticks;
    for (int turn = 0; turn < 900; ++turn) {
        mesh.run(1);
        for (const VirtualClient& client : mesh.clients) {
            if (client.connected() &&
                client.stats().server_tick < std::exchange(ticks[&client], client.stats().server_tick)) {
                FAIL("a client's ticks have gone back");
            }
        }
    }
    const auto playing = static_cast<size_t>(std::ranges::count_if(mesh.clients, &VirtualClient::connected));
    // One who was on the way to it may have been taken back.
    CHECK(playing >= 30 - lost - 1);
    CHECK(playing < 30);
    for (Host& each : mesh.hosts) {
        CHECK(each.simulation->players().all().size() == playing);
        CHECK(each.simulation->counters().absent_players == 30 - playing);
    }
    (void)mesh.census();
    CHECK(mesh.plugins->all()[0]->mistakes == 0);
}

TEST_CASE("a mesh keeps every offline player, and any node deletes one, online or not") {
    Posts field;
    field.settings.max_absent_players = 0;
    SimulatedMesh mesh(field.settings, field.scene, 2);
    mesh.run_until_whole();
    const auto admit = [&](uint64_t player) -> VirtualClient& {
        VirtualClient& client = mesh.join(player, mesh["a"]);
        mesh.run(60);
        REQUIRE(client.connected());
        return client;
    };
    const auto delete_on = [&](Host& node, uint64_t player) {
        mesh.run_until([&] { return node.node().round_state() != RoundState::waiting; });
        node.parts->server->next_frame()->deleted_players.push_back(PlayerId{player});
        mesh.run(10);
    };
    std::vector<uint64_t> avatars;
    for (uint64_t player = 0; player < 3; ++player) {
        const VirtualClient& client = admit(player);
        avatars.push_back(client.avatar().id);
        const bool is_on_a = mesh["a"].sessions().session_of(PlayerId{player}) != nullptr;
        if (player == 0) {
            delete_on(mesh[is_on_a ? "b" : "a"], player);
        } else {
            mesh[is_on_a ? "a" : "b"].sessions().expel(PlayerId{player}, LPL_CLOSE_KICKED);
            mesh.run(10);
        }
        CHECK(client.reason() == LPL_REASON_KICKED);
    }
    delete_on(mesh["b"], 1);
    for (const Host& each : mesh.hosts) {
        CHECK(each.simulation->counters().absent_players == 1);
    }
    for (uint64_t player = 0; player < 3; ++player) {
        CHECK((admit(player).avatar().id == avatars[player]) == (player == 2));
    }
}

TEST_CASE("a failure during session handoffs leaves no gap and no repeat in anyone's reliable messages") {
    const char* const asked = std::getenv("LPL_MESH_SEEDS");
    const uint64_t seed = GENERATE_COPY(range<uint64_t>(0, asked != nullptr ? std::stoul(asked) : 6));
    CAPTURE(seed);
    Script script;
    script.tick = [](lpl_actor me) {
        const auto tick = static_cast<uint32_t>(host->tick(me));
        host->send_all(me, LPL_RELIABLE, &tick, sizeof tick);
    };
    const Posts field;
    SimulatedMesh mesh(field.settings, field.scene, 4, seed, set_up({&script}).value());
    mesh.run_until_whole();
    for (uint64_t player = 1; player <= 24; ++player) {
        mesh.join(player, mesh["a"]);
    }
    mesh.run(30);
    double angle = 0;
    mesh.watch = [&] {
        angle += 0.07;
        double own = angle;
        for (VirtualClient& client : mesh.clients) {
            ++own;
            client.input = heading(static_cast<float>(std::cos(own)), static_cast<float>(std::sin(own)));
            client.take_events();
        }
    };
    Random random(seed);
    mesh.run(30 + random.below(60));
    Host& victim = *std::next(mesh.hosts.begin(), random.below(4));
    // Its last tick messages reach only some.
    mesh.cuts.insert({victim.name, std::next(mesh.hosts.begin(), random.below(4))->name});
    mesh.run(random.below(3));
    victim.frozen = true;
    mesh.run(240);
    victim.frozen = false;
    mesh.cuts.clear();
    mesh.run_until_whole();
    mesh.run(60);

    size_t playing = 0;
    for (const VirtualClient& client : mesh.clients) {
        REQUIRE(!client.messages.empty());
        const auto first = ByteReader(client.messages.front().second).get<uint32_t>();
        uint32_t next = first;
        CHECK(std::ranges::all_of(
            client.messages, [&](const auto& message) { return message.second == numbered(next++, 4); }));
        CHECK((client.connected() ? next + 30 > mesh.tick() : client.reason() == LPL_REASON_SERVER_STOPPING));
        playing += client.connected();
    }
    CHECK(playing > 0);
    CHECK(mesh["a"].simulation->players().all().size() >= playing);
}

TEST_CASE("with the store down, all nodes hold once the reliable messages have no room, and none is lost") {
    Script script;
    uint32_t sent = 0;
    uint32_t wanted = 0;
    script.tick = [&](lpl_actor me) {
        if (sent < wanted) {
            const Bytes message = numbered(sent++, 4000);
            CHECK(host->send_all(me, LPL_RELIABLE, message.data(), message.size()) == LPL_OK);
        }
    };
    Posts field;
    field.settings.game.max_effect_bytes = 200'000;
    SimulatedMesh mesh(field.settings, field.scene, 2, 1, set_up({&script}).value());
    mesh.run_until_whole();
    VirtualClient& client = mesh.join(1, mesh["a"]);
    mesh.run(60);
    const auto set_store = [&](bool up) {
        for (Host& each : mesh.hosts) {
            each.parts->reachability.store = up;
        }
    };
    set_store(false);
    wanted = 80;
    mesh.run(100);
    const Tick held_at = mesh.tick();
    mesh.run(200);
    client.take_events();
    CHECK((mesh.tick() == held_at && sent <= 52 && client.messages.empty()));
    for (Host& each : mesh.hosts) {
        CHECK(each.parts->server->counters().hold == Hold::reliable_messages);
    }

    set_store(true);
    mesh.run_until([&] {
        client.take_events();
        return client.messages.size() == wanted;
    });
    for (uint32_t number = 0; number < wanted; ++number) {
        REQUIRE(client.messages[number].second == numbered(number, 4000));
    }
    CHECK(client.connected());
}

TEST_CASE("arena puts no pickup into a wall that its leader could not see") {
    Posts field;
    for (PlacedBody& post : field.scene.bodies) {
        post.body.half_size = {2.5_fx, 3.9_fx, 2.5_fx};
        post.body.position.y = post.body.half_size.y.raw;
    }
    const PluginSettings settings{
        .load = {LPL_ARENA},
        .options = {{"arena.pickups", parse_toml("count = 100", "").value().children.front()}}};
    SimulatedMesh mesh(field.settings, field.scene, 4, 1, Plugins::load(settings, {}).value());
    mesh.run_to_tick(30);
    size_t pickups = 0;
    size_t buried = 0;
    for (Host& each : mesh.hosts) {
        const World& world = each.simulation->world();
        world.for_each_chunk([&](const Chunk& chunk) {
            for (uint32_t row = 0; row < chunk.size(); ++row) {
                if ((chunk[column::traits][row] & trait::trigger) != 0 &&
                    !world.registry().is_ghost(chunk[column::slot][row])) {
                    ++pickups;
                    buried += std::ranges::any_of(field.scene.bodies, [&](const PlacedBody& post) {
                        return Box::around(post.body.position, post.body.half_size).meets(chunk.box(row));
                    });
                }
            }
        });
    }
    CHECK(pickups == 100);
    CHECK(buried == 0);
}
