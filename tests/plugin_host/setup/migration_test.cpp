#include "plugin_host/script.hpp"
#include "sim/scene_edits/diff.hpp"
#include "support/mischief.hpp"
#include "world/serial/entity_bundle.hpp"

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

namespace {

/// One world under one version of its game after another.
struct Upgraded {
    Upgraded() { settings.max_absent_players = 1; }

    void start(const Script& game, const Scene& scene = {}) {
        Plugins::Loaded loaded = set_up({&game});
        REQUIRE(refusal(loaded) == "");
        const Declarations& declarations = (*loaded)->declarations();
        GameSchema now = parse_schema(declarations.state_of(*game.self));
        now[{StateKind::plugin, game.name}];
        const SchemaChange change =
            compare_schemas(schema, settings.game.keys, now, declarations.migrations());
        REQUIRE(!change.has_unintended_loss());
        schema = std::move(now);
        settings.game.keys = change.keys;
        auto next = std::make_unique<Play>(std::move(loaded), scene, settings);
        REQUIRE((!play || copy_state(*play->stage, *next->stage)));
        play = std::move(next);
    }

    SimulationSettings settings = small_world();
    GameSchema schema;
    std::unique_ptr<Play> play;
};

} // namespace

TEST_CASE("a record of any age follows renames, and never gives a dropped value to a new field of its name") {
    Scene scene;
    const EntityId chest = scene.add(box(point(5, 0.5, 0)));
    lpl_component_id purse{};
    lpl_timer_id bell{};
    lpl_table_id bank{};
    int starts = 0;
    std::vector<int64_t> rang;
    const auto ring = [&](lpl_actor, int64_t value) { rang.push_back(value); };
    Script game;
    Script realm("realm");
    Upgraded world;

    game.setup = [&] {
        purse = game.component("purse");
        game.field(purse, "gold", LPL_TYPE_I16, -500);
        game.field(purse, "curse", LPL_TYPE_U8, 9);
        bell = game.timer("bell", ring);
        bank = host->add_table(game.self, "bank");
    };
    game.start = realm.start = [&](lpl_actor) { ++starts; };
    game.join = [&](lpl_actor me, const lpl_player* player, const lpl_grant*) {
        host->give(me, player->avatar, purse);
        host->give(me, static_cast<uint64_t>(chest), purse);
        host->start_timer(me, player->avatar, bell, 5, 33);
        host->update(me, bank, 4, LPL_UPDATE_SET, 44);
    };
    world.start(game, scene);
    world.play->stage.frame.joins = {PlayerId{1}};
    world.play->run(1);
    const EntityId avatar = world.play->stage->avatar_of(PlayerId{1});
    world.play->stage.frame.leaves = {PlayerId{1}};
    world.play->run(1);
    Bytes page;
    ByteWriter out(page);
    World& first = world.play->stage->world();
    write_bundle(out, first.copy_out({&chest, 1}), first.schema());
    first.take_out({&chest, 1});

    game.setup = [&] {
        game.field(game.component("wallet"), "coins", LPL_TYPE_I32);
        game.timer("alarm", ring);
        host->add_table(game.self, "vault");
        host->renamed(game.self, LPL_STATE_COMPONENT, "purse", "wallet");
        host->renamed(game.self, LPL_STATE_FIELD, "wallet.gold", "wallet.coins");
        host->renamed(game.self, LPL_STATE_TIMER, "bell", "alarm");
        host->renamed(game.self, LPL_STATE_TABLE, "bank", "vault");
        host->dropped(game.self, LPL_STATE_FIELD, "wallet.curse");
    };
    world.start(game);
    world.play->run(1);

    // It knows nothing of the first version, and takes two of its names for new fields.
    realm.setup = [&] {
        purse = realm.component("purse");
        realm.field(purse, "gold", LPL_TYPE_I16, 1);
        realm.field(purse, "curse", LPL_TYPE_U8, 2);
        realm.field(purse, "money", LPL_TYPE_I64);
        realm.timer("alarm", ring);
        bank = host->add_table(realm.self, "vault");
        host->renamed(realm.self, LPL_STATE_PLUGIN, "game", "realm");
        host->renamed(realm.self, LPL_STATE_COMPONENT, "wallet", "purse");
        host->renamed(realm.self, LPL_STATE_FIELD, "purse.coins", "purse.money");
    };
    world.start(realm);
    world.start(realm);
    Play& play = *world.play;
    ByteReader in(page);
    REQUIRE(play.stage->world().put_back(read_bundle(in, play.stage->row_configuration()).value(),
                                         play.stage->tick()));
    play.stage.frame.joins = {PlayerId{1}};
    play.run(6);

    for (const EntityId id : {chest, avatar}) {
        CHECK(play.value(static_cast<uint64_t>(id), "purse.money") == -500);
        CHECK(play.value(static_cast<uint64_t>(id), "purse.gold") == 1);
        CHECK(play.value(static_cast<uint64_t>(id), "purse.curse") == 2);
    }
    CHECK(rang == std::vector<int64_t>{33});
    CHECK(play.stage->tables().find(bank.index - 1, 4) == 44);
    CHECK(starts == 1);
}

