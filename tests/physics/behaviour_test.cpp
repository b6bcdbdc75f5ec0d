#include "support/plain_settings.hpp"
#include "support/stage.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;

namespace {

constexpr double gravity = 9.81;

SimulationSettings undamped() {
    SimulationSettings settings = plain_settings();
    settings.physics.damping = 1_fx;
    return settings;
}

BodyDef slippery(BodyDef body) {
    body.friction = 0_fx;
    return body;
}

std::vector<EntityId> add_stack(Scene& scene, int height, double base = 0, double gap = 0) {
    std::vector<EntityId> ids(static_cast<size_t>(height));
    for (int level = 0; level < height; ++level) {
        ids[static_cast<size_t>(level)] =
            scene.add(box(point(0.02 * (level % 3) - 0.02, base + 0.5 + level + gap * (level + 1), 0)));
    }
    return ids;
}

} // namespace

TEST_CASE("a free fall matches the formula, with and without damping") {
    const double damping = GENERATE(1.0, 0.995);
    SimulationSettings settings = plain_settings();
    settings.physics.damping = to_fixed(damping).value();
    Scene scene;
    const EntityId id = scene.add(box(point(0, 100, 0)));
    Stage stage(scene, settings);
    stage.run(120);
    // Semi-implicit Euler: v(n) = k (v(n - 1) + g dt), and the fall is the sum of v dt.
    const double step = gravity / 60;
    const double terminal = step * damping / (1 - damping);
    const double speed = damping == 1 ? step * 120 : terminal * (1 - std::pow(damping, 120));
    const double fall =
        damping == 1 ? step * 120 * 121 / 2 / 60 : (terminal * 120 - speed * damping / (1 - damping)) / 60;
    CHECK(stage.speed(id, axis_y) == Approx(-speed).epsilon(0.0005));
    CHECK(100 - stage.at(id, axis_y) == Approx(fall).epsilon(0.0005));
}

TEST_CASE("a bounce reaches the drop height times the restitution squared, off any floor") {
    const uint32_t floor = GENERATE(values<uint32_t>({trait::trigger | trait::fixed, trait::fixed, 0U}));
    const double top = (floor & trait::trigger) != 0 ? 0 : 1;
    Scene scene;
    scene.add(box(point(0, 0.5, 0), vec(4, 1, 4), floor));
    const EntityId id = scene.add(box(point(0, top + 20.5, 0)));
    Stage stage(scene, undamped());
    while (stage.speed(id, axis_y) <= 0 && stage->tick() < 200) {
        stage.run(1);
    }
    while (stage.speed(id, axis_y) > 0) {
        stage.run(1);
    }
    CHECK(stage.at(id, axis_y) - top - 0.5 == Approx(20 * 0.5 * 0.5).epsilon(0.03));
}

TEST_CASE("a dropped stack sleeps within 1 mm of its true height") {
    const auto [height, gap] = GENERATE(table<int, double>({{10, 0}, {10, 0.1}, {50, 0}, {50, 0.05}}));
    Scene scene;
    const std::vector<EntityId> ids = add_stack(scene, height, 0, gap);
    Stage stage(scene);
    stage.run(600);
    for (size_t level = 0; level < ids.size(); ++level) {
        CAPTURE(height, gap, level);
        REQUIRE(stage.asleep(ids[level]));
        REQUIRE(stage.at(ids[level], axis_y) == Approx(static_cast<double>(level) + 0.5).margin(0.001));
    }
    CHECK(stage->world().awake_chunks().empty());
}

TEST_CASE("a box 1000 times as heavy sleeps on a light one") {
    Scene scene;
    const EntityId light = scene.add(box(point(0, 0.5, 0)));
    const EntityId heavy = scene.add(weighing(box(point(0, 4, 0)), 1000_fx));
    Stage stage(scene);
    stage.run(400);
    CHECK((stage.asleep(light) && stage.asleep(heavy)));
    CHECK(stage.at(light, axis_y) == Approx(0.5).margin(0.001));
    CHECK(stage.at(heavy, axis_y) == Approx(1.5).margin(0.001));
}

