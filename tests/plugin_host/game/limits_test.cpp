#include "plugin_host/script.hpp"
#include "support/mischief.hpp"

#include <catch2/catch.hpp>

#include <set>

using namespace lpl;
using namespace lpl::test;

TEST_CASE("of the handlers that try to found one guild in a tick, only the first does") {
    const bool check = GENERATE(false, true);
    Script script;
    lpl_table_id guilds{};
    script.setup = [&] { guilds = host->add_table(script.self, "guilds"); };
    script.join = [&](lpl_actor me, const lpl_player* player, const lpl_grant*) {
        if (int64_t founder = 0; host->lookup(me, guilds, 7, &founder) == LPL_ERROR_NOT_FOUND) {
            host->update(me, guilds, 7, LPL_UPDATE_SET, static_cast<int64_t>(player->id));
            host->update(me, guilds, 1, LPL_UPDATE_ADD, 1);
        }
    };
    script.tick = [&](lpl_actor me) {
        lpl_entry entries[4];
        host->update(me, guilds, 0, LPL_UPDATE_SET,
                     static_cast<int64_t>(host->entries(me, guilds, 1, entries, 4)));
    };
    Play play(set_up({&script}), {}, small_world(), 1, check);
    play.stage.frame.joins = {PlayerId{5}, PlayerId{3}};
    play.run(1);
    const Tables& tables = play.stage->tables();
    CHECK((tables.find(0, 7) == 3 && tables.find(0, 1) == 1 && tables.find(0, 0) == 2));
    CHECK(!play.game->fault());
}

TEST_CASE("at the limits, each update and timer that is accepted is applied, on any thread count") {
    constexpr uint32_t bodies = 40;
    Scene scene;
    for (uint32_t index = 0; index < bodies; ++index) {
        scene.add(box(point(200.0 * index, 0.5, 0)));
    }
    SimulationSettings settings = small_world();
    settings.game.max_table_entries = 5;
    settings.game.max_timers = 5;
    std::set<uint64_t> hashes;
    for (const auto& [workers, check] : {std::pair(1U, false), {4U, false}, {2U, true}}) {
        Script script;
        lpl_table_id scores{};
        lpl_timer_id fuse{};
        std::atomic<uint32_t> updates = 0;
        std::atomic<uint32_t> timers = 0;
        const auto ask = [&](lpl_actor me, uint64_t id) {
            updates +=
                host->update(me, scores, id + 100 * host->tick(me), LPL_UPDATE_ADD, 1) == LPL_OK ? 1 : 0;
            if (id % 2 == host->tick(me) % 2) {
                timers += host->start_timer(me, id, fuse, 99, 0) == LPL_OK ? 1 : 0;
            }
        };
        script.setup = [&] {
            scores = host->add_table(script.self, "scores");
            fuse = script.timer("fuse", [](lpl_actor, int64_t) {});
            script.system({.name = "ask"}, [&](const lpl_batch* batch) {
                for (uint32_t row = 0; row < batch->count; ++row) {
                    ask(lpl_row(batch, row), batch->ids[row]);
                }
            });
        };
        Play play(set_up({&script}), scene, settings, workers, check);
        play.run(2);
        const SimulationCounters counters = play.stage->counters();
        const uint32_t runs = check ? 2 : 1;
        CHECK((updates == runs * bodies && counters.table_entries == bodies));
        CHECK((timers == runs * bodies / 2 && counters.timers == bodies / 2));
        CHECK((counters.refused_table_entries == bodies && counters.refused_timers == bodies / 2));
        CHECK(!play.game->fault());
        hashes.insert(play.stage->hash());

        // Over the limit, a restart keeps them all.
        Play restarted(set_up({&script}), {}, settings);
        REQUIRE(copy_state(*play.stage, *restarted.stage));
        CHECK(restarted.stage->hash() == play.stage->hash());
    }
    CHECK(hashes.size() == 1);
}

TEST_CASE("at the limit on commands, a handler's call is refused whole or applied whole") {
    const bool check = GENERATE(false, true);
    Script script;
    std::map<uint64_t, std::vector<lpl_result>> results;
    script.join = [&](lpl_actor me, const lpl_player* player, const lpl_grant*) {
        const lpl_body_def def = lpl_body_def_default();
        uint64_t id = 0;
        results[player->id] = {host->spawn(me, &def, &id),
                               host->rename(me, id, std::to_string(player->id).c_str()),
                               host->coast(me, player->avatar)};
    };
    SimulationSettings settings = small_world();
    settings.world.max_commands = 4;
    Play play(set_up({&script}), {}, settings, 1, check);
    play.stage.frame.joins = {PlayerId{1}, PlayerId{2}, PlayerId{3}};
    play.run(1);
    CHECK(results[2] == std::vector{LPL_OK, LPL_OK, LPL_OK});
    CHECK(results[3] == std::vector{LPL_ERROR_FULL, LPL_ERROR_NOT_FOUND, LPL_ERROR_FULL});
    CHECK(play.stage->world().entity_count() == 5);
    CHECK(play.stage->world().relations().named("2") != EntityId::none);
    CHECK(play.stage->counters().world.refused_queue_full == 2);
    CHECK(!play.game->fault());
}

TEST_CASE("a handler is told that a name is taken, unless an earlier command frees it") {
    const bool check = GENERATE(false, true);
    Scene scene;
    const EntityId cart = scene.add(box(point(0, 0.5, 0)));
    const EntityId load = scene.add(box(point(0, 2, 0)));
    const EntityId wall = scene.add(box(point(9, 0.5, 0), vec(1, 1, 1), trait::fixed));
    scene.names = {{load, *Name::from("flag")}, {wall, *Name::from("wall")}};
    scene.attachments = {{load, {cart, vec(0, 1.5, 0)}}};
    Script script;
    script.start = [&](lpl_actor me) {
        const uint64_t first = spawn(me, 20, 0);
        const uint64_t second = spawn(me, 30, 0);
        CHECK(host->rename(me, first, "flag") == LPL_ERROR_ACCESS);
        host->despawn(me, static_cast<uint64_t>(cart));
        CHECK(host->rename(me, first, "flag") == LPL_OK);
        CHECK(host->rename(me, second, "flag") == LPL_ERROR_ACCESS);
        CHECK(host->rename(me, static_cast<uint64_t>(wall), "") == LPL_OK);
        CHECK(host->rename(me, second, "wall") == LPL_OK);
        CHECK(host->push(me, static_cast<uint64_t>(wall), {1, 0, 0}) == LPL_ERROR_ACCESS);
    };
    script.tick = [&](lpl_actor me) {
        CHECK(host->rename(me, spawn(me, 40, 0), "wall") == LPL_ERROR_ACCESS);
    };
    Play play(set_up({&script}), scene, small_world(), 1, check);
    play.run(1);
    const Relations& relations = play.stage->world().relations();
    CHECK(play.stage.at(relations.named("flag"), axis_x) == 20);
    CHECK(play.stage.at(relations.named("wall"), axis_x) == 30);
    CHECK(play.stage->counters().world.refused_invalid == 4);
    CHECK(!play.game->fault());
}
