#include "client/bots/avoidance.hpp"
#include "client/bots/movement_check.hpp"
#include "client/bots/random_walker.hpp"
#include "lpl/fields.h"
#include "replication/level_streaming/level_rig.hpp"

#include <catch2/catch.hpp>

#include <numbers>

using namespace lpl;
using namespace lpl::test;
using namespace lpl::testing;

namespace {

/// Hills 48 m wide with nothing around them, and on those flights of stairs, ramps of any steepness and walls
/// at any angle. Its tiles take a while to download.
std::shared_ptr<const Level> playground() {
    LevelBuilder builder;
    add_hills(builder, 24, 24);
    Random random(3);
    for (int index = 0; index < 24; ++index) {
        const double angle = index * 0.83;
        const double x = (6 + random.below(12)) * std::sin(index * 2.4);
        const double z = (6 + random.below(12)) * std::cos(index * 2.4);
        const auto add_strip = [&](double near, double near_y, double far, double far_y) {
            const auto at = [&](double along, double y, double across) {
                return point(x + along * std::sin(angle) + across * std::cos(angle), y,
                             z + along * std::cos(angle) - across * std::sin(angle));
            };
            add_quad(builder, at(near, near_y, -1.5), at(far, far_y, -1.5), at(far, far_y, 1.5),
                     at(near, near_y, 1.5));
        };
        for (int step = 0; index % 3 == 0 && step < 14; ++step) {
            add_strip(0.3 * step, 0.2 * step - 4, 0.3 * step, 0.2 * step - 3.8);
            add_strip(0.3 * step, 0.2 * step - 3.8, 0.3 * step + 0.3, 0.2 * step - 3.8);
        }
        if (index % 3 != 0) {
            add_strip(0, -4, index % 3 == 1 ? 1 + index / 4.0 : 0, 0);
        }
    }
    for (int32_t index = 0; index < 4; ++index) {
        add_clutter(builder, index % 2 - 1, index / 2 - 1, 6000);
    }
    return without_ground(builder);
}

PackedQuat turned(double degrees, double x, double y, double z) {
    const double half = degrees * std::numbers::pi / 360;
    const double scale = std::sin(half) / std::hypot(x, y, z);
    return pack({vec(x * scale, y * scale, z * scale), *to_fixed(std::cos(half))});
}

/// Plays as a bot does.
struct WalkingBot {
    void play(ServerRig& rig, VirtualClient& client, uint32_t ticks) {
        constexpr float frame_seconds = 1.0F / tick_rate;
        for (uint32_t tick = 0; tick < ticks; ++tick) {
            lpl_input input = random_walker.next(frame_seconds);
            if (const std::optional<float> yaw = avoidance.steer(client.handle, frame_seconds, input)) {
                random_walker.face(*yaw);
            }
            client.input = input;
            rig.run(1);
            const lpl_entity before = avatar;
            if (lpl_client_avatar(client.handle, &avatar) && before.id != 0) {
                walked_m += std::hypot(avatar.position[0] - before.position[0],
                                       avatar.position[2] - before.position[2]);
            }
            check.observe(client.handle, input, frame_seconds);
        }
    }

    RandomWalker random_walker;
    Avoidance avoidance{1};
    MovementCheck check{};
    lpl_entity avatar = lpl_entity_default();
    double walked_m = 0;
};

} // namespace

TEST_CASE("a lone walker at 150 ms has no correction after its first second, and neither falls nor sticks") {
    const uint64_t seed = GENERATE(1, 2);
    static const std::shared_ptr<const Level> level = playground();
    Scene bodies = scene_on(level);
    for (int index = 0; index < 16; ++index) {
        BodyDef body =
            box(point((7.3 + index) * std::sin(index * 1.1), -2.4, (7.3 + index) * std::cos(index * 1.1)),
                vec(3.4, 0.61 + index % 3, 1.8), trait::fixed);
        body.rotation = turned(17.3 * (index + 1), index % 2 * 0.3, 1, index % 4 * 0.1);
        bodies.add(body);
    }
    SimulationSettings world = scene("empty", 0);
    world.avatar.rules.max_slope = seed == 1 ? world.avatar.rules.max_slope : (0.7_fx).raw;
    ServerRig rig(bodies, world);
    rig.network.set_conditions(distant);
    VirtualClient& client = rig.join(1);
    WalkingBot bot{RandomWalker(seed)};
    bot.play(rig, client, 60 * tick_rate);
    CHECK(bot.walked_m > 150);
    CHECK(bot.check.faults().late_corrections == 0);
    CHECK_FALSE(bot.check.faults().fell_through);
    CHECK_FALSE(bot.check.faults().fell_out);
    CHECK_FALSE(bot.check.faults().was_stuck);
}

