#include "support/plain_settings.hpp"
#include "support/stage.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;

namespace {

const EntityId platform = World::id_for(0, 0);

Scene with_route(std::vector<WideVec3> waypoints, Fixed32 speed, Fixed32 wait = {}) {
    Scene scene;
    scene.add(box(waypoints.front(), vec(4, 0.5, 4), trait::kinematic));
    scene.routes.push_back({platform, std::move(waypoints), speed, wait});
    return scene;
}

} // namespace

TEST_CASE("a platform waits, travels at its speed, and stops on the waypoint") {
    SimulationSettings settings = plain_settings();
    const int rate = GENERATE(10, 60, 1000);
    settings.world.tick_rate_hz = static_cast<uint32_t>(rate);
    Stage stage(with_route({point(0, 1, 0), point(3, 1, -4)}, 2.5_fx, 1_fx), settings);
    stage.run(rate);
    CHECK(stage[platform].position() == point(0, 1, 0));
    stage.run(rate);
    CHECK(stage.at(platform, axis_x) == Approx(1.5).margin(0.01));
    CHECK(stage.at(platform, axis_z) == Approx(-2).margin(0.01));
    stage.run(rate * 3 / 2);
    CHECK(stage[platform].position() == point(3, 1, -4));
    CHECK(stage[platform].velocity() == Vec3{});
}

TEST_CASE("after two hours a platform's lap is the first one to the bit") {
    const WideVec3 home = point(-1.37, 2, 0.11);
    Stage stage(with_route({home, point(7.7, 5.3, 3.1), point(2.2, 1, -9.9)}, 1.7_fx));
    std::vector<WideVec3> lap;
    do {
        stage.run(1);
        lap.push_back(stage[platform].position());
    } while (lap.back() != home && lap.size() < 2000);
    REQUIRE(lap.back() == home);
    size_t strays = 0;
    for (size_t tick = 0; tick < size_t{2} * 3600 * 60; ++tick) {
        stage.run(1);
        strays += stage[platform].position() != lap[tick % lap.size()] ? 1 : 0;
    }
    CHECK(strays == 0);
}

TEST_CASE("a platform that is moved across the world heads back, and one that is removed is left alone") {
    Stage stage(with_route({point(0, 1, 0), point(10, 1, 0)}, 6_fx));
    stage.edit(platform, edit::Teleport{point(15e6, 1, 0)});
    stage.run(61);
    CHECK(stage.speed(platform, axis_x) == Approx(-6).margin(0.01));
    stage.edit(platform, edit::Despawn{});
    stage.run(10);
    CHECK(stage->counters().world.refused_stale == 0);
}

TEST_CASE("a route shows in the hash, and one that cannot be travelled is refused") {
    CHECK(Stage(with_route({point(0, 1, 0), point(1, 1, 0)}, 1_fx))->hash() !=
          Stage(with_route({point(0, 1, 0), point(2, 1, 0)}, 1_fx))->hash());
    WorkerPool pool(1);
    CHECK_FALSE(Simulation::create(plain_settings(), with_route({point(0, 1, 0)}, 0_fx), pool));
    CHECK_FALSE(
        Simulation::create(plain_settings(), with_route({point(0, 1, 0), point(2e7, 1, 0)}, 1_fx), pool));
}
