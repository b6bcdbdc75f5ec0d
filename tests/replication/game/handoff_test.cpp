#include "lpl/prediction.h"
#include "mesh/simulated_mesh.hpp"
#include "replication/game/game_data.hpp"

#include <catch2/catch.hpp>

#include <cmath>

using namespace lpl;
using namespace lpl::test;
using testing::VirtualClient;

TEST_CASE("a player's text, array, groups and tables stay right as they are handed from node to node") {
    const bool lossy = GENERATE(false, true);
    CAPTURE(lossy);
    constexpr uint64_t party = 7;
    Script script;
    lpl_component_id hero{}, safe{};
    lpl_field_id motto{}, laps{}, own_safe{}, own_spy{}, code{};
    lpl_table_id board{}, plans{};
    script.setup = [&] {
        hero = script.component("hero");
        motto = add_bytes_field(script, hero, "motto", LPL_TYPE_TEXT, LPL_PUBLIC);
        laps = add_bytes_field(script, hero, "laps", LPL_TYPE_ARRAY, LPL_OWNER_ONLY, 0, sizeof(uint64_t));
        own_safe = script.field(hero, "safe", LPL_TYPE_ENTITY, 0, LPL_PUBLIC);
        own_spy = script.field(hero, "spy", LPL_TYPE_ENTITY, 0, LPL_PUBLIC);
        safe = script.component("safe");
        code = add_bytes_field(script, safe, "code", LPL_TYPE_TEXT, LPL_GROUP_ONLY);
        board = add_shared_table(script, "board", LPL_PUBLIC);
        plans = add_shared_table(script, "plans", LPL_GROUP_ONLY, 32);
    };
    script.join = [&](lpl_actor me, const lpl_player* player, const lpl_grant*) {
        if (player->id != 1) {
            host->teleport(me, player->avatar, to_abi(point(-8, 0.9, 8)));
            return;
        }
        host->give(me, player->avatar, hero);
        host->join_group(me, player->id, party);
        host->share_table(me, plans, party);
        host->update_bytes(me, plans, 1, "north", 5);

        const uint64_t made = spawn(me, 8, 8, LPL_BODY_STATIC);
        host->give(me, made, safe);
        set_text(me, made, code, "1234");
        host->share(me, made, safe, party);
        host->set(me, player->avatar, own_safe, static_cast<int64_t>(made));

        const uint64_t lurking = spawn(me, -8, -8);
        host->hide_from_group(me, lurking, party, true);
        host->set(me, player->avatar, own_spy, static_cast<int64_t>(lurking));
    };
    // What the game has written, whichever node it ran on.
    bool is_writing = true;
    uint64_t last_lap = 0;
    std::vector<uint64_t> all_laps;
    script.input = [&](lpl_actor me, const lpl_player* player, uint32_t) {
        if (player->id == 1 && is_writing && host->tick(me) % 7 == 0) {
            const auto slot = static_cast<uint32_t>(++last_lap % 300);
            set_text(me, player->avatar, motto, fmt::format("lap {}", last_lap));
            host->set_elements(me, player->avatar, laps, slot, &last_lap, 1);
            host->update(me, board, 1, LPL_UPDATE_ADD, 1);
            all_laps.resize(std::max<size_t>(all_laps.size(), slot + 1));
            all_laps[slot] = last_lap;
        }
    };

    SimulationSettings settings = small_world();
    settings.world.chunk_metres = 16;
    // Bodies on every side of the origin, so that the borders between four nodes go through it.
    Scene scene;
    for (int index = 0; index < 256; ++index) {
        scene.add(box(point(8 * (index % 16) - 60, 0.5, 8 * (index >> 4) - 60), vec(1, 1, 1), trait::fixed));
    }
    scene.spawn_areas.push_back({{}, 1_fx, 1_fx});
    SimulatedMesh mesh(settings, scene, 4, 1, set_up({&script}).value());
    mesh.run_until_whole();
    const VirtualClient& bystander = mesh.join(2, mesh.hosts.back());
    mesh.run(60);
    VirtualClient& walker = mesh.join(1, mesh.hosts.front());
    mesh.run(120);
    const uint64_t avatar = walker.avatar().id;
    const auto safe_id = static_cast<uint64_t>(number_at(walker, avatar, "hero.safe").value());
    const auto spy_id = static_cast<uint64_t>(number_at(walker, avatar, "hero.spy").value());
    mesh.network.set_conditions(
        {.delay_ns = 15 * ns_per_ms, .jitter_ns = lossy ? 30 * ns_per_ms : 0, .loss = lossy ? 0.1 : 0});

    // No value may lapse or leak for a moment either.
    for (uint32_t turn = 0; walker.stats().hops < 12; ++turn) {
        CAPTURE(turn, walker.stats().hops);
        REQUIRE(turn < 3000);
        // It chases a point that circles the origin.
        const lpl_entity self = walker.avatar();
        walker.input = lpl_input_default();
        walker.input->move_x = static_cast<float>(3 * std::cos(turn / 30.0) - self.position[0]);
        walker.input->move_z = static_cast<float>(3 * std::sin(turn / 30.0) - self.position[2]);
        mesh.run(1);
        REQUIRE(walker.connected());
        REQUIRE(bytes_at(walker, avatar, "hero.motto").starts_with("lap "));
        REQUIRE(bytes_at(walker, safe_id, "safe.code") == "1234");
        REQUIRE(table_at(walker, "game.plans") == "1=north ");
        REQUIRE_FALSE(sees(walker, spy_id));
        REQUIRE(bytes_at(bystander, safe_id, "safe.code") == "");
        REQUIRE(bytes_at(bystander, avatar, "hero.laps") == "");
    }

    is_writing = false;
    walker.input = lpl_input_default();
    mesh.run(300);
    CHECK(bytes_at(walker, avatar, "hero.laps") ==
          as_string(all_laps.data(), all_laps.size() * sizeof(uint64_t)));
    for (const VirtualClient* client : std::array<const VirtualClient*, 2>{&walker, &bystander}) {
        CHECK(bytes_at(*client, avatar, "hero.motto") == fmt::format("lap {}", last_lap));
        CHECK(table_at(*client, "game.board") == fmt::format("1={} ", last_lap));
    }
    CHECK(sees(bystander, spy_id));
    CHECK(table_at(bystander, "game.plans") == "");
    CHECK(mesh.plugins->all()[0]->mistakes == 0);
}

