// The built-in movement, on the server alone.

#include "support/stage.hpp"
#include "world/movement.hpp"

#include <catch2/catch.hpp>

#include <cmath>

using namespace lpl;
using namespace lpl::test;

namespace {

constexpr PlayerId mover{1};
constexpr uint16_t toward_x = 16384;
constexpr uint32_t ladder_traits = trait::fixed | trait::trigger | trait::ladder;
constexpr uint32_t water_traits = trait::fixed | trait::trigger | trait::water;

SimulationSettings with_abilities(uint32_t abilities) {
    SimulationSettings settings = plain_settings();
    settings.avatar.rules.abilities = abilities;
    return settings;
}

/// One avatar on a stage.
struct Mover {
    explicit Mover(Scene scene, WideVec3 start = point(0, 0.9, 0),
                   const SimulationSettings& settings = with_abilities(LPL_CAN_SPRINT | LPL_CAN_CROUCH))
        : stage(std::move(scene), settings), id(stage.join(mover, start)) {}

    /// It faces +x.
    void hold(int ticks, double x, double z = 0, unsigned flags = 0, double pitch_degrees = 0) {
        lpl_player_input input{};
        input.move_x = static_cast<int16_t>(x * INT16_MAX);
        input.move_z = static_cast<int16_t>(z * INT16_MAX);
        input.yaw = toward_x;
        input.pitch = static_cast<int16_t>(pitch_degrees / 360 * 65536);
        input.flags = static_cast<uint8_t>(flags);
        stage.frame.inputs.push_back({mover, input});
        stage.run(ticks);
    }

    [[nodiscard]] double at(int axis) const { return stage.at(id, axis); }
    [[nodiscard]] double speed(int axis) const { return stage.speed(id, axis); }
    [[nodiscard]] double feet() const { return to_double(stage[id].box().min.y); }
    [[nodiscard]] double height() const { return 2 * to_double(stage[id].half_size().y); }
    [[nodiscard]] lpl_character_state state() const { return movement_state_of(stage[id]); }

    Stage stage;
    EntityId id;
};

} // namespace

TEST_CASE("sprint and crouch do nothing unless the rules allow them") {
    const bool allowed = GENERATE(false, true);
    Mover avatar({}, point(0, 0.9, 0), with_abilities(allowed ? LPL_CAN_SPRINT | LPL_CAN_CROUCH : 0));
    avatar.hold(30, 1, 0, LPL_PLAYER_SPRINT);
    CHECK(avatar.speed(axis_x) == Approx(allowed ? 8 : 5));
    CHECK(!avatar.stage[avatar.id].chunk->has(ColumnGroup::movement));
    avatar.hold(30, 1, 0, LPL_PLAYER_SPRINT | LPL_PLAYER_CROUCH);
    CHECK(avatar.speed(axis_x) == Approx(allowed ? 2.5 : 5));
    CHECK(avatar.height() == Approx(allowed ? 1.08 : 1.8).margin(0.001));
    CHECK(avatar.feet() == 0);
}

TEST_CASE("a crouched avatar gets under a beam, and stands up only once it is out") {
    Scene scene;
    scene.add(box(point(4, 1.7, 0), vec(4, 1, 4), GENERATE(trait::fixed, trait::kinematic)));
    Mover avatar(scene);
    avatar.hold(60, 1);
    CHECK(avatar.at(axis_x) == Approx(1.7).margin(0.001));
    avatar.hold(40, 1, 0, LPL_PLAYER_CROUCH);
    avatar.hold(30, 0);
    CHECK(avatar.at(axis_x) > 3);
    CHECK(avatar.height() < 1.1);
    avatar.hold(120, 1);
    CHECK(avatar.height() == Approx(1.8).margin(0.001));
    CHECK(avatar.feet() == 0);
    CHECK(avatar.state().standing_half_height == 0);
}

TEST_CASE("a resize of a crouched avatar sets the size that it stands at") {
    Mover avatar({});
    avatar.hold(5, 0, 0, LPL_PLAYER_CROUCH);
    avatar.stage.edit(avatar.id, edit::Resize{vec(0.3, 0.5, 0.3)});
    avatar.stage.run(30);
    CHECK(avatar.height() == Approx(0.6).margin(0.001));
    avatar.hold(5, 0);
    CHECK(avatar.height() == 1);
}

