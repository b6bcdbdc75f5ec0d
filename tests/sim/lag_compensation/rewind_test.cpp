#include "sim/tiers/tier_stage.hpp"
#include "support/allocation_count.hpp"
#include "support/plain_settings.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;

namespace {

constexpr uint32_t tick_lag = LPL_LAG_STEPS;
constexpr PlayerId shooter{7};

/// A 1 m cube, 1 m up, that moves along x.
BodyDef target(double x, double speed, double z = 0) {
    return moving(box(point(x, 1, z), vec(1, 1, 1), trait::kinematic | trait::rewindable), vec(speed, 0, 0));
}

/// At 64 Hz, 64 m/s is exactly a metre a tick.
SimulationSettings exact() {
    SimulationSettings settings = plain_settings();
    settings.world.max_entities = 10'000;
    settings.world.tick_rate_hz = 64;
    settings.world.chunk_metres = 16;
    return settings;
}

/// Where on x a ray along it finds the centre of a target.
std::optional<double> seen_at(Stage& stage, uint32_t lag, double z = 0) {
    const auto hit = stage->ray_at_lag(lag, point(-1000, 1, z), vec(2000, 0, 0));
    return hit ? std::optional(to_double(hit->point.x) + 0.5) : std::nullopt;
}

EntityId struck(const std::optional<Hit>& hit) {
    return hit ? hit->entity : EntityId::none;
}

void set_view_lag(Stage& stage, uint32_t lag) {
    lpl_player_input input{};
    input.view_lag = static_cast<uint16_t>(lag);
    stage.frame.inputs.push_back({shooter, input});
}

} // namespace

TEST_CASE("a moving target is hit only with the lag at which the player saw it, in either phase") {
    const Phase phase = GENERATE(Phase::pre_swap, Phase::post_swap);
    const uint32_t ticks = GENERATE(0U, 1U, 5U, 6U, 7U);
    Scene scene;
    const EntityId runner = scene.add(target(0, 64, 10));
    Stage stage(scene, exact());
    std::optional<Hit> hit;
    REQUIRE(stage->add_system(
        {.name = "gun", .phase = phase, .reads = {"world", "players"}, .run = [&](SystemId) {
             hit = stage->ray_seen_by(shooter, point(14, 1, 0), vec(0, 0, 50));
         }}));
    // The ray starts inside the shooter's avatar.
    const EntityId avatar = stage.join(shooter, point(14, 0.9, 0));
    stage.run(17);
    set_view_lag(stage, ticks * tick_lag);
    stage.run(1);
    CHECK(struck(hit) == (ticks == 6 ? runner : EntityId::none));
    CHECK(struck(stage->ray_at_lag(ticks * tick_lag, point(14, 1, 0), vec(0, 0, 50))) == avatar);
    CHECK(!stage->ray_seen_by(shooter, point(14, 1, 0), vec(0, 0, 50), {.ignore = runner}));
}

TEST_CASE("before the swap, a lag of under a tick sees the state that the tick starts from") {
    Scene scene;
    scene.add(target(0, 64));
    Stage stage(scene, exact());
    std::optional<double> x;
    REQUIRE(stage->add_system(
        {.name = "gun", .reads = {"world"}, .run = [&](SystemId) { x = seen_at(stage, 16); }}));
    stage.run(40);
    CHECK(x == 39);
    CHECK(seen_at(stage, 16) == 39.75);
}

TEST_CASE("an avatar is rewound, and an unknown player rewinds nothing") {
    Stage stage({}, exact());
    const EntityId avatar = stage.join(PlayerId{1}, point(5, 0.9, 5));
    stage.edit(avatar, edit::Teleport{point(50, 0.9, 5)});
    stage.run(1);
    CHECK(struck(stage->ray_at_lag(tick_lag, point(5, 1, 0), vec(0, 0, 9))) == avatar);
    CHECK(struck(stage->ray_seen_by(shooter, point(50, 1, 0), vec(0, 0, 9))) == avatar);
}

TEST_CASE("a rewound target is interpolated across chunk borders, back to 500 ms and no further") {
    Scene scene;
    scene.add(target(-30, 64));
    Stage stage(scene, exact());
    stage.run(3);
    CHECK(seen_at(stage, 10 * tick_lag) == -30);
    stage.run(47);
    for (uint32_t lag = 0; lag <= 32 * tick_lag; lag += 8) {
        REQUIRE(seen_at(stage, lag) == 20 - lag / 64.0);
    }
    CHECK(seen_at(stage, 32 * tick_lag + 1) == -12);
    CHECK(seen_at(stage, UINT32_MAX) == -12);
    CHECK(stage->counters().world.migrations == 3);
}

