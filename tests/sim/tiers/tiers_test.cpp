#include "sim/tiers/tier_stage.hpp"
#include "support/allocation_count.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;

TEST_CASE("an active walker moves in each tick, a background one in some, and a hibernated one waits") {
    Scene scene = anchored_scene();
    const auto walker_at = [&](double x) { return scene.add(driven(box(point(x, 0.5, 8)), 2_fx)); };
    const EntityId near = walker_at(10);
    const EntityId middle = walker_at(100);
    const EntityId far = walker_at(1000);
    Stage stage(scene, tiered());
    const uint64_t far_version = stage[far].chunk->version();

    int moves = 0;
    for (int tick = 0; tick < 60; ++tick) {
        const double before = stage.at(middle, axis_x);
        stage.run(1);
        moves += stage.at(middle, axis_x) != before;
    }
    CHECK(stage.at(near, axis_x) == Approx(12).margin(0.02));
    CHECK(moves == 10);
    CHECK(stage.at(middle, axis_x) == Approx(102).margin(0.001));
    CHECK(stage[far].position() == point(1000, 0.5, 8));
    CHECK(stage[far].chunk->version() == far_version);
    CHECK(stage->counters().tiers == TierCounts{1, 1, 1});

    stage.frame.anchors.push_back({"away", point(1000, 0, 0)});
    stage.run(1);
    CHECK(stage.at(far, axis_x) > 1000);
}

TEST_CASE("the background's work is spread over the ticks, and shows in the hash") {
    Scene scene = anchored_scene();
    for (int tile = 1; tile <= 6; ++tile) {
        scene.add(driven(box(point(128 * tile + 8, 0.5, 8)), 1_fx));
    }
    SimulationSettings settings = tiered();
    settings.tiers.radii.background_m = 1000;
    settings.world.chunk_metres = GENERATE(16U, 128U, 1024U);
    Stage stage(scene, settings);
    for (int tick = 1; tick <= 6; ++tick) {
        const uint64_t before = stage->world().hash();
        stage.run(1);
        CHECK(std::ranges::count_if(scene.bodies, [&](const PlacedBody& placed) {
                  return stage[placed.id].position() != placed.body.position;
              }) == tick);
        CHECK(stage->world().hash() != before);
    }
}

TEST_CASE("a body that moves, spawns or is teleported into a cell takes its tier") {
    Scene scene = anchored_scene();
    const EntityId leaver = scene.add(driven(box(point(60, 0.5, 8)), 60_fx));
    const EntityId comer = scene.add(driven(box(point(70, 0.5, 4)), -(30_fx)));
    Stage stage(scene, tiered());
    stage.run(20);
    CHECK(tier(stage, leaver) == Tier::background);
    CHECK(tier(stage, comer) == Tier::active);
    stage.edit(comer, edit::Despawn{});
    stage.run(100);
    // It would never come back from the hibernated cells, which start at 144 m.
    CHECK(tier(stage, leaver) == Tier::background);
    CHECK(stage.at(leaver, axis_x) == Approx(143).margin(1));

    stage.edit(leaver, edit::Drive{});
    stage.edit(leaver, edit::Teleport{point(0, 0.5, 0)});
    stage.edit({}, edit::Spawn{box(point(5000, 0.5, 0))});
    stage.run(1);
    CHECK(tier(stage, leaver) == Tier::active);
    const EntityId spawned = World::id_for(stage->tick(), 0);
    stage.run(60);
    CHECK(stage->counters().tiers == TierCounts{1, 0, 1});

    // The newcomer takes the slot that is freed.
    stage.edit(spawned, edit::Despawn{});
    stage.edit({}, edit::Spawn{box(point(0, 9, 20))});
    stage.run(1);
    CHECK(stage->counters().tiers == TierCounts{2, 0, 0});
}