TEST_CASE("a collision keeps momentum, also with a sleeper and across a chunk's corner") {
    const int head_start_ticks = GENERATE(0, 60);
    Scene scene;
    const EntityId hitter = scene.add(weighing(slippery(box(point(-3, 0.5, -0.2))), 3_fx));
    const EntityId target = scene.add(slippery(box(point(0.4, 0.5, 0.2))));
    Stage stage(scene, undamped());
    stage.run(head_start_ticks);
    CHECK(stage.asleep(target) == (head_start_ticks != 0));
    stage.edit(hitter, edit::Impulse{point(12, 0, 0)});
    stage.run(60);
    CHECK(stage.speed(hitter, axis_x) == Approx(2.5).margin(0.001));
    CHECK(stage.speed(target, axis_x) == Approx(4.5).margin(0.001));
}

TEST_CASE("a 10 cm box at 300 m/s stops at a 10 cm static wall") {
    Random random(GENERATE(range(0U, 30U)));
    const double slant = random.between(-100, 100);
    Scene scene;
    scene.add(box(point(0, 50, 0), vec(0.1, 100, 4000), trait::fixed));
    const EntityId bullet = scene.add(
        moving(box(point(-20 + random.below(500) / 100.0, 5, 0), vec(0.1, 0.1, 0.1)), vec(300, 0, slant)));
    Stage stage(scene);
    double furthest = -100;
    for (int tick = 0; tick < 10; ++tick) {
        stage.run(1);
        furthest = std::max(furthest, stage.at(bullet, axis_x));
    }
    CHECK(furthest == Approx(-0.1).margin(0.0001));
}

TEST_CASE("a fast box that only passes a corner is not deflected") {
    const uint32_t kind = GENERATE(values<uint32_t>({trait::fixed, trait::weightless}));
    Scene scene;
    scene.add(box(point(3, 5, 0.5), vec(1, 1, 1), kind));
    const EntityId bullet =
        scene.add(moving(box(point(0, 5, 0), vec(0.1, 0.1, 0.1), trait::weightless), vec(240, 0, 240)));
    Stage stage(scene, undamped());
    stage.run(2);
    CHECK(stage[bullet].velocity() == vec(240, 0, 240));
    CHECK(stage.at(bullet, axis_x) == Approx(8));
}

TEST_CASE("no dynamic box ever enters a static one, however it is thrown or pushed") {
    Random random(GENERATE(range(0U, 6U)));
    Scene scene;
    std::vector<Box> walls;
    const auto add_wall = [&](WideVec3 centre, Vec3 size) {
        scene.add(box(centre, size, trait::fixed));
        walls.push_back(Box::around(centre, size * 0.5_fx).grown(-1));
    };
    for (const double side : {-10.0, 10.0}) {
        add_wall(point(side, 3, 0), vec(0.1, 6, 21));
        add_wall(point(0, 3, side), vec(21, 6, 0.1));
    }
    add_wall(point(0, 6, 0), vec(21, 0.1, 21));
    for (int pillar = 0; pillar < 12; ++pillar) {
        add_wall(point(random.between(-4, 4) * 2, random.between(1, 5), random.between(-4, 4) * 2),
                 vec(0.3, 1, 0.3));
    }
    std::vector<EntityId> ids(80);
    for (EntityId& id : ids) {
        const double size = random.between(1, 15) / 10.0;
        const BodyDef body =
            box(point(random.between(-4, 4) * 2 + 1, random.between(1, 5), random.between(-4, 4) * 2 + 1),
                vec(size, size, size));
        id = scene.add(weighing(body, {random.between(limits::min_mass, metres(1000))}));
    }
    Stage stage(scene);
    size_t intrusions = 0;
    for (int tick = 0; tick < 200; ++tick) {
        stage.edit(ids[random.below(80)],
                   edit::SetVelocity{
                       vec(random.between(-300, 300), random.between(-99, 99), random.between(-300, 300))});
        stage.run(1);
        for (const EntityId id : ids) {
            intrusions += std::ranges::any_of(
                walls, [body = stage[id].box()](const Box& wall) { return wall.meets(body); });
            intrusions += std::abs(stage.at(id, axis_x)) > 10 || std::abs(stage.at(id, axis_z)) > 10 ||
                          stage.at(id, axis_y) > 6;
        }
    }
    CHECK(intrusions == 0);
}