TEST_CASE("a player's input reaches the body that they control on another node, however far it goes") {
    Script script;
    script.join = [](lpl_actor me, const lpl_player* player, const lpl_grant*) {
        lpl_movement_rules rules = lpl_movement_rules_default();
        rules.walk_speed = LPL_Q16(40);
        const uint64_t drone = spawn(me, 12, 12);
        host->teleport(me, player->avatar, to_abi(point(12, 0.9, 4)));
        host->set_movement_rules(me, drone, &rules);
        host->control(me, player->id, drone);
    };
    SimulationSettings settings = small_world();
    settings.world.chunk_metres = 16;
    Scene scene;
    for (int index = 0; index < 256; ++index) {
        scene.add(box(point(8 * (index % 16) - 60, 9, 8 * (index >> 4) - 60), vec(1, 1, 1), trait::fixed));
    }
    SimulatedMesh mesh(settings, scene, 4, 1, set_up({&script}).value());
    mesh.run_until_whole();
    VirtualClient& pilot = mesh.join(1, mesh.hosts.front());
    pilot.input = lpl_input_default();
    mesh.run(180);
    lpl_movement_info info = lpl_movement_info_default();
    REQUIRE(lpl_client_movement(pilot.handle, &info));
    const EntityId drone{info.entity};
    const EntityId avatar{info.controller};
    REQUIRE(avatar != EntityId::none);

    const uint64_t corrections = pilot.stats().corrections;
    pilot.input->move_x = -1;
    mesh.run(80);
    CHECK(mesh.owner_of(drone) != mesh.owner_of(avatar));
    CHECK(pilot.stats().corrections == corrections);
    mesh.run(600);
    CHECK(to_double(mesh.find(drone).position().x) < -400);
    CHECK(mesh.find(avatar).position().x == metres(12));
    CHECK(mesh.plugins->all()[0]->mistakes == 0);
}