TEST_CASE("a join, a teleport and a leave change the tiers in the same tick") {
    Scene scene;
    const EntityId here = scene.add(driven(box(point(20, 0.5, 0)), 0_fx));
    const EntityId there = scene.add(driven(box(point(9000, 0.5, 0)), 0_fx));
    Stage stage(scene, tiered());
    stage.run(5);
    CHECK(stage->counters().tiers == TierCounts{0, 0, 2});

    stage.frame.joins.push_back(PlayerId{1});
    stage.run(1);
    CHECK(tier(stage, here) == Tier::active);

    const EntityId avatar = stage->avatar_of(PlayerId{1});
    stage.edit(avatar, edit::Teleport{point(9010, 1, 0)});
    stage.run(1);
    CHECK(tier(stage, here) == Tier::hibernated);
    CHECK(tier(stage, there) == Tier::active);
    CHECK(tier(stage, avatar) == Tier::active);

    stage.frame.leaves.push_back(PlayerId{1});
    stage.run(1);
    CHECK(stage->counters().tiers == TierCounts{0, 0, 2});
}

TEST_CASE("a small step waits for the next second, and a cell keeps its tier for 16 m more") {
    Scene scene;
    const EntityId body = scene.add(box(point(70, 0.5, 8)));
    Stage stage(scene, tiered());
    const EntityId avatar = stage.join(PlayerId{1}, point(12, 0.9, 8));
    const auto go_to = [&](double x, int ticks) {
        stage.edit(avatar, edit::Teleport{point(x, 0.9, 8)});
        stage.run(ticks);
        return tier(stage, body);
    };
    CHECK(go_to(15, 57) == Tier::background);
    CHECK(go_to(15, 1) == Tier::active);
    CHECK(go_to(-1, 120) == Tier::active);
    CHECK(go_to(-3, 60) == Tier::background);
    CHECK(go_to(13, 120) == Tier::background);
}

TEST_CASE("an avatar stays active at any speed, with the smallest radii") {
    SimulationSettings settings = tiered();
    settings.tiers.radii = {TierRadii::least_m, TierRadii::least_m};
    Stage stage({}, settings);
    const EntityId avatar = stage.join(PlayerId{1}, point(0, 500, 0));
    stage.edit(avatar, edit::SetVelocity{vec(GENERATE(100, 470, 1000), 0, -470)});
    int inactive = 0;
    for (int tick = 0; tick < 100; ++tick) {
        stage.run(1);
        inactive += tier(stage, avatar) != Tier::active;
    }
    CHECK(inactive == 0);
    CHECK(stage.at(avatar, axis_z) < -300);
}

TEST_CASE("anchors and radii come through the frame, and are state") {
    Scene scene;
    const EntityId body = scene.add(driven(box(point(300, 0.5, 0)), 0_fx));
    Stage stage(scene, tiered());
    const auto after = [&](AnchorChange change) {
        stage.frame.anchors.push_back(std::move(change));
        stage.run(1);
        return tier(stage, body);
    };
    CHECK(after({"mill", point(300, 0, 0)}) == Tier::active);
    CHECK(after({"mill", point(0, 0, 0)}) == Tier::hibernated);
    stage.frame.tier_radii = TierRadii{100, 400};
    stage.run(1);
    CHECK(tier(stage, body) == Tier::background);
    CHECK(after({"mill", std::nullopt}) == Tier::hibernated);
    CHECK(stage->tiers()->anchors().empty());

    const auto hash_with = [](AnchorChange change, TierRadii radii) {
        Stage other({}, tiered());
        other.frame.anchors.push_back(std::move(change));
        other.frame.tier_radii = radii;
        other.run(1);
        return other->hash();
    };
    const uint64_t plain = hash_with({"a", point(8, 0, 8)}, {48, 64});
    CHECK(hash_with({"a", point(8, 0, 8)}, {48, 64}) == plain);
    CHECK(hash_with({"b", point(8, 0, 8)}, {48, 64}) != plain);
    CHECK(hash_with({"a", point(8.001, 0, 8)}, {48, 64}) != plain);
    CHECK(hash_with({"a", point(8, 0, 8)}, {49, 64}) != plain);
}

TEST_CASE("bad anchors and radii are refused and counted") {
    Stage stage(anchored_scene(), tiered());
    stage.frame.anchors = {{"", WideVec3{}},
                           {std::string(65, 'a'), WideVec3{}},
                           {"home", WideVec3{INT64_MAX, 0, 0}},
                           {"absent", std::nullopt}};
    stage.frame.tier_radii = GENERATE(TierRadii{0, 64}, TierRadii{65, 64}, TierRadii{48, UINT32_MAX});
    stage.run(1);
    CHECK(stage->counters().refused_tier_changes == 5);
    CHECK(stage->tiers()->radii().active_m == 50);
    CHECK(stage->tiers()->anchors().front().position == WideVec3{});

    for (size_t index = 0; index < TierObservers::max_anchors; ++index) {
        stage.frame.anchors.push_back({std::to_string(index), WideVec3{}});
    }
    stage.run(1);
    CHECK(stage->counters().refused_tier_changes == 6);
    CHECK(stage->tiers()->anchors().size() == TierObservers::max_anchors);
}

