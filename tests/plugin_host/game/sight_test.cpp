#include "plugin_host/adapter/scene_extractor.hpp"
#include "plugin_host/script.hpp"
#include "support/mischief.hpp"
#include "world/sight.hpp"

#include <catch2/catch.hpp>
#include <fmt/ranges.h>

using namespace lpl;
using namespace lpl::test;
using Catch::Contains;

namespace {

constexpr uint64_t red_team = 7;
constexpr uint64_t blue_team = UINT64_MAX;
constexpr uint64_t onlooker = 9;

/// Three players and the boxes 1 to 3, in a game that runs a test's lambdas under the check for determinism.
struct SightGame {
    explicit SightGame(unsigned workers = 1) {
        script.setup = [this] {
            chest = script.component("chest", LPL_PUBLIC);
            script.field(chest, "gold", LPL_TYPE_U32, 0, LPL_GROUP_ONLY);
            mark = script.component("mark");
            script.system({.name = "visit", .with = "mark"}, [this](const lpl_batch* batch) {
                for (uint32_t row = 0; row < batch->count && for_row; ++row) {
                    for_row(lpl_row(batch, row));
                }
            });
        };
        script.tick = [this](lpl_actor me) {
            if (on_tick) {
                on_tick(me);
            }
        };
        SimulationSettings settings = small_world();
        settings.max_absent_players = 10;
        Scene scene;
        for (uint32_t index = 0; index < 3; ++index) {
            scene.bodies.push_back({World::id_for(0, index), box(point(10.0 + 3 * index, 0.5, 10))});
        }
        play = std::make_unique<Play>(set_up({&script}), scene, settings, workers, true);
        for (uint64_t player = 1; player <= 3; ++player) {
            play->stage.join(PlayerId{player}, point(3.0 * static_cast<double>(player), 0.9, 20));
        }
    }

    void in_handler(std::function<void(lpl_actor)> work) {
        on_tick = std::move(work);
        play->run(1);
        on_tick = nullptr;
        REQUIRE(!play->game->fault());
    }
    /// For each entity that has `mark`.
    void in_system(std::function<void(lpl_actor)> work) {
        for_row = std::move(work);
        play->run(1);
        for_row = nullptr;
        REQUIRE(!play->game->fault());
    }

    [[nodiscard]] World& world() const { return play->stage->world(); }
    [[nodiscard]] EntityView at(uint64_t id) const { return world().find(EntityId{id}); }
    [[nodiscard]] uint64_t avatar(uint64_t player) const {
        return static_cast<uint64_t>(play->stage->avatar_of(PlayerId{player}));
    }
    [[nodiscard]] Viewer viewer(uint64_t player) const {
        return {world(), PlayerId{player}, world().registry().slot_of(EntityId{avatar(player)})};
    }
    /// Which of the players and the spectator may see the entity, such as "1 3 9".
    [[nodiscard]] std::string seen_by(uint64_t id) const {
        std::vector<uint64_t> players{1, 2, 3, onlooker};
        std::erase_if(players, [&](uint64_t player) { return !viewer(player).may_see(at(id)); });
        return fmt::to_string(fmt::join(players, " "));
    }
    [[nodiscard]] uint64_t chest_group(uint64_t id) const {
        return at(id).value(
            Column<uint64_t>{world().schema().find("chest.gold")->sharing.group_column.value()});
    }

    Script script;
    lpl_component_id chest{};
    lpl_component_id mark{};
    std::function<void(lpl_actor)> on_tick;
    std::function<void(lpl_actor)> for_row;
    std::unique_ptr<Play> play;
};

} // namespace