TEST_CASE("an avatar climbs a ladder onto a ledge, holds on, comes down, and lets go") {
    Scene scene;
    scene.add(box(point(7, 3, 0), vec(10, 6, 4), trait::fixed));
    scene.add(box(point(1.9, 3, 0), vec(0.2, 6, 1), ladder_traits));
    Mover avatar(scene);
    avatar.hold(60, 1);
    CHECK(avatar.state().mode == LPL_MODE_CLIMBING);
    CHECK(avatar.speed(axis_y) == Approx(3).margin(0.001));
    const double held = avatar.feet();
    avatar.hold(30, 0);
    CHECK(avatar.feet() == held);

    SECTION("to the top, and back down from there") {
        avatar.hold(120, 1);
        avatar.hold(30, 0);
        CHECK(avatar.feet() == 6);
        CHECK(avatar.state().mode == LPL_MODE_WALKING);
        for (int tick = 0; tick < 120 && avatar.state().mode != LPL_MODE_CLIMBING; ++tick) {
            avatar.hold(1, -1);
        }
        avatar.hold(60, -1);
        CHECK(avatar.feet() == Approx(3).margin(0.2));
        CHECK(avatar.state().mode == LPL_MODE_CLIMBING);
    }
    SECTION("looking down") {
        avatar.hold(20, 1, 0, 0, -60);
        CHECK(avatar.feet() == Approx(held - 1).margin(0.01));
    }
    SECTION("jumping off") {
        avatar.hold(1, 0, 0, LPL_PLAYER_JUMP);
        CHECK(avatar.speed(axis_y) < 0);
        avatar.hold(60, 0);
        CHECK(avatar.feet() == 0);
    }
}

TEST_CASE("a ladder takes no hold of an avatar that runs past it, or walks away from it") {
    Scene scene;
    scene.add(box(point(7, 3, 0), vec(10, 6, 40), trait::fixed));
    scene.add(box(point(1.9, 3, 0), vec(0.2, 6, 1), ladder_traits));
    const bool passes = GENERATE(false, true);
    Mover avatar(scene, point(1.69, 0.9, passes ? -3 : 0));
    for (int tick = 0; tick < 90; ++tick) {
        avatar.hold(1, passes ? 0.3 : -1, passes ? 1 : 0);
        REQUIRE(avatar.feet() == 0);
    }
}

TEST_CASE("a ladder that goes up or down carries its climber") {
    Scene scene;
    const EntityId ladder =
        scene.add(box(point(0, 50, 0), vec(1, 20, 1), trait::kinematic | trait::trigger | trait::ladder));
    Mover avatar(scene, point(0, 50, 0));
    avatar.stage.edit(ladder, edit::SetVelocity{vec(1, GENERATE(2, -2), 0)});
    avatar.hold(5, 0);
    const WideVec3 start = avatar.stage[avatar.id].position() - avatar.stage[ladder].position();
    avatar.hold(60, 0);
    CHECK(avatar.state().mode == LPL_MODE_CLIMBING);
    CHECK(avatar.stage[avatar.id].position() - avatar.stage[ladder].position() == start);
}

TEST_CASE("a swimmer leaps at no high wall, and gains no speed by leaping along a bank") {
    const bool is_high = GENERATE(false, true);
    Scene scene;
    scene.add(box(point(0, 2.5, 0), vec(20, 5, 200), water_traits));
    scene.add(box(point(15, 0, 0), vec(10, is_high ? 14 : 10.4, 200), trait::fixed));
    Mover avatar(scene, point(9.69, 4.9, 0));
    double highest = 0;
    for (int tick = 0; tick < 300; ++tick) {
        const bool is_in_air = avatar.at(axis_y) > 5;
        avatar.hold(1, is_in_air ? 0 : 0.7, is_in_air ? 1 : 0.7, LPL_PLAYER_JUMP | LPL_PLAYER_SPRINT);
        REQUIRE(avatar.speed(axis_z) < 3.01);
        highest = std::max(highest, avatar.at(axis_y));
    }
    CHECK((highest < 5.01) == is_high);
}