TEST_CASE("the clamp is 500 ms at any tick rate") {
    SimulationSettings settings = exact();
    settings.world.tick_rate_hz = GENERATE(10U, 25U, 60U, 1000U);
    Scene scene;
    scene.add(target(0, 10));
    Stage stage(scene, settings);
    stage.run(static_cast<int>(2 * settings.world.tick_rate_hz));
    CHECK(seen_at(stage, UINT16_MAX).value() == Approx(15).margin(0.03));
}

TEST_CASE("nothing is interpolated across a teleport, of a body or of its parent") {
    const bool by_system = GENERATE(false, true);
    Scene scene;
    const EntityId parent = scene.add(target(0, 64));
    const EntityId child = scene.add(target(0, 0, 5));
    scene.attachments.push_back({child, {parent, vec(0, 0, 5)}});
    Stage stage(scene, exact());
    // Shorter than a tick's travel, so that no guess from the distance could tell.
    const edit::Teleport hop{point(by_system ? 11.5 : 10.5, 1, 0)};
    REQUIRE(stage->add_system({.name = "portal", .reads = {"world"}, .run = [&](SystemId self) {
                                   if (by_system && stage->tick() == 11) {
                                       stage->world().commands(0).push({self, 0}, parent, hop);
                                   }
                               }}));
    stage.run(10);
    if (!by_system) {
        stage.edit(parent, hop);
    }
    stage.run(2);
    for (const double z : {0.0, 5.0}) {
        CHECK(seen_at(stage, 32, z) == 12);
        CHECK(seen_at(stage, 64, z) == 11.5);
        CHECK(seen_at(stage, 65, z) == 10);
        CHECK(seen_at(stage, 160, z) == 9.5);
    }
}

TEST_CASE("attaching a body is a teleport") {
    Scene scene;
    const EntityId parent = scene.add(target(100, 0, 5));
    const EntityId child = scene.add(target(0, 0));
    Stage stage(scene, exact());
    stage.edit(child, edit::Attach{{parent, vec(0, 0, -5)}});
    stage.run(1);
    CHECK(seen_at(stage, 0) == 100);
    CHECK(seen_at(stage, 32) == 0);
}

TEST_CASE("a body is not hit before its spawn or after its despawn") {
    Stage stage({}, exact());
    stage.run(5);
    stage.edit(EntityId::none, edit::Spawn{target(0, 64)});
    stage.run(3);
    CHECK(seen_at(stage, 2 * tick_lag) == 1);
    CHECK(!seen_at(stage, 2 * tick_lag + 1));

    stage.edit(World::id_for(6, 0), edit::Despawn{});
    stage.run(1);
    CHECK(!seen_at(stage, 2 * tick_lag));
    CHECK(stage->counters().rewindable == 0);
}

TEST_CASE("of a rewound body and a present one that are hit at once, the lower id wins") {
    const bool wall_first = GENERATE(false, true);
    const BodyDef wall = box(point(2, 1, 0), vec(1, 1, 1), trait::fixed);
    Scene scene;
    const EntityId first = scene.add(wall_first ? wall : target(0, 64));
    scene.add(wall_first ? target(0, 64) : wall);
    Stage stage(scene, exact());
    stage.run(10);
    CHECK(struck(stage->ray_at_lag(8 * tick_lag, point(-5, 1, 0), vec(50, 0, 0))) == first);
}

TEST_CASE("a hibernated body is hit too") {
    Scene scene = anchored_scene();
    const EntityId near = scene.add(box(point(10, 0.5, 0), vec(1, 1, 1), trait::rewindable));
    const EntityId far = scene.add(box(point(500, 0.5, 0), vec(1, 1, 1), trait::rewindable));
    Stage stage(scene, tiered());
    stage.run(60);
    REQUIRE((stage[far][column::traits] & trait::hibernated) != 0);
    CHECK(struck(stage->ray_at_lag(tick_lag, point(10, 0.5, -5), vec(0, 0, 9))) == near);
    CHECK(struck(stage->ray_at_lag(tick_lag, point(500, 0.5, -5), vec(0, 0, 9))) == far);
}