TEST_CASE_METHOD(SightGame, "an entity is hidden from players, from groups, and from all but a group") {
    CHECK(seen_by(1) == "1 2 3 9");
    in_handler([](lpl_actor me) {
        CHECK(!host->in_group(me, 1, red_team));
        CHECK(host->join_group(me, 1, red_team) == LPL_OK);
        CHECK(host->in_group(me, 1, red_team));
        host->join_group(me, 2, red_team);
        host->join_group(me, 2, blue_team);
        host->hide_from_player(me, 1, onlooker, true);
        host->hide_from_player(me, 1, 2, true);
        host->hide_from_group(me, 2, red_team, true);
        host->show_only_to(me, 3, red_team);
    });
    CHECK(seen_by(1) == "1 3");
    CHECK(seen_by(2) == "3 9");
    CHECK(seen_by(3) == "1 2");

    in_handler([](lpl_actor me) {
        host->hide_from_player(me, 1, onlooker, false);
        host->leave_group(me, 2, red_team);
        host->join_group(me, 3, red_team);
        host->hide_from_player(me, 3, 1, true);
    });
    CHECK(seen_by(1) == "1 3 9");
    CHECK(seen_by(2) == "2 9");
    CHECK(seen_by(3) == "3");
    CHECK((viewer(2).in_group(blue_team) && !viewer(2).in_group(0) && !viewer(onlooker).in_group(red_team)));
}

TEST_CASE_METHOD(SightGame, "a hidden parent hides its children, but never a player's own avatar") {
    in_handler([&](lpl_actor me) {
        host->attach(me, 2, avatar(1), {0, LPL_Q16(2), 0}, false);
        host->attach(me, avatar(1), 1, {0, LPL_Q16(2), 0}, false);
        host->show_only_to(me, 1, red_team);
        host->join_group(me, 3, red_team);
        host->hide_from_player(me, avatar(1), 1, true);
    });
    CHECK(seen_by(1) == "3");
    CHECK(seen_by(avatar(1)) == "1 3");
    CHECK(seen_by(2) == "1 3");
    in_handler([](lpl_actor me) { host->hide_from_player(me, 2, 1, true); });
    CHECK(seen_by(2) == "3");
    in_handler([&](lpl_actor me) { host->detach(me, avatar(1)); });
    CHECK(seen_by(2) == "2 3 9");
}

TEST_CASE("an entity that is spawned and hidden in one call is hidden from its first tick") {
    const bool from_system = GENERATE(false, true);
    SightGame game;
    const auto lay_trap = [&](lpl_actor me) {
        const uint64_t trap = spawn(me, 500, 500);
        host->hide_from_player(me, trap, 2, true);
        host->give(me, trap, game.chest);
        host->share(me, trap, game.chest, red_team);
        host->set_view_distance(me, trap, LPL_Q16(300));
        CHECK(host->show_only_to(me, trap, trap) == LPL_ERROR_ARGUMENT);
    };
    if (from_system) {
        game.in_handler([&](lpl_actor me) { host->give(me, 1, game.mark); });
        game.in_system(lay_trap);
    } else {
        game.in_handler(lay_trap);
    }
    const std::vector<uint64_t> traps = game.play->all_with("chest");
    REQUIRE(traps.size() == 1);
    CHECK(game.seen_by(traps[0]) == "1 3 9");
    CHECK(game.chest_group(traps[0]) == red_team);
    CHECK(game.at(traps[0]).value(column::view_distance) == metres(300));
}

TEST_CASE("rules that systems give leave one hash on any number of threads") {
    const auto hash_on = [](unsigned workers) {
        SightGame game(workers);
        game.in_handler([&](lpl_actor me) {
            for (int index = 0; index < 40; ++index) {
                host->give(me, spawn(me, 200.0 * index, -50), game.mark);
            }
        });
        game.in_system([](lpl_actor me) {
            host->join_group(me, 1 + me.id % 3, me.id);
            host->hide_from_group(me, 1, me.id, true);
            host->show_only_to(me, 2, me.id);
            host->set_priority(me, me.id, LPL_Q16(3));
        });
        CHECK(IdSet(game.at(1).blob(column::hidden_from_groups)).size() == 40);
        CHECK(game.seen_by(1) == "9");
        return game.play->stage->hash();
    };
    CHECK(hash_on(1) == hash_on(3));
}