TEST_CASE("friction stops a box after v^2 / (2 mu g), on the ground and over the seams of a floor") {
    const bool tiled = GENERATE(false, true);
    Scene scene;
    for (int tile = -1; tiled && tile < 12; ++tile) {
        scene.add(box(point(tile, 0.5, 0), vec(1, 1, 4), trait::fixed));
    }
    const EntityId id = scene.add(moving(box(point(0, tiled ? 1.5 : 0.5, 0)), vec(8, 0, 0)));
    Stage stage(scene, undamped());
    stage.run(200);
    CHECK(stage.at(id, axis_x) == Approx(64 / (2 * 0.5 * gravity)).epsilon(0.02));
    CHECK(stage.asleep(id));
}

TEST_CASE("a force acts for one step, by mass, and friction holds against a weak one") {
    Scene scene;
    const EntityId free = scene.add(weighing(box(point(0, 9, 0), vec(1, 1, 1), trait::weightless), 2_fx));
    const EntityId held = scene.add(box(point(9, 0.5, 0)));
    Stage stage(scene, undamped());
    for (int tick = 0; tick < 60; ++tick) {
        stage.edit(free, edit::Force{point(3, 0, 0)});
        stage.edit(free, edit::Force{point(3, 0, 0)});
        stage.edit(held, edit::Force{point(4, 0, 0)});
        stage.run(1);
    }
    stage.run(10);
    CHECK(stage.speed(free, axis_x) == Approx(3).margin(0.001));
    CHECK(stage[held].position() == point(9, 0.5, 0));
}

TEST_CASE("a moving platform carries a stack and a walker, and keeps them awake") {
    const Vec3 velocity = GENERATE(vec(2, 0, 0), vec(0, 1, 0), vec(-1, -1, 1), vec(0.05, 0, 0));
    Scene scene;
    const EntityId platform =
        scene.add(moving(box(point(0, 19.5, 0), vec(10, 1, 10), trait::kinematic), velocity));
    std::vector<EntityId> riders = add_stack(scene, 5, 20);
    riders.push_back(scene.add(box(point(3, 20.5, 3), vec(1, 1, 1), trait::driven)));
    Stage stage(scene);
    stage.run(120);
    std::vector<WideVec3> offsets(riders.size());
    std::ranges::transform(riders, offsets.begin(),
                           [&](EntityId id) { return stage[id].position() - stage[platform].position(); });
    stage.run(300);
    for (size_t index = 0; index < riders.size(); ++index) {
        CHECK(stage[riders[index]].position() - stage[platform].position() == offsets[index]);
        CHECK(offsets[index].y == metres(static_cast<int64_t>(index % 5) + 1));
    }
}

TEST_CASE("a kinematic wall pushes a sleeper, and a lift does not press a box through a ceiling") {
    Scene scene;
    const EntityId wall =
        scene.add(moving(box(point(-3, 1, 20), vec(1, 2, 4), trait::kinematic), vec(1, 0, 0)));
    const EntityId pushed = scene.add(box(point(0, 0.5, 20)));
    scene.add(moving(box(point(0, 0.5, 0), vec(4, 1, 4), trait::kinematic), vec(0, 0.5, 0)));
    scene.add(box(point(0, 5.05, 0), vec(4, 0.1, 4), trait::fixed));
    const std::vector<EntityId> stack = add_stack(scene, 2, 1);
    Stage stage(scene);
    stage.run(290);
    CHECK(stage.at(pushed, axis_x) >= stage.at(wall, axis_x) + 0.999);
    CHECK(stage.at(stack.back(), axis_y) == Approx(4.5).margin(0.0001));
}

