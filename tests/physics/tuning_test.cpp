// What is tuned means the same at every tick rate, and a body can have its own damping and gravity.

#include "support/jumble.hpp"
#include "support/level_jumble.hpp"
#include "support/levels.hpp"
#include "support/plain_settings.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;

namespace {

SimulationSettings at_rate(int tick_rate_hz) {
    SimulationSettings settings = plain_settings();
    settings.world.tick_rate_hz = static_cast<uint32_t>(tick_rate_hz);
    settings.world.max_entities = 10'000;
    return settings;
}

int any_rate() {
    return GENERATE(10, 20, 30, 60, 120, 1000);
}

} // namespace

TEST_CASE("a throw goes as far at any tick rate, with the world's damping or its own") {
    const int rate = any_rate();
    const bool own = GENERATE(false, true);
    SimulationSettings settings = at_rate(rate);
    BodyDef body = moving(box(point(0, 5, 0), vec(1, 1, 1), trait::weightless), vec(100, 0, 0));
    (own ? body.damping : settings.physics.damping) = 0.9_fx;
    Scene scene;
    const EntityId id = scene.add(body);
    Stage stage(scene, settings);
    stage.run(3 * rate);
    CHECK(stage.at(id, axis_x) == Approx(100 * 0.9 / (1 - 0.9) / 60).epsilon(0.003));
}

TEST_CASE("a fall ends at the same speed at any tick rate, which a gravity scale multiplies") {
    const int rate = any_rate();
    const double scale = GENERATE(0.0, 0.25, 1.0, 3.0);
    BodyDef body = box(point(0, 500, 0));
    body.damping = 0.95_fx;
    body.gravity_scale = to_fixed(scale).value();
    Scene scene;
    const EntityId id = scene.add(body);
    Stage stage(scene, at_rate(rate));
    stage.run(4 * rate);
    CHECK(-stage.speed(id, axis_y) == Approx(scale * 9.81 / 60 * 0.95 / (1 - 0.95)).margin(0.03));
}

TEST_CASE("a body sleeps after half a second at any tick rate") {
    const int rate = any_rate();
    Scene scene;
    const EntityId id = scene.add(box(point(0, 0.5, 0)));
    Stage stage(scene, at_rate(rate));
    stage.run(rate / 2 - 1);
    CHECK_FALSE(stage.asleep(id));
    stage.run(1);
    CHECK(stage.asleep(id));
}

TEST_CASE("a jump is as high at any tick rate") {
    const int rate = any_rate();
    Stage stage(Scene{}, at_rate(rate));
    const EntityId avatar = stage.join(PlayerId{1}, point(0, 0.9, 0));
    lpl_player_input input{};
    input.flags = LPL_PLAYER_JUMP;
    double highest = 0;
    for (int tick = 0; tick < rate; ++tick) {
        stage.frame.inputs.push_back({PlayerId{1}, std::exchange(input, {})});
        stage.run(1);
        highest = std::max(highest, stage.at(avatar, axis_y) - 0.9);
    }
    CHECK(highest == Approx(1.233).margin(0.005));
}

TEST_CASE("a fast platform carries a walker at any tick rate") {
    const int rate = GENERATE(10, 20, 60, 120);
    Scene scene;
    const EntityId deck =
        scene.add(moving(box(point(0, 2, 0), vec(20, 1, 20), trait::kinematic), vec(25, 0, 0)));
    const EntityId rider = scene.add(box(point(0, 3, 0), vec(1, 1, 1), trait::driven));
    Stage stage(scene, at_rate(rate));
    stage.run(2);
    const double seat = stage.at(rider, axis_x) - stage.at(deck, axis_x);
    stage.run(3 * rate);
    CHECK(stage.at(rider, axis_x) - stage.at(deck, axis_x) == Approx(seat).margin(0.001));
}

TEST_CASE("a stack comes to rest although one tick's weight is more than the speed of a bounce") {
    const bool on_level = GENERATE(false, true);
    const bool own = GENERATE(false, true);
    SimulationSettings settings = at_rate(own ? 60 : 20);
    settings.physics.gravity = own ? 9.81_fx : 40_fx;
    Scene scene;
    if (on_level) {
        scene.level = Sketch().profile({{-20, 0}, {20, 0}}).build();
    }
    std::vector<EntityId> ids;
    for (const WideVec3 place : {point(0, 0.6, 0), point(0, 1.7, 0), point(5, 2, 0)}) {
        BodyDef body = box(place);
        body.gravity_scale = own ? 12_fx : 1_fx;
        ids.push_back(scene.add(body));
    }
    Stage stage(scene, settings);
    stage.run(240);
    for (const EntityId id : ids) {
        CHECK(stage.asleep(id));
    }
}

TEST_CASE("gravity can be taken from a body and given back, and a character refuses") {
    Scene scene;
    const EntityId id = scene.add(box(point(0, 5, 0), vec(1, 1, 1), trait::weightless));
    Stage stage(scene);
    const EntityId avatar = stage.join(PlayerId{1}, point(9, 0.9, 0));
    stage.run(40);
    REQUIRE(stage.asleep(id));

    stage.edit(id, edit::SetGravityScale{2_fx});
    stage.edit(id, edit::SetDamping{1_fx});
    stage.run(30);
    CHECK(stage.speed(id, axis_y) == Approx(-9.81).margin(0.01));
    stage.edit(id, edit::SetGravityScale{0_fx});
    stage.run(2);
    CHECK(stage.speed(id, axis_y) == Approx(-9.81).margin(0.01));
    CHECK(gravity_scale_of(stage[id]) == 0_fx);

    stage.edit(avatar, edit::SetGravityScale{2_fx});
    stage.edit(id, edit::SetGravityScale{101_fx});
    stage.edit(id, edit::SetDamping{1.5_fx});
    stage.run(1);
    CHECK(stage->world().counters().refused_invalid == 3);
}

TEST_CASE("the back ends agree in long ticks under strong gravity") {
    const bool on_level = GENERATE(false, true);
    const auto hash_on = [&](BackendKind backend) {
        SimulationSettings settings = at_rate(15);
        settings.physics.gravity = 30_fx;
        settings.backend = backend;
        Stage stage(on_level ? level_jumble(5) : jumble(5), settings);
        for (int tick = 0; tick < 60; ++tick) {
            jostle(stage, 5);
        }
        return stage->hash();
    };
    CHECK(hash_on(BackendKind::cpu) == hash_on(BackendKind::scalar));
}