TEST_CASE("a flyer that touches a moving deck gains no speed from it") {
    Scene scene;
    scene.add(moving(box(point(0, 0.25, 0), vec(90, 0.5, 90), trait::kinematic), vec(2, 0, 0)));
    Mover avatar(scene, point(0, 1.5, 0), with_abilities(LPL_CAN_FLY));
    avatar.hold(120, 0, 0, LPL_PLAYER_CROUCH);
    CHECK(avatar.feet() == 0.5);
    CHECK(avatar.at(axis_x) < 4.01);
}

TEST_CASE("an avatar floats, dives, stays under the surface, and leaps out only at a bank") {
    Scene scene;
    scene.add(box(point(0, 2.5, 0), vec(20, 5, 20), water_traits));
    scene.add(box(point(15, 2.6, 0), vec(10, 5.2, 20), trait::fixed));
    Mover avatar(scene, point(0, 3, 0));
    avatar.hold(30, 0);
    CHECK(avatar.state().mode == LPL_MODE_SWIMMING);
    CHECK(avatar.at(axis_y) == Approx(3).margin(0.01));
    avatar.hold(20, 1, 0, 0, -45);
    CHECK(avatar.speed(axis_x) == Approx(3 / std::sqrt(2)).margin(0.01));
    CHECK(avatar.speed(axis_y) == Approx(-3 / std::sqrt(2)).margin(0.01));
    avatar.hold(120, 0, 0, LPL_PLAYER_JUMP);
    CHECK(avatar.at(axis_y) == Approx(4.97).margin(0.03));
    avatar.hold(60, 1, 0, LPL_PLAYER_JUMP);
    CHECK(avatar.speed(axis_x) == Approx(3).margin(0.01));
    CHECK(avatar.state().mode == LPL_MODE_SWIMMING);
    avatar.hold(160, 1, 0, LPL_PLAYER_JUMP);
    avatar.hold(90, 0);
    CHECK(avatar.feet() == Approx(5.2).margin(0.001));
}

TEST_CASE("a flying avatar hovers, and walls still stop it") {
    Scene scene;
    scene.add(box(point(6, 20, 0), vec(2, 40, 40), trait::fixed));
    Mover avatar(scene, point(0, 0.9, 0), with_abilities(LPL_CAN_FLY));
    avatar.hold(60, 0, 0, LPL_PLAYER_JUMP);
    CHECK(avatar.speed(axis_y) == Approx(10).margin(0.001));
    avatar.hold(60, 0);
    const double height = avatar.at(axis_y);
    avatar.hold(120, 1);
    CHECK(avatar.at(axis_y) == height);
    CHECK(avatar.at(axis_x) == Approx(4.7).margin(0.001));
}

TEST_CASE("a knock-back is not braked or steered until its ticks are over") {
    Mover avatar({});
    avatar.stage.edit(avatar.id, edit::KnockBack{vec(-6, 0, 0), 30});
    avatar.hold(30, 1, 0, LPL_PLAYER_JUMP);
    CHECK(avatar.at(axis_x) == Approx(-3).margin(0.001));
    CHECK(avatar.feet() == 0);
    avatar.hold(20, 1);
    CHECK(avatar.speed(axis_x) == Approx(5));
}

TEST_CASE("no input takes an avatar faster or higher than its rules allow") {
    enum Place { ground, ladder, water };
    const Place place = GENERATE(ground, ladder, water);
    Scene scene;
    if (place != ground) {
        scene.add(
            box(point(0, 500, 0), vec(1000, 1000, 1000), place == ladder ? ladder_traits : water_traits));
    }
    Mover avatar(scene);
    Random random(7);
    lpl_player_input input{};
    for (int tick = 0; tick < 4000; ++tick) {
        if (tick % 25 == 0) {
            input.move_x =
                static_cast<int16_t>(random.below(2) == 0 ? INT16_MIN : random.between(-32768, 32767));
            input.move_z =
                static_cast<int16_t>(random.below(2) == 0 ? INT16_MAX : random.between(-32768, 32767));
            input.yaw = static_cast<uint16_t>(random.next());
            input.pitch = static_cast<int16_t>(random.next());
        }
        input.flags = static_cast<uint8_t>(random.below(4) == 0 ? random.next() : input.flags);
        input.concentration = static_cast<int8_t>(random.next());
        const WideVec3 before = avatar.stage[avatar.id].box().min;
        avatar.stage.frame.inputs.push_back({mover, input});
        avatar.stage.run(1);
        const WideVec3 way = avatar.stage[avatar.id].box().min - before;
        CAPTURE(place, tick);
        const double along = std::hypot(to_double(way.x), to_double(way.z)) * 60;
        REQUIRE((place == water ? std::hypot(along, to_double(way.y) * 60) < 3.01 : along < 8.01));
        REQUIRE(to_double(way.y) * 60 < 5.01);
        REQUIRE((place != ground || avatar.feet() < 1.28));
    }
}