TEST_CASE("a sleeping stack wakes when its support goes, moves or slides away") {
    const int way = GENERATE(0, 1, 2, 3);
    Scene scene;
    const EntityId support = scene.add(box(point(0, 0.5, 0), vec(1, 1, 1),
                                           way == 3   ? trait::sleepless
                                           : way == 1 ? trait::fixed
                                                      : 0));
    const std::vector<EntityId> stack = add_stack(scene, 6, 1);
    const EntityId bystander = scene.add(box(point(0, 0.5, 1.1)));
    Stage stage(scene);
    stage.run(60);
    REQUIRE(stage.asleep(stack.back()));
    stage.edit(support, way == 0   ? Edit(edit::Despawn{})
                        : way == 1 ? Edit(edit::Teleport{point(50, 0.5, 0)})
                                   : Edit(edit::Drive{20_fx, 0_fx}));
    stage.run(1);
    CHECK_FALSE(stage.asleep(stack.back()));
    CHECK(stage.asleep(bystander));
    stage.run(300);
    CHECK(stage.at(stack.front(), axis_y) == Approx(0.5).margin(0.001));
}

TEST_CASE("no box is left asleep in the air, in whichever tick its support slides away") {
    Scene scene;
    std::vector<EntityId> supports;
    std::vector<EntityId> tops;
    for (int place = 0; place < 40; ++place) {
        supports.push_back(scene.add(box(point(0, 0.5, 3 * place), vec(1, 1, 1), trait::sleepless)));
        tops.push_back(scene.add(slippery(box(point(0, 1.5, 3 * place)))));
    }
    Stage stage(scene);
    for (const EntityId support : supports) {
        stage.edit(support, edit::SetVelocity{vec(100, 0, 0)});
        stage.run(1);
    }
    stage.run(200);
    CHECK(std::ranges::count_if(tops, [&](EntityId id) { return stage.at(id, axis_y) != 0.5; }) == 0);
}

TEST_CASE("renaming a floor, or damaging it, wakes nothing") {
    Scene scene;
    const EntityId floor = scene.add(box(point(0, 0.5, 0), vec(9, 1, 9), trait::fixed));
    const EntityId crate = scene.add(box(point(0, 1.5, 0)));
    Stage stage(scene);
    stage.run(60);
    stage.edit(floor, edit::SetValue(column::health, 5));
    stage.edit(floor, edit::Rename{Name::from("floor").value()});
    stage.run(1);
    CHECK(stage[floor][column::health] == 5);
    CHECK(stage.asleep(crate));
}

TEST_CASE("a push travels along a row of sleepers") {
    Scene scene;
    const EntityId pusher = scene.add(weighing(box(point(-2, 0.5, 0)), 50_fx));
    EntityId last{};
    for (int place = 0; place < 4; ++place) {
        last = scene.add(box(point(place, 0.5, 0)));
    }
    Stage stage(scene);
    stage.run(60);
    stage.edit(pusher, edit::Drive{1_fx, 0_fx});
    stage.run(300);
    CHECK(stage.at(last, axis_x) > 5.5);
    CHECK(stage.at(last, axis_x) - stage.at(pusher, axis_x) == Approx(4).margin(0.02));
}

