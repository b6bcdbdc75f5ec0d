#include "plugin_host/script.hpp"
#include "support/mischief.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;

TEST_CASE("a game that has changed finds its fields, timers and tables by name, also on an absent avatar") {
    SimulationSettings settings = small_world();
    settings.max_absent_players = 1;
    Scene scene;
    const auto plain = static_cast<uint64_t>(scene.add(box(point(0, 0.5, 0))));
    const auto owner = static_cast<uint64_t>(scene.add(box(point(5, 0.5, 0))));

    Script game;
    lpl_component_id tank{};
    lpl_component_id dropped{};
    lpl_timer_id timer{};
    lpl_table_id table{};
    game.setup = [&] {
        dropped = game.component("dropped");
        tank = game.component("tank");
        game.field(tank, "lost", LPL_TYPE_U64, 9);
        game.field(tank, "kept", LPL_TYPE_I32, 0);
        game.field(tank, "widened", LPL_TYPE_I8, -5);
        game.field(tank, "narrowed", LPL_TYPE_I64, -70'000);
        game.field(tank, "unsigned", LPL_TYPE_U32, UINT32_MAX);
        game.field(tank, "negative", LPL_TYPE_I32, -1);
        game.timer("lost", [](lpl_actor, int64_t) {});
        timer = game.timer("kept", [](lpl_actor, int64_t) {});
        host->add_table(game.self, "lost");
        table = host->add_table(game.self, "kept");
    };
    game.join = [&](lpl_actor me, const lpl_player* player, const lpl_grant* grant) {
        CHECK(!grant->returning);
        for (const uint64_t entity : {owner, player->avatar}) {
            host->give(me, entity, tank);
            host->give(me, entity, dropped);
            host->start_timer(me, entity, timer, 5, 33);
        }
        host->update(me, table, 4, LPL_UPDATE_SET, 44);
    };
    Play before(set_up({&game}), scene, settings);
    before.stage.frame.joins = {PlayerId{1}};
    before.run(1);
    const auto avatar = static_cast<uint64_t>(before.stage->avatar_of(PlayerId{1}));
    before.stage.frame.leaves = {PlayerId{1}};
    before.run(1);

    std::vector<int64_t> fired;
    int returns = 0;
    game.setup = [&] {
        tank = game.component("tank");
        game.field(tank, "gained", LPL_TYPE_I16, 12);
        game.field(tank, "unsigned", LPL_TYPE_I16);
        game.field(tank, "negative", LPL_TYPE_U64, 3);
        game.field(tank, "narrowed", LPL_TYPE_I16);
        game.field(tank, "widened", LPL_TYPE_I64);
        game.field(tank, "kept", LPL_TYPE_I32, 77);
        game.component("gained");
        game.timer("kept", [&](lpl_actor, int64_t value) { fired.push_back(value); });
        table = host->add_table(game.self, "kept");
    };
    game.join = [&](lpl_actor, const lpl_player*, const lpl_grant* grant) { returns += grant->returning; };
    std::vector<uint64_t> starts;
    game.start = [&](lpl_actor me) { starts.push_back(host->tick(me)); };
    Play after(set_up({&game}), {}, settings);
    REQUIRE(copy_state(*before.stage.operator->(), *after.stage.operator->()));
    after.stage.frame.joins = {PlayerId{1}};
    after.run(6);

    CHECK(returns == 1);
    // It had no such handler before, so its start is now, and only now.
    Play again(set_up({&game}), {}, settings);
    REQUIRE(copy_state(*after.stage.operator->(), *again.stage.operator->()));
    again.run(1);
    CHECK(starts == std::vector<uint64_t>{3});
    for (const uint64_t entity : {owner, avatar}) {
        CHECK(after.value(entity, "tank.gained") == 12);
        CHECK(after.value(entity, "tank.kept") == 0);
        CHECK(after.value(entity, "tank.widened") == -5);
        CHECK(after.value(entity, "tank.narrowed") == INT16_MIN);
        CHECK(after.value(entity, "tank.unsigned") == INT16_MAX);
        CHECK(after.value(entity, "tank.negative") == 0);
    }
    CHECK(after.stage[EntityId{plain}].value(
              Column<int16_t>{after.stage->world().schema().find("tank.gained")->place}) == 0);
    CHECK(after.all_with("gained").empty());
    CHECK(fired == std::vector<int64_t>{33, 33});
    CHECK(after.stage->tables().find(table.index - 1, 4) == 44);
}
