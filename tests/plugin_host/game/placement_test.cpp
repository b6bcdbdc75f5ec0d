// What a game sees of the placing of avatars, of crushes and of lost rides.

#include "plugin_host/script.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;

namespace {

constexpr PlayerId first_player{1};

} // namespace

TEST_CASE("a teleport into a box is put right before physics and before the snapshot, from any phase") {
    const lpl_phase phase = GENERATE(LPL_BEFORE_PHYSICS, LPL_AFTER_PHYSICS);
    Scene scene;
    scene.add(box(point(20, 2, 0), vec(4, 4, 4), trait::fixed));
    Script script;
    lpl_component_id mark{};
    script.setup = [&] {
        mark = script.component("mark");
        script.system({.phase = phase, .name = "warp", .with = "mark"}, [](const lpl_batch* batch) {
            const lpl_actor me = lpl_row(batch, 0);
            host->teleport(me, me.id, to_abi(point(21, 0.9, 0)));
        });
    };
    script.join = [&](lpl_actor me, const lpl_player* player, const lpl_grant*) {
        host->give(me, player->avatar, mark);
    };
    Play play(set_up({&script}), scene, small_world(), 1, true);
    play.stage.frame.joins = {first_player};
    play.run(1);
    CHECK(within(play.stage[play.stage->avatar_of(first_player)].position(), point(22.3, 0.9, 0), 2));
    CHECK_FALSE(play.game->fault());
}

TEST_CASE("players whom a game sends to one point as they join stand side by side") {
    Script script;
    script.join = [](lpl_actor me, const lpl_player* player, const lpl_grant*) {
        host->teleport(me, player->avatar, to_abi(point(50, 0.9, 50)));
    };
    Play play(set_up({&script}));
    for (uint64_t player = 1; player <= 30; ++player) {
        play.stage.frame.joins.push_back(PlayerId{player});
    }
    play.run(1);
    for (const Players::Player& one : play.stage->players().all()) {
        CHECK(within(play.stage[one.avatar].position(), point(50, 0.9, 50), metres(4)));
        CHECK(std::ranges::count_if(play.stage->players().all(), [&](const Players::Player& other) {
                  return play.stage[one.avatar].box().grown(-1).meets(play.stage[other.avatar].box());
              }) == 1);
    }
}

TEST_CASE("a game hears of a crush, and an avatar that it rescues stays where it is put") {
    const bool rescues = GENERATE(false, true);
    Scene scene;
    const EntityId press =
        scene.add(moving(box(point(0, 3, 0), vec(6, 1, 6), trait::kinematic), vec(0, -2, 0)));
    Script script;
    std::vector<std::pair<EntityId, EntityId>> heard;
    script.crush = [&](lpl_actor me, uint64_t avatar, uint64_t by) {
        CHECK(me.id == avatar);
        heard.emplace_back(EntityId{avatar}, EntityId{by});
        if (rescues) {
            host->teleport(me, avatar, to_abi(point(30, 0.9, 0)));
        }
    };
    Play play(set_up({&script}), scene);
    play.stage.frame.joins = {first_player};
    play.run(60);
    const EntityId avatar = play.stage->avatar_of(first_player);
    CHECK(heard == std::vector{std::pair(avatar, press)});
    CHECK(play.stage.at(avatar, axis_x) == (rescues ? 30 : 0));
    CHECK((rescues || play.stage[avatar].box().min.y >= play.stage[press].box().max.y));
}

TEST_CASE("a game hears what a returning player rode, and can seat them again") {
    const bool seats = GENERATE(false, true);
    Scene scene;
    const EntityId train =
        scene.add(moving(box(point(0, 1, 20), vec(4, 2, 4), trait::kinematic), vec(20, 0, 0)));
    Script script;
    std::string order;
    script.join = [&](lpl_actor, const lpl_player*, const lpl_grant*) { order += "join "; };
    script.lost_ride = [&](lpl_actor me, const lpl_player* player, const lpl_ride* ride) {
        order += "lost ";
        CHECK((EntityId{ride->parent} == train && from_abi(ride->offset) == vec(1, 2, 0) && ride->turns));
        if (seats) {
            CHECK(host->attach(me, player->avatar, ride->parent, ride->offset, ride->turns) == LPL_OK);
        }
    };
    SimulationSettings settings = small_world();
    settings.max_absent_players = 4;
    Play play(set_up({&script}), scene, settings);
    const auto leave_and_return = [&] {
        play.stage.frame.leaves = {first_player};
        play.run(30);
        play.stage.frame.joins = {first_player};
        play.run(2);
    };
    const EntityId avatar = play.stage.join(first_player, point(0, 0.9, 0));
    leave_and_return();
    CHECK(order == "join join ");

    play.stage.edit(avatar, edit::Attach{{train, vec(1, 2, 0), true}});
    play.run(5);
    const double left_at = play.stage.at(avatar, axis_x);
    leave_and_return();
    CHECK(order == "join join join lost ");
    CHECK(play.stage.at(avatar, axis_x) == (seats ? play.stage.at(train, axis_x) + 1 : left_at));
    leave_and_return();
    CHECK(order == (seats ? "join join join lost join lost " : "join join join lost join "));
}
