#include "plugin_host/script.hpp"
#include "support/meadows.hpp"
#include "support/plain_settings.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;
using Catch::Contains;

namespace {

Scene plateau_scene() {
    Scene scene;
    scene.level = meadow(8);
    scene.spawn_areas.push_back({point(48, 0, 48), 3_fx, 3_fx});
    return scene;
}

} // namespace

TEST_CASE("a game hears of each fall, and what it has brought back stays") {
    Scene scene = plateau_scene();
    const EntityId lost = scene.add(box(point(100, -39.9, 0)));
    const EntityId flag = scene.add(box(point(-100, -39.9, 0)));
    Script script;
    std::vector<uint64_t> heard;
    script.fall = [&](lpl_actor me, uint64_t entity) {
        heard.push_back(entity);
        if (EntityId{entity} == flag) {
            host->teleport(me, entity, to_abi(point(0, 1, 0)));
        }
    };
    Play play(set_up({&script}), scene);
    play.run(60);
    CHECK(heard == std::vector{static_cast<uint64_t>(lost), static_cast<uint64_t>(flag)});
    CHECK((!play.stage[lost] && play.stage[flag]));
}

TEST_CASE("a game is given places on the level") {
    Scene scene = plateau_scene();
    scene.add(box(point(0, 1, 0), vec(2, 2, 2), trait::fixed));
    Script script;
    script.tick = [&](lpl_actor me) {
        const lpl_point first = host->spawn_place(me, 0);
        CHECK(to_double(first.y) == Approx(8.9).margin(0.02));
        CHECK(first.x != host->spawn_place(me, 1).x);

        const lpl_vec half = to_abi(vec(0.5, 0.5, 0.5));
        lpl_point place{};
        CHECK(host->free_place(me, to_abi(point(45, 0, 45)), half, LPL_ALL_LAYERS, &place) == LPL_OK);
        CHECK(to_double(place.y) == Approx(8.5).margin(0.02));
        CHECK(host->free_place(me, to_abi(point(0, 1.8, 0)), half, LPL_ALL_LAYERS, &place) == LPL_OK);
        CHECK(to_double(place.y) == Approx(2.5).margin(0.02));
        CHECK(host->free_place(me, to_abi(point(0, 1, 0)), half, 2, &place) == LPL_OK);
        CHECK(from_abi(place) == point(0, 1, 0));
        CHECK(host->free_place(me, {INT64_MAX, 0, 0}, half, 1, &place) == LPL_ERROR_ARGUMENT);
        CHECK(host->free_place(me, {}, {-1, 0, 0}, 1, &place) == LPL_ERROR_ARGUMENT);
        CHECK(host->free_place(me, {}, half, 1, nullptr) == LPL_ERROR_ARGUMENT);
    };
    Play(set_up({&script}), scene).run(1);
}

TEST_CASE("the level stops a ray unless the filter says otherwise, which an older plugin's cannot") {
    Script script;
    script.tick = [&](lpl_actor me) {
        const auto hits = [&](const lpl_filter* filter) {
            return host->ray(me, to_abi(point(48, 20, 48)), to_abi(vec(0, -15, 0)), filter, nullptr);
        };
        lpl_filter filter = lpl_filter_default();
        CHECK((hits(nullptr) && hits(&filter)));
        filter.through_level = true;
        CHECK(!hits(&filter));
        filter.size = least_size<lpl_filter>;
        CHECK(hits(&filter));
    };
    Play(set_up({&script}), plateau_scene()).run(1);
}

TEST_CASE("an avatar's slope limit is given in degrees") {
    Script script;
    lpl_avatar_def def = lpl_avatar_def_default();
    script.setup = [&] { host->set_avatar(script.self, &def); };
    const auto slope_of = [&](int degrees) {
        def.max_slope_degrees = degrees * LPL_FIXED_ONE;
        return to_double(with_plugins(plain_settings(), *set_up({&script}).value()).avatar.rules.max_slope);
    };
    CHECK(slope_of(0) == Approx(1.19175).margin(0.0001));
    CHECK(slope_of(45) == Approx(1).margin(0.0001));
    CHECK(slope_of(80) == Approx(5.6713).margin(0.001));
    def.max_slope_degrees = 81 * LPL_FIXED_ONE;
    CHECK_THAT(refusal(set_up({&script})), Contains("max_slope_degrees must be from 0 to 80"));
}

TEST_CASE("a fixture that a system turns collides so from the phase's end, and drops what slept on it") {
    Scene scene;
    const auto beam = static_cast<uint64_t>(scene.add(box(point(0, 2, 0), vec(12, 1, 1), trait::fixed)));
    const EntityId crate = scene.add(box(point(5, 3, 0)));
    Script script;
    lpl_component_id hinge{};
    lpl_field_id rotation{};
    const auto covers = [&](lpl_actor me, double x, double z) {
        return host->ray(me, to_abi(point(x, 2.6, z)), to_abi(vec(0, -1, 0)), nullptr, nullptr);
    };
    script.setup = [&] {
        hinge = script.component("hinge");
        rotation = host->find_field(script.self, "rotation");
        script.system({.name = "swing", .with = "hinge", .writes = "rotation"}, [&](const lpl_batch* batch) {
            LPL_WRITE(host, batch, int64_t, rotation)[0] = host->rotation({0, LPL_FIXED_ONE, 0}, 1U << 30);
        });
        script.system({.name = "look", .with = "hinge", .after = "swing"}, [&](const lpl_batch* batch) {
            const lpl_actor me = lpl_row(batch, 0);
            CHECK(covers(me, -5, 0) == (host->tick(me) == 121));
            CHECK(covers(me, 0, 5) == (host->tick(me) != 121));
        });
    };
    script.tick = [&](lpl_actor me) {
        if (host->tick(me) == 121) {
            host->give(me, beam, hinge);
        }
    };
    Play play(set_up({&script}), scene, small_world(), 1, true);
    play.run(120);
    REQUIRE(play.stage.asleep(crate));
    play.run(20);
    CHECK(play.stage.at(crate, axis_y) < 2.8);
    CHECK(!play.game->fault());
}