TEST_CASE("a migration that makes no sense refuses the start") {
    Script game;
    const auto refusal_of = [&](const std::function<void()>& migrate) {
        game.setup = [&] {
            const lpl_component_id purse = game.component("purse");
            game.field(purse, "gold");
            game.field(purse, "gems");
            migrate();
        };
        return refusal(set_up({&game}));
    };
    const auto rename = [&](const char* former, const char* name) {
        host->renamed(game.self, LPL_STATE_FIELD, former, name);
    };
    using Catch::Contains;
    CHECK_THAT(refusal_of([&] { rename("purse.gold", "purse.coins"); }), Contains("has not declared"));
    CHECK_THAT(refusal_of([&] { rename("bag.gold", "purse.gold"); }), Contains("another component"));
    CHECK_THAT(refusal_of([&] { rename("coins", "gold"); }), Contains("component.field"));
    CHECK_THAT(refusal_of([&] { rename("purse.a#2", "purse.gold"); }), Contains("a name "));
    CHECK_THAT(refusal_of([&] {
                   rename("purse.gold", "purse.gems");
                   rename("purse.gems", "purse.gold");
               }),
               Contains("former name of itself"));
    CHECK_THAT(refusal_of([&] { host->retyped(game.self, {1}, LPL_TYPE_I64); }), Contains("its field"));
    CHECK_THAT(refusal_of([&] { host->dropped(game.self, LPL_STATE_TABLE, nullptr); }), Contains("a name "));
}

TEST_CASE("an edited scene changes only those values of a box that the game has left alone") {
    Script game;
    lpl_field_id gold{};
    game.setup = [&] {
        const lpl_component_id purse = game.component("purse");
        gold = game.field(purse, "gold");
        game.field(purse, "gems", LPL_TYPE_I32, 3);
    };
    game.start = [&](lpl_actor me) { host->set(me, 1, gold, 7); };
    Plugins::Loaded loaded = set_up({&game});
    const SimulationSettings settings = with_plugins(small_world(), **loaded);
    const auto chests = [&](uint32_t count, int64_t amount) {
        const ComponentSpec& purse = settings.game.components.front();
        Scene scene;
        for (uint32_t index = 0; index < count; ++index) {
            scene.add(box(point(5.0 * index, 0.5, 0), vec(1, 1, 1), trait::fixed));
        }
        scene.values = {{0, count, purse.presence, 1},
                        {0, count, purse.fields[0].place, amount},
                        {0, count, purse.fields[1].place, 3}};
        return scene;
    };
    Play play(std::move(loaded), chests(2, 100));
    play.run(1);
    const SceneOffer offer = SceneOffer::of(chests(3, 200), settings);
    play.stage.frame.scene_edit = diff_scene(offer, *play.stage).edit;
    play.run(1);
    const auto added = static_cast<uint64_t>(play.stage->scene_ledger().first_added());
    CHECK(play.value(1, "purse.gold") == 7);
    CHECK(play.value(2, "purse.gold") == 200);
    CHECK((play.value(added, "purse.gold") == 200 && play.value(added, "purse.gems") == 3));
    CHECK(!diff_scene(offer, *play.stage).edit);
}