TEST_CASE("each rule changes the hash and is reported, and taking it back restores the hash") {
    using Rule = std::function<void(lpl_actor, bool)>;
    const std::pair<Rule, bool> rules[] = {
        {[](lpl_actor me, bool on) { host->hide_from_player(me, 1, 0, on); }, false},
        {[](lpl_actor me, bool on) { host->hide_from_group(me, 1, red_team, on); }, false},
        {[](lpl_actor me, bool on) { host->show_only_to(me, 1, on ? red_team : 0); }, false},
        {[](lpl_actor me, bool on) { host->set_view_distance(me, 1, on ? LPL_Q16(4096) : 0); }, false},
        {[](lpl_actor me, bool on) { host->set_priority(me, 1, on ? LPL_Q16(2) : LPL_Q16(1)); }, false},
        {[](lpl_actor me, bool on) { (on ? host->join_group : host->leave_group)(me, 1, red_team); }, true},
        {[](lpl_actor me, bool on) { host->set_view_radius(me, 1, on ? LPL_Q16(300) : 0); }, true},
    };
    SightGame game;
    SightGame plain;
    Changes& changes = game.world().track_changes();
    for (const auto& entry : rules) {
        const bool is_players = entry.second;
        const uint64_t target = is_players ? game.avatar(1) : 1;
        for (const bool on : {true, false}) {
            changes.clear();
            game.in_handler([&](lpl_actor me) { entry.first(me, on); });
            plain.play->run(1);
            CHECK((game.play->stage->hash() != plain.play->stage->hash()) == on);
            CHECK(changes.slots.contains(game.at(target)[column::slot]));
            CHECK((sight_stamp(game.at(target)) != 0) == (on && !is_players));
            CHECK((game.viewer(1).stamp() != 0) == (on && is_players));
        }
    }
}

TEST_CASE_METHOD(SightGame, "a rule that changes nothing gives a chunk no columns") {
    in_handler([](lpl_actor me) {
        CHECK(host->hide_from_player(me, 1, 2, false) == LPL_OK);
        CHECK(host->set_priority(me, 1, LPL_Q16(1)) == LPL_OK);
        CHECK(host->leave_group(me, 1, red_team) == LPL_OK);
    });
    CHECK(!at(1).chunk->has(ColumnGroup::sight));
}

TEST_CASE_METHOD(SightGame, "rules last through a change of chunk, a player's absence and a saved state") {
    in_handler([](lpl_actor me) {
        host->join_group(me, 1, red_team);
        host->set_view_radius(me, 1, LPL_Q16(300));
        host->hide_from_group(me, 1, red_team, true);
        host->teleport(me, 1, to_abi(point(-900, 0.5, 900)));
    });
    play->stage.frame.leaves = {PlayerId{1}};
    play->run(2);
    in_handler([](lpl_actor me) {
        CHECK(!host->in_group(me, 1, red_team));
        CHECK(host->leave_group(me, 1, red_team) == LPL_ERROR_NOT_FOUND);
    });
    play->stage.frame.joins = {PlayerId{1}};
    play->run(1);
    CHECK(seen_by(1) == "2 3 9");

    SightGame copy;
    REQUIRE(copy_state(*play->stage, *copy.play->stage));
    CHECK(copy.play->stage->hash() == play->stage->hash());
    CHECK(copy.seen_by(1) == "2 3 9");
    CHECK(copy.viewer(1).view_radius() == metres(300));
}

TEST_CASE_METHOD(SightGame, "a component is shared with one group, until it is taken") {
    CHECK(world().schema().find("chest.gold")->sharing.visibility == Visibility::group);
    in_handler([&](lpl_actor me) {
        CHECK(host->share(me, 1, chest, red_team) == LPL_ERROR_NOT_FOUND);
        CHECK(host->share(me, 1, mark, red_team) == LPL_ERROR_ACCESS);
        CHECK(host->share(me, 1, {77}, red_team) == LPL_ERROR_ARGUMENT);
        host->give(me, 1, chest);
        CHECK(host->share(me, 1, chest, red_team) == LPL_OK);
        CHECK(host->share(me, 1, chest, blue_team) == LPL_OK);
    });
    CHECK(chest_group(1) == blue_team);
    CHECK_THAT(play->log, Contains("nothing is LPL_GROUP_ONLY in the component mark"));
    in_handler([&](lpl_actor me) {
        host->take(me, 1, chest);
        host->give(me, 1, chest);
    });
    CHECK(chest_group(1) == 0);
}