TEST_CASE("a simulation does not start with bad tier settings or anchors") {
    WorkerPool pool(1);
    Scene scene = anchored_scene();
    SimulationSettings settings = tiered();
    const auto refusal = [&] {
        const auto made = Simulation::create(settings, scene, pool);
        return made ? "" : made.error().message;
    };
    scene.anchors.push_back(scene.anchors.front());
    CHECK(refusal() == "anchor 'home': its name is taken");
    settings.tiers.background_rate_hz = 61;
    CHECK_THAT(refusal(), Catch::Contains("background rate"));
    settings.tiers.radii.active_m = 131;
    CHECK_THAT(refusal(), Catch::Contains("radii"));
}

TEST_CASE("platforms run everywhere, and sleepers keep their sleep and stay solid") {
    Scene scene = anchored_scene();
    const EntityId platform =
        scene.add(moving(box(point(5000, 1, 0), vec(2, 1, 2), trait::kinematic), vec(1, 0, 0)));
    const EntityId sleeper = scene.add(box(point(64.2, 0.5, 8)));
    const EntityId dropped = scene.add(box(point(0, 0.5, 0)));
    scene.anchors.push_back({"near", point(64, 0, 0)});
    Stage stage(scene, tiered());
    stage.run(60);
    REQUIRE(stage.asleep(sleeper));
    CHECK(stage.at(platform, axis_x) == Approx(5001).margin(0.001));

    stage.frame.anchors = {{"near", std::nullopt}, {"home", point(-9, 0, 0)}};
    stage.edit(dropped, edit::Teleport{point(63.9, 1.5, 8)});
    stage.run(20);
    CHECK(tier(stage, sleeper) == Tier::background);
    CHECK(tier(stage, dropped) == Tier::active);
    CHECK(stage.at(dropped, axis_y) == Approx(1.5).margin(0.002));

    stage.frame.anchors.push_back({"home", std::nullopt});
    stage.run(1);
    CHECK(tier(stage, sleeper) == Tier::hibernated);
    stage.frame.anchors.push_back({"home", point(64, 0, 0)});
    stage.run(1);
    CHECK(tier(stage, sleeper) == Tier::active);
    CHECK(stage.asleep(sleeper));
}

TEST_CASE("a child follows its parent, in place and in tier, until it is detached") {
    Scene scene = anchored_scene();
    const EntityId parent = scene.add(driven(box(point(100, 0.5, 8)), 1_fx));
    const EntityId child = scene.add(box({}));
    scene.attachments.push_back({child, {.parent = parent, .offset = vec(-60, 3, 0)}});
    Stage stage(scene, tiered());
    stage.run(60);
    CHECK(stage.at(child, axis_x) == Approx(41).margin(0.001));
    CHECK(stage->counters().tiers == TierCounts{0, 2, 0});

    stage.frame.anchors.push_back({"home", point(-80, 0, 0)});
    stage.run(1);
    CHECK(stage->counters().tiers == TierCounts{0, 0, 2});
    stage.edit(child, edit::Detach{});
    stage.run(1);
    CHECK(tier(stage, child) == Tier::active);
    stage.run(400);
    CHECK(stage.at(child, axis_y) == Approx(0.5).margin(0.002));
    CHECK(tier(stage, child) == Tier::background);
}

TEST_CASE("a steady tick allocates nothing, with recomputes and all three tiers") {
    Scene scene = make_scene({.name = "idle", .bodies = 6400, .seed = 1, .shuffle_seed = {}}).value();
    Stage stage(scene, tiered());
    stage.join(PlayerId{1}, point(0, 5, 0));
    stage.run(240);
    const uint64_t before = allocation_count();
    stage.run(240);
    const uint64_t after = allocation_count();
    CHECK(after == before);
    const TierCounts counts = stage->counters().tiers;
    CHECK(std::min({counts.active, counts.background, counts.hibernated}) > 100);
}