TEST_CASE("an avatar steps onto a platform and is stopped by a door, exactly as if they were static") {
    const auto walk = [](uint32_t traits) {
        Scene scene;
        scene.add(box(point(3, 0.15, 0), vec(2, 0.3, 4), traits));
        scene.add(box(point(8, 1.5, 0), vec(0.2, 3, 4), traits));
        Mover avatar(scene);
        std::vector<WideVec3> path;
        for (int tick = 0; tick < 120; ++tick) {
            avatar.hold(1, 1);
            path.push_back(avatar.stage[avatar.id].position());
        }
        CHECK(avatar.at(axis_x) == Approx(7.6).margin(0.001));
        return path;
    };
    CHECK(walk(trait::kinematic) == walk(trait::fixed));
}

TEST_CASE("a rider keeps its place on a deck, whatever the deck does") {
    Scene scene;
    BodyDef deck = box(point(0, 50, 0), vec(4, 0.5, 4), trait::kinematic);
    deck.rotation = GENERATE(PackedQuat{}, pack(Quat::from_yaw({0x1400'0000})));
    const EntityId ferry = scene.add(deck);
    Mover avatar(scene, point(0, 51.2, 0));
    avatar.hold(30, 0);
    const auto offset = [&] { return avatar.stage[avatar.id].position() - avatar.stage[ferry].position(); };
    const WideVec3 start = offset();
    for (const Vec3 velocity :
         {vec(3, 0, 0), vec(-25, 4, 7), vec(0, -20, 0), vec(0, 15, -40), vec(0, 0, 0)}) {
        avatar.stage.edit(ferry, edit::SetVelocity{velocity});
        avatar.hold(20, 0);
        CHECK(offset() == start);
        CHECK(avatar.stage[avatar.id].velocity() == velocity);
        CHECK(ride_of(avatar.stage[avatar.id]) == ferry);
    }
}

TEST_CASE("a jump keeps the platform's velocity, and a teleport does not") {
    Scene scene;
    const EntityId ferry = scene.add(box(point(0, 5, 0), vec(4, 0.5, 4), trait::kinematic));
    Mover avatar(scene, point(0, 6.2, 0));
    avatar.hold(20, 0);
    avatar.stage.edit(ferry, edit::SetVelocity{vec(9, GENERATE(0, 2, -1), -3)});
    avatar.hold(20, 0);
    const WideVec3 start = avatar.stage[avatar.id].position() - avatar.stage[ferry].position();
    avatar.hold(1, 0, 0, LPL_PLAYER_JUMP);
    avatar.hold(30, 0);
    CHECK(avatar.at(axis_y) - avatar.stage.at(ferry, axis_y) == Approx(1.15 + 1.23).margin(0.03));
    avatar.hold(40, 0);
    CHECK(avatar.stage[avatar.id].position() - avatar.stage[ferry].position() == start);

    avatar.stage.edit(avatar.id, edit::Teleport{point(-100, 20, 0)});
    avatar.stage.edit(avatar.id, edit::SetVelocity{});
    avatar.hold(30, 0);
    CHECK(avatar.at(axis_x) == -100);
}

TEST_CASE("a moving wall pushes an avatar, but never into a static one") {
    Scene scene;
    const EntityId piston =
        scene.add(moving(box(point(-3, 2, 0), vec(2, 4, 20), trait::kinematic), vec(4, 0, 0)));
    scene.add(box(point(6, 2, 0), vec(2, 4, 20), trait::fixed));
    Mover avatar(scene);
    avatar.hold(60, 0);
    CHECK(avatar.stage[avatar.id].box().min.x == avatar.stage[piston].box().max.x);
    for (int tick = 0; tick < 60; ++tick) {
        avatar.hold(1, 0);
        REQUIRE(!avatar.stage[avatar.id].box().grown(-1).meets(Box::around(point(6, 2, 0), vec(1, 2, 10))));
    }
}
