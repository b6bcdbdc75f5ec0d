#include "sim/tiers/placement.hpp"
#include "sim/tiers/tier_stage.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;

namespace {

WideVec3 place_among(const std::vector<BodyDef>& others, WideVec3 position) {
    Scene scene;
    const EntityId body = scene.add(box(position));
    for (const BodyDef& other : others) {
        scene.add(other);
    }
    Stage stage(scene);
    return free_place_for(stage->world(), stage[body]);
}

BodyDef wall(double x, double y = 5) {
    return box(point(x, y, 0), vec(2, 10, 40), trait::fixed);
}

} // namespace

TEST_CASE("a body inside a static box leaves by the nearest way that is free") {
    CHECK(place_among({wall(0)}, point(0.25, 0.5, 0)) == point(1.5, 0.5, 0));
    CHECK(place_among({wall(0), wall(2.5)}, point(0.25, 0.5, 0)) == point(-1.5, 0.5, 0));
    CHECK(place_among({wall(0)}, point(0, 9.75, 0)) == point(0, 10.5, 0));
    CHECK(place_among({wall(0, 7)}, point(0, 1.75, 0)) == point(0, 1.5, 0));
}

TEST_CASE("it never leaves through the ground or the world's edge") {
    const BodyDef slab = box(point(0, 2, 0), vec(100, 4, 100), trait::fixed);
    CHECK(place_among({slab}, point(0, 0.5, 0)) == point(0, 4.5, 0));
    CHECK(place_among({wall(15'999'999)}, point(15'999'999.5, 0.5, 0)) == point(15'999'997.5, 0.5, 0));
}

TEST_CASE("touching, triggers, other layers and dynamic bodies move nothing") {
    BodyDef trigger = wall(2);
    trigger.traits |= trait::trigger;
    BodyDef ghost = wall(2);
    ghost.collides_with = 2;
    const WideVec3 beside = point(1.499, 0.5, 0);
    CHECK(place_among({wall(0), trigger, ghost, box(beside, vec(20, 1, 20))}, beside) == beside);
}

TEST_CASE("from a thicket too wide to search, it goes up") {
    std::vector<BodyDef> columns;
    for (int x = -10; x <= 10; ++x) {
        for (int z = -10; z <= 10; ++z) {
            columns.push_back(box(point(x, 25, z), vec(1, 50, 1), trait::fixed));
        }
    }
    CHECK(place_among(columns, point(0, 0.5, 0)) == point(0, 50.5, 0));
}

TEST_CASE("a building stops a background body, and one that is put inside it comes out") {
    Scene scene = anchored_scene();
    const EntityId walker = scene.add(driven(box(point(120, 0.5, 8)), 10_fx));
    scene.add(box(point(136, 10, 8), vec(20, 20, 20), trait::fixed));
    Stage stage(scene, tiered());
    stage.run(60);
    CHECK(stage.at(walker, axis_x) == 125.5);
    stage.edit(walker, edit::Coast{});
    stage.edit(walker, edit::SetVelocity{});
    stage.edit(walker, edit::Teleport{point(130, 0.5, 8)});
    stage.run(1);
    CHECK(tier(stage, walker) == Tier::active);
    CHECK(stage.at(walker, axis_x) == Approx(125.5).margin(0.002));
    CHECK(stage.at(walker, axis_y) == 0.5);
}