TEST_CASE("bodies on layers that do not meet pass through each other") {
    const uint32_t kind = GENERATE(values<uint32_t>({0U, trait::fixed}));
    Scene scene;
    BodyDef ghost = box(point(0, 3, 0));
    ghost.collides_with = 2;
    scene.add(box(point(0, 0.5, 0), vec(1, 1, 1), kind));
    const EntityId id = scene.add(ghost);
    Stage stage(scene);
    stage.run(200);
    CHECK(stage.at(id, axis_y) == 0.5);
}

TEST_CASE("a 5 cm box rests on a slab that is wider than a chunk, far from its centre") {
    const uint32_t kind = GENERATE(values<uint32_t>({0U, trait::sleepless, trait::fixed}));
    Scene scene;
    scene.add(weighing(box(point(0, 1, 0), vec(600, 2, 600), kind), 20000_fx));
    const EntityId id = scene.add(box(point(290, 8, -290), vec(0.05, 0.05, 0.05)));
    Stage stage(scene);
    stage.run(300);
    CHECK(stage.at(id, axis_y) == Approx(2.025).margin(0.0001));
}

TEST_CASE("the world's edge and top stop a body") {
    Scene scene;
    const EntityId out =
        scene.add(moving(box({limits::edge - metres(5), metres(50), -limits::edge}), vec(900, 0, -900)));
    const EntityId up =
        scene.add(moving(box(point(0, 15'990, 0), vec(1, 1, 1), trait::weightless), vec(0, 1000, 0)));
    const EntityId lift =
        scene.add(moving(box(point(50, 15'990, 0), vec(1, 1, 1), trait::kinematic), vec(0, 1000, 0)));
    Stage stage(scene);
    stage.run(1);
    CHECK(stage[up].position().y == limits::top);
    stage.run(5);
    CHECK(stage[lift].velocity() == Vec3{});
    CHECK(stage[out].position().x == limits::edge - 1);
    CHECK(stage[out].position().z == -limits::edge);
}

TEST_CASE("10,000 bodies on one point have bounded contacts, and drift apart") {
    Scene scene;
    for (int index = 0; index < 10'000; ++index) {
        scene.add(box(point(3, 0.5, 3)));
    }
    Stage stage(scene);
    stage.run(2);
    CHECK(stage->counters().physics.crowded_bodies == 10'000);
    CHECK(stage->counters().physics.contacts <= 10'000 * crowded_neighbours);
    CHECK(stage->memory_bytes() < 100'000'000);
    CHECK(stage[EntityId{1}].position() != stage[EntityId{2}].position());
}

TEST_CASE("a throng on the corner of four chunks drifts as on the scalar back end") {
    const auto history_on = [](BackendKind backend) {
        Random random(1);
        Scene scene;
        for (int index = 0; index < 2500; ++index) {
            // One in 25 is on the fringe, where some have few neighbours.
            const int32_t spread = index % 25 == 0 ? metres(3) : metres(1) / 4;
            const WideVec3 centre{random.between(-spread, spread), metres(1) / 2,
                                  random.between(-spread, spread)};
            scene.add(box(centre, vec(1, 1, 1), trait::driven));
        }
        SimulationSettings settings = plain_settings();
        settings.backend = backend;
        Stage stage(scene, settings);
        std::vector<uint64_t> history;
        for (int tick = 0; tick < 4; ++tick) {
            stage.run(1);
            const StepCounts counts = stage->counters().physics;
            history.insert(history.end(), {stage->hash(), counts.contacts, counts.crowded_bodies});
        }
        return history;
    };
    CHECK(history_on(BackendKind::cpu) == history_on(BackendKind::scalar));
}

TEST_CASE("no crowded body falls asleep, however slowly it drifts") {
    SimulationSettings settings = plain_settings();
    settings.physics.sleep_ticks = 2;
    settings.physics.sleep_speed = 5_fx;
    Scene scene;
    for (int index = 0; index < 200; ++index) {
        scene.add(box(point(3, 0.5, 3)));
    }
    Stage stage(scene, settings);
    stage.run(4);
    CHECK(stage->counters().physics.crowded_bodies == 200);
}
