// What must be the same far from every player as beside one.

#include "sim/tiers/tier_stage.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;

namespace {

SimulationSettings tiered_at(uint32_t tick_rate_hz) {
    SimulationSettings settings = tiered();
    settings.world.tick_rate_hz = tick_rate_hz;
    return settings;
}

} // namespace

TEST_CASE("wanderers stay in a closed pen, in the background and across its border") {
    const uint32_t rate = GENERATE(20U, 60U);
    const double middle = GENERATE(64.0, 100.0);
    // Too low to be more than a step, if it were part of a level.
    const double height = GENERATE(0.3, 4.0);
    Scene scene = anchored_scene();
    for (const double side : {-5.0, 5.0}) {
        scene.add(box(point(middle + side, height / 2, 8), vec(0.1, height, 10), trait::fixed));
        scene.add(box(point(middle, height / 2, 8 + side), vec(10, height, 0.1), trait::fixed));
    }
    for (int index = 0; index < 4; ++index) {
        scene.add_wanderer(box(point(middle - 3 + 2 * index, 0.5, 8)), 15_fx, 1);
    }
    Stage stage(scene, tiered_at(rate));
    double furthest = 0;
    for (uint32_t tick = 0; tick < 10 * rate; ++tick) {
        stage.run(1);
        for (const Wanderer& wanderer : scene.wanderers) {
            furthest = std::max({furthest, std::abs(stage.at(wanderer.id, axis_x) - middle),
                                 std::abs(stage.at(wanderer.id, axis_z) - 8)});
        }
    }
    CHECK(furthest == Approx(4.45).margin(0.01));
}

TEST_CASE("a throw ends where it would with tiers off, and then costs nothing") {
    const double wall_x = GENERATE(90.0, 170.0, 5000.0);
    Scene scene = anchored_scene();
    scene.add(box(point(wall_x, 50, 8), vec(0.1, 100, 20), trait::fixed));
    const EntityId thrown = scene.add(moving(box(point(10, 2, 8)), vec(90, 20, 0)));
    SimulationSettings plain = tiered();
    plain.tiers.enabled = false;
    Stage with(scene, tiered());
    Stage without(scene, plain);
    with.run(1500);
    without.run(1500);
    REQUIRE(without.asleep(thrown));
    CHECK(with[thrown].position() == without[thrown].position());
    CHECK(with.at(thrown, axis_x) < wall_x);
    CHECK(with->world().awake_chunks().empty());
}

TEST_CASE("a body that never sleeps lands far away, and hibernates there") {
    Scene scene;
    const EntityId body = scene.add(box(point(1000, 5, 0), vec(1, 1, 1), trait::sleepless));
    Stage stage(scene, tiered());
    stage.run(600);
    CHECK(stage.at(body, axis_y) == Approx(0.5).margin(0.002));
    CHECK(tier(stage, body) == Tier::hibernated);
    stage.frame.anchors.push_back({"visit", point(1000, 0, 0)});
    stage.run(1);
    CHECK_FALSE(stage.asleep(body));
}

TEST_CASE("a shot hits a hibernated walker") {
    Scene scene = anchored_scene();
    BodyDef heavy = driven(box(point(200, 1, 8), vec(2, 2, 2)), 0_fx);
    heavy.mass = 1000_fx;
    const EntityId walker = scene.add(heavy);
    const EntityId shot =
        scene.add(moving(box(point(10, 1, 8), vec(0.2, 0.2, 0.2), trait::weightless), vec(200, 0, 0)));
    Stage stage(scene, tiered());
    REQUIRE(tier(stage, walker) == Tier::hibernated);
    double furthest = 0;
    for (int tick = 0; tick < 120; ++tick) {
        stage.run(1);
        furthest = std::max(furthest, stage.at(shot, axis_x));
    }
    CHECK(furthest == Approx(198).margin(3));
    CHECK(tier(stage, walker) == Tier::hibernated);
}

TEST_CASE("a background walker falls off a ledge as an active one does") {
    Scene scene = anchored_scene();
    scene.add(box(point(100, 10, 8), vec(4, 20, 4), trait::fixed));
    BodyDef body = driven(box(point(100, 20.5, 8)), 5_fx);
    body.restitution = 0_fx;
    const EntityId walker = scene.add(body);
    Stage stage(scene, tiered());
    stage.run(90);
    // It has fallen for about a second.
    CHECK(stage.at(walker, axis_y) == Approx(16.2).margin(1.2));
    stage.run(300);
    CHECK(stage.at(walker, axis_y) == Approx(0.5).margin(0.002));
    CHECK(tier(stage, walker) == Tier::background);
}

TEST_CASE("queries find hibernated bodies, asleep or not") {
    const uint32_t traits = GENERATE(0U, trait::driven);
    Scene scene = anchored_scene();
    const EntityId far = scene.add(box(point(500, 0.5, 8), vec(1, 1, 1), traits));
    Stage stage(scene, tiered());
    stage.run(5);
    REQUIRE(tier(stage, far) == Tier::hibernated);
    CHECK(query_ray(stage->world(), point(0, 0.5, 8), vec(600, 0, 0)).value().entity == far);
    EntityId ids[2];
    CHECK(query_box(stage->world(), {point(499, 0, 7), point(501, 1, 9)}, ids).size() == 1);
}

TEST_CASE("an anchor keeps its wanderers, with or without a background") {
    Scene scene = anchored_scene();
    for (int index = 0; index < 16; ++index) {
        scene.add_wanderer(box(point(index % 4 * 6 - 9, 0.5, (index >> 2) * 6 - 9)), 15_fx, 1);
    }
    SimulationSettings settings = tiered();
    settings.tiers.radii = {16, GENERATE(16U, 32U)};
    Stage stage(scene, settings);
    stage.run(1800);
    CHECK(stage->counters().tiers.hibernated == 0);
}

TEST_CASE("a wanderer turns once a second at any tick rate, in the background too") {
    const uint32_t rate = GENERATE(20U, 50U, 60U, 144U);
    Scene scene = anchored_scene();
    scene.add_wanderer(box(point(GENERATE(10.0, 100.0), 0.5, 8)), 1_fx, 1);
    const EntityId id = scene.wanderers.front().id;
    Stage stage(scene, tiered_at(rate));
    stage.run(static_cast<int>(rate));
    int turns = 0;
    for (uint32_t tick = 0; tick < 10 * rate; ++tick) {
        const int32_t before = stage[id][column::drive_x];
        stage.run(1);
        turns += stage[id][column::drive_x] != before ? 1 : 0;
    }
    CHECK((turns >= 9 && turns <= 11));
}