TEST_CASE("until its floor has come, an avatar is shown where the server has it") {
    LevelBuilder builder;
    add_floor(builder, 1, 0, 1, 30, 30);
    add_clutter(builder, 0, 0, 3000);
    ServerSettings settings;
    settings.replication.level_bytes_per_second = 12'000;
    ServerRig rig(scene_on(without_ground(builder), point(4, 0, 16)), scene("empty", 0), settings);
    rig.network.set_conditions(distant);
    VirtualClient& client = rig.join(1);
    client.input = walking(0.5F, 0);
    rig.run(tick_rate);
    const auto lead = [&] {
        return client.avatar().position[0] -
               to_double(Fixed32{static_cast<int32_t>(rig[rig.avatar_of(1)].position().x)});
    };
    uint32_t ticks = 0;
    for (; !holds_tile(client, 0, 0); ++ticks) {
        REQUIRE(ticks < 10 * tick_rate);
        REQUIRE(level_of(client).is_loading);
        REQUIRE(client.avatar().position[1] == Approx(0.9).margin(0.01));
        REQUIRE(lead() < 0);
        rig.run(1);
    }
    CHECK(ticks > tick_rate);
    for (uint32_t tick = 0; tick < tick_rate; ++tick) {
        const double before = client.avatar().position[0];
        rig.run(1);
        REQUIRE(client.avatar().position[0] - before == Approx(0.1).margin(0.15));
    }
    CHECK(lead() > 0);
    CHECK(client.stats().corrections == 0);
}

TEST_CASE("an edit of the level elsewhere does not interrupt prediction") {
    const auto floor_with_step_at = [](double x) {
        LevelBuilder builder;
        add_floor(builder, -60, 0, -60, 120, 120);
        add_floor(builder, x, 0.2, 40, 2, 2);
        return without_ground(builder);
    };
    ServerRig rig(scene_on(floor_with_step_at(40)));
    rig.network.set_conditions(distant);
    VirtualClient& client = rig.join(1);
    if (GENERATE(false, true)) {
        const Bytes cooked = write_cooked(rig.simulation->world().level());
        REQUIRE(lpl_client_load_level(client.handle, cooked.data(), cooked.size()) == LPL_OK);
    }
    client.input = walking(-1, 0);
    rig.run(3 * tick_rate);
    const uint64_t corrections = client.stats().corrections;
    rig.simulation->world().set_level(floor_with_step_at(44));
    for (uint32_t tick = 0; tick < tick_rate; ++tick) {
        const double before = client.avatar().position[0];
        rig.run(1);
        REQUIRE(client.avatar().position[0] < before);
    }
    CHECK(holds_all(client, rig.simulation->world().level()));
    CHECK(client.stats().corrections == corrections);
}

TEST_CASE("a rotated box is seen by its rotated bounds, and a game reads its rotation as any other's") {
    Scene bodies = scene_on(Level::flat());
    BodyDef pole = box(point(60, 1, 0), vec(1, 80, 1), trait::fixed);
    pole.rotation = turned(90, 0, 0, 1);
    const auto fallen = static_cast<uint64_t>(bodies.add(pole));
    BodyDef wall = box(point(0, 1, 60), vec(80, 2, 1), trait::fixed);
    wall.rotation = turned(90, 0, 1, 0);
    const auto toward = static_cast<uint64_t>(bodies.add(wall));
    wall.position = point(-60, 1, 0);
    const auto away = static_cast<uint64_t>(bodies.add(wall));
    ServerRig rig(bodies);
    const VirtualClient& client = rig.admit(1);
    std::map<uint64_t, lpl_entity> seen = client.entities();
    CHECK(seen.contains(fallen));
    CHECK_FALSE(seen.contains(away));
    REQUIRE(seen.contains(toward));
    CHECK(seen[toward].rotation[1] == Approx(std::sqrt(0.5)).margin(0.003));

    uint32_t field = 0;
    int64_t value = 0;
    float rotation[4] = {};
    REQUIRE(lpl_client_find_field(client.handle, "rotation", &field) == LPL_OK);
    REQUIRE(lpl_client_read_field(client.handle, fallen, field, &value) == LPL_OK);
    lpl_unpack_rotation(value, rotation);
    CHECK(rotation[2] == Approx(std::sqrt(0.5)).margin(0.003));

    rig.place(1, 55, 3);
    rig.run(9);
    CHECK(lpl_client_entity_count(client.handle) == 2);
}

TEST_CASE("a bot's check notices a fall off the edge, a drop through a floor, and being stuck") {
    LevelBuilder builder;
    add_floor(builder, -5, 0, -5, 10, 10);
    add_floor(builder, -5, -2, -5, 10, 10);
    add_quad(builder, point(2, 0, -5), point(2, 3, -5), point(2, 3, 5), point(2, 0, 5));
    ServerRig rig(scene_on(without_ground(builder)));
    VirtualClient& client = rig.admit(1);
    MovementCheck check;
    const auto walk = [&](float x, uint32_t seconds) {
        client.input = walking(x, 0);
        for (uint32_t tick = 0; tick < seconds * tick_rate; ++tick) {
            rig.run(1);
            check.observe(client.handle, *client.input, 1.0F / tick_rate);
        }
    };
    walk(1, 9);
    CHECK_FALSE(check.faults().was_stuck);
    walk(1, 3);
    CHECK(check.faults().was_stuck);

    CHECK_FALSE(check.faults().fell_through);
    rig.command(rig.avatar_of(1), edit::Teleport{rig[rig.avatar_of(1)].position() - point(0, 1.9, 0)});
    walk(0, 1);
    CHECK(check.faults().fell_through);
    CHECK(check.faults().late_corrections > 0);

    CHECK_FALSE(check.faults().fell_out);
    walk(-1, 4);
    CHECK(check.faults().fell_out);
}