TEST_CASE("a lift is rewound with its rider, though it is not marked") {
    Scene scene;
    const EntityId lift =
        scene.add(moving(box(point(0, 1, 0), vec(4, 1, 4), trait::kinematic), vec(0, 4, 0)));
    const EntityId rider =
        scene.add(moving(box(point(0, 2, 0), vec(1, 1, 1), trait::rewindable), vec(0, 4, 0)));
    Stage stage(scene, exact());
    stage.run(64);
    // Now the lift is at 5 m, where its rider was a quarter of a second ago.
    const auto shot_at = [&](double y) {
        return struck(stage->ray_at_lag(16 * tick_lag, point(-20, y, 0), vec(40, 0, 0)));
    };
    CHECK(struck(query_ray(stage->world(), point(-20, 5, 0), vec(40, 0, 0))) == lift);
    CHECK(shot_at(5) == rider);
    CHECK(shot_at(4) == lift);
}

TEST_CASE("a platform has a history only while a ray could tell that it has moved") {
    Scene scene;
    const EntityId door = scene.add(box(point(0, 1, 0), vec(1, 1, 1), trait::kinematic));
    Stage stage(scene, exact());
    stage.run(5);
    CHECK(stage->counters().rewindable == 0);
    stage.edit(door, edit::SetVelocity{vec(64, 0, 0)});
    stage.run(4);
    CHECK(stage->counters().rewindable == 1);
    CHECK(seen_at(stage, 96) == 2.5);
    CHECK(seen_at(stage, 20 * tick_lag) == 0);
    stage.edit(door, edit::SetVelocity{});
    stage.run(40);
    CHECK(stage->counters().rewindable == 0);
    CHECK(seen_at(stage, 32 * tick_lag) == 4);
}

TEST_CASE("past the limit a body has no history, and is hit where it is") {
    SimulationSettings settings = exact();
    settings.max_rewindable = 2;
    Scene scene;
    const EntityId old = scene.add(target(0, 64, 20));
    Stage stage(scene, settings);
    stage.edit(EntityId::none, edit::Spawn{target(0, 64, 0)});
    stage.edit(EntityId::none, edit::Spawn{target(0, 64, 5)});
    stage.run(5);
    CHECK(stage->counters().rewindable == 2);
    CHECK(seen_at(stage, tick_lag, 0) == 4);
    CHECK(seen_at(stage, tick_lag, 5) == 5);

    // The room that a despawn frees is there for a spawn in the same flush.
    stage.edit(EntityId::none, edit::Spawn{target(0, 64, 10)});
    stage.edit(old, edit::Despawn{});
    stage.run(5);
    CHECK(seen_at(stage, tick_lag, 10) == 4);
    CHECK(stage->counters().refused_rewindable == 1);

    scene.add(target(0, 0));
    scene.add(target(5, 0));
    WorkerPool pool(1);
    const auto refused = Simulation::create(settings, scene, pool);
    REQUIRE(!refused);
    CHECK_THAT(refused.error().message, Catch::Contains("3 rewindable bodies, and the limit is 2"));
}

TEST_CASE("the hash covers the history for as long as a ray can reach it") {
    const auto hash_after = [](double start, int ticks) {
        Scene scene;
        const EntityId id = scene.add(target(start, 0));
        Stage stage(scene, exact());
        stage.edit(id, edit::Teleport{point(9, 1, 0)});
        stage.run(ticks);
        return stage->hash();
    };
    CHECK(hash_after(1, 32) != hash_after(2, 32));
    CHECK(hash_after(1, 33) == hash_after(2, 33));
}

TEST_CASE("keeping history and casting into it allocate nothing") {
    SimulationSettings settings = plain_settings();
    settings.scene.bodies = 500;
    Scene scene = make_scene(settings.scene).value();
    for (PlacedBody& placed : scene.bodies) {
        placed.body.traits |= trait::rewindable;
    }
    Stage stage(scene, settings);
    stage.run(300);
    int hits = 0;
    const uint64_t before = allocation_count();
    for (uint32_t tick = 0; tick < 60; ++tick) {
        stage.run(1);
        hits += stage->ray_at_lag(tick * 30, point(-100, 0.5, 0), vec(200, 0, 0)) ? 1 : 0;
    }
    const uint64_t allocations = allocation_count() - before;
    CHECK(allocations == 0);
    CHECK(hits > 0);
}