TEST_CASE_METHOD(SightGame, "a rule that is out of range or past a limit is refused at the call") {
    in_handler([](lpl_actor me) {
        for (const lpl_result result :
             {host->join_group(me, 1, 0), host->hide_from_group(me, 1, 0, true),
              host->set_view_distance(me, 1, -1), host->set_view_distance(me, 1, LPL_Q16(4096) + 1),
              host->set_view_radius(me, 1, -1), host->set_view_radius(me, 1, LPL_Q16(4096) + 1),
              host->set_priority(me, 1, 0), host->set_priority(me, 1, LPL_Q16(256) + 1)}) {
            CHECK(result == LPL_ERROR_ARGUMENT);
        }
        CHECK(host->join_group(me, onlooker, red_team) == LPL_ERROR_NOT_FOUND);
        CHECK(host->show_only_to(me, 12345, red_team) == LPL_ERROR_NOT_FOUND);

        const auto accepted = [](const std::function<lpl_result(uint64_t)>& add) {
            uint64_t count = 0;
            while (count < 2000 && add(count + 1) == LPL_OK) {
                ++count;
            }
            CHECK(add(5000) == LPL_ERROR_FULL);
            return count;
        };
        CHECK(accepted([&](uint64_t group) { return host->join_group(me, 1, group); }) == 256);
        CHECK(host->join_group(me, 1, 5) == LPL_OK);
        for (const uint64_t entity : {uint64_t{1}, spawn(me, 0, 0)}) {
            CHECK(accepted([&](uint64_t id) { return host->hide_from_player(me, entity, id, true); }) ==
                  1024);
            CHECK(accepted([&](uint64_t id) { return host->hide_from_group(me, entity, id, true); }) == 64);
        }
    });
}

TEST_CASE_METHOD(SightGame, "systems that pass a list's limit together lose no rule") {
    in_handler([&](lpl_actor me) {
        for (int index = 0; index < 100; ++index) {
            host->give(me, spawn(me, 2.0 * index, -50), mark);
        }
    });
    in_system([](lpl_actor me) { CHECK(host->hide_from_group(me, 1, me.id, true) == LPL_OK); });
    CHECK(IdSet(at(1).blob(column::hidden_from_groups)).size() == 100);
    in_system([](lpl_actor me) { CHECK(host->hide_from_group(me, 1, red_team, true) == LPL_ERROR_FULL); });
}

TEST_CASE_METHOD(SightGame,
                 "a picture lacks what is hidden from its player, and an operator's lacks nothing") {
    in_handler([&](lpl_actor me) {
        host->hide_from_player(me, 2, 1, true);
        host->show_only_to(me, avatar(2), red_team);
    });
    SceneExtractor extractor(world(), play->stage->players(), play->plugins->declarations(), 100);
    const auto ids_for = [&](uint64_t own) {
        Picture picture;
        extractor.extract(picture, {}, metres(100), EntityId{own}, LPL_CONTENT_AVATARS);
        std::vector<uint64_t> ids;
        for (const lpl_entity& entity : picture.entities) {
            ids.push_back(entity.id);
        }
        return ids;
    };
    CHECK(ids_for(avatar(1)) == std::vector<uint64_t>{1, 3, avatar(1), avatar(3)});
    CHECK(ids_for(0).size() == 6);
}

TEST_CASE("what plugins reveal adds up") {
    Script first("first");
    Script second("second");
    first.setup = [&] { host->reveal(first.self, LPL_REVEAL_NAMES); };
    second.setup = [&] { host->reveal(second.self, LPL_REVEAL_PLAYERS); };
    CHECK(Play(set_up({&first, &second})).stage->world().schema().revealed() ==
          (reveal::names | reveal::players));
}

TEST_CASE("a saved world loses nothing that it needs when a field stops being for a group") {
    const auto schema_with = [](lpl_visibility visibility) {
        Script script;
        script.setup = [&] { script.field(script.component("chest"), "gold", LPL_TYPE_U32, 0, visibility); };
        const std::unique_ptr<Plugins> plugins = set_up({&script}).value();
        return parse_schema(plugins->declarations().state_of(*plugins->all()[0]));
    };
    const SchemaChange change = compare_schemas(schema_with(LPL_GROUP_ONLY), {}, schema_with(LPL_PUBLIC), {});
    CHECK(change.losses.size() == 1);
    CHECK(!change.has_unintended_loss());
}
