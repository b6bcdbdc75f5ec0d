#include "support/meadows.hpp"
#include "support/mischief.hpp"
#include "support/plain_settings.hpp"
#include "support/stage.hpp"
#include "tick/timeline.hpp"
#include "world/query/placement.hpp"

#include <catch2/catch.hpp>

#include <set>

using namespace lpl;
using namespace lpl::test;

namespace {

constexpr PlayerId ada{1};
constexpr PlayerId bob{2};

Scene on_level(std::shared_ptr<const Level> level) {
    Scene scene;
    scene.level = std::move(level);
    return scene;
}

SimulationSettings keeping_players(bool tiers = false) {
    SimulationSettings settings = plain_settings();
    settings.world.max_entities = 4000;
    settings.max_absent_players = 8;
    settings.tiers = {.enabled = tiers, .radii = {16, 24}};
    return settings;
}

bool is_stuck(Stage& stage, EntityId id) {
    return is_obstructed(stage->world(), stage[id].position(), stage[id].half_size(),
                         stage[id][column::layers]);
}

void take_level(Stage& stage, std::shared_ptr<const Level> level) {
    stage.frame.level_change = LevelChange::to(std::move(level));
    stage.run(1);
}

} // namespace

TEST_CASE("the hash has the level, and a state is loaded with its own") {
    Stage flat(on_level(Level::flat()));
    Stage low(on_level(meadow(0)));
    Stage high(on_level(meadow(9)));
    CHECK(flat->hash() != low->hash());
    CHECK(low->hash() != high->hash());
    Bytes section;
    flat->save(Section::level, section);
    CHECK(section.empty());

    take_level(low, meadow(9));
    REQUIRE(copy_state(*low, *flat));
    CHECK(flat->world().level().hash() == high->world().level().hash());
    CHECK(flat->hash() == low->hash());
}

TEST_CASE("raised terrain lifts what it buries, and other tiles sleep on") {
    Scene scene = on_level(meadow(0));
    const EntityId buried = scene.add(box(point(48, 0.51, 48)));
    const EntityId on_slope = scene.add(box(point(38, 0.51, 45)));
    const EntityId beside = scene.add(box(point(34, 0.51, 34)));
    const EntityId elsewhere = scene.add(box(point(-20, 0.51, 8)));
    const EntityId pillar = scene.add(box(point(52, 0.5, 52), vec(1, 1, 1), trait::fixed));
    SimulationSettings settings = keeping_players();
    settings.world.max_commands = 2;
    Stage stage(scene, settings);
    const EntityId avatar = stage.join(ada, point(44, 0.91, 50));
    stage.run(120);
    REQUIRE((stage.asleep(buried) && stage.asleep(beside) && stage.asleep(elsewhere)));
    const WideVec3 untouched = stage[elsewhere].position();

    take_level(stage, meadow(3));
    CHECK(stage->counters().displaced_bodies == 3);
    CHECK(!stage.asleep(beside));
    CHECK((stage.asleep(elsewhere) && stage[elsewhere].position() == untouched));
    CHECK(stage.at(pillar, axis_y) == 0.5);
    CHECK(stage.at(on_slope, axis_y) > 1.9);
    CHECK(!is_stuck(stage, on_slope));
    stage.run(60);
    CHECK(stage.at(buried, axis_y) == Approx(3.5).margin(0.02));
    CHECK(stage.at(avatar, axis_y) == Approx(3.9).margin(0.02));
    CHECK(stage.at(buried, axis_x) == Approx(48).margin(0.01));

    stage.run(120);
    REQUIRE(stage.asleep(buried));
    take_level(stage, meadow(1));
    stage.run(180);
    CHECK(stage.at(buried, axis_y) == Approx(1.5).margin(0.02));
}

TEST_CASE("a new wall and a raised floor of triangles leave nothing inside or under them") {
    const auto yard = [](double height, bool walled) {
        LevelBuilder builder;
        add_deck(builder, point(16, height, 16), 24);
        if (walled) {
            add_panel(builder, point(10, height, 4), point(0, 4, 0), point(0, 0, 24));
        }
        return builder.build(over_void()).value();
    };
    Scene scene = on_level(yard(0, false));
    const EntityId crate = scene.add(box(point(10.2, 0.51, 16)));
    Stage stage(scene);
    stage.run(120);
    take_level(stage, yard(0, true));
    CHECK(!is_stuck(stage, crate));
    CHECK(stage.at(crate, axis_x) == Approx(10.7).margin(0.3));
    take_level(stage, yard(7, true));
    stage.run(60);
    CHECK(stage.at(crate, axis_y) == Approx(7.5).margin(0.02));
}

TEST_CASE("those in a cellar stay there, and those on a road that is buried do not") {
    const auto land = [](uint16_t plateau) {
        LevelBuilder builder;
        add_meadow(builder, plateau);
        add_deck(builder, point(44, -10, 44), 4);
        add_deck(builder, point(52, 0.25, 44), 4);
        add_deck(builder, point(52, 0.25, 52), 4);
        add_deck(builder, point(52, 3, 52), 4);
        return builder.build(over_void()).value();
    };
    Scene scene = on_level(land(0));
    const EntityId in_cellar = scene.add(box(point(44, -9.49, 44)));
    const EntityId on_road = scene.add(box(point(52, 0.76, 44)));
    const EntityId in_tunnel = scene.add(box(point(52, 0.76, 52)));
    Stage stage(scene);
    take_level(stage, land(9));
    CHECK(stage.at(in_cellar, axis_y) == Approx(-9.5).margin(0.05));
    CHECK(stage.at(on_road, axis_y) == Approx(9.5).margin(0.05));
    CHECK(stage.at(in_tunnel, axis_y) == Approx(0.75).margin(0.05));
}

TEST_CASE("hibernated bodies, pages and offline players meet the new level too") {
    Scene scene = on_level(meadow(0));
    const EntityId crate = scene.add(box(point(48, 0.51, 48)));
    scene.spawn_areas.push_back({point(-50, 0, -50), {}, {}});
    Stage stage(scene, keeping_players(true));
    const EntityId buried = stage.join(ada, point(44, 0.91, 50));
    const EntityId spared = stage.join(bob, point(-40, 0.91, -50));
    stage.run(30);
    const WideVec3 left_at = stage[spared].position();
    stage.frame.leaves = {ada, bob};
    stage.run(130);
    REQUIRE((stage[crate][column::traits] & trait::hibernated) != 0);

    // The page leaves before the change, in its tick, or not at all.
    const int ticks_ahead = GENERATE(1, 0, -1);
    std::vector<Page> pages;
    if (ticks_ahead >= 0) {
        stage.frame.page_outs = {{0, 0}};
        stage.frame.level_change = ticks_ahead == 0 ? LevelChange::to(meadow(5)) : nullptr;
        stage.run(1);
        pages = stage->pages().moves().out;
        REQUIRE((pages.size() == 1 && !stage[crate]));
    }
    take_level(stage, meadow(5));
    take_level(stage, meadow(20));
    stage.frame.page_ins = pages;
    stage.run(1);
    CHECK(stage.at(crate, axis_y) == Approx(20.5).margin(0.02));

    stage.frame.joins = {ada, bob};
    stage.run(1);
    CHECK(stage.at(buried, axis_y) == Approx(20.9).margin(0.02));
    CHECK(stage[spared].position() == left_at);
}

TEST_CASE("a raised ground plane lifts bodies in every tile") {
    Scene scene;
    const EntityId crate = scene.add(box(point(500, 0.5, 0)));
    Stage stage(scene);
    stage.run(120);
    take_level(stage, Level::bare({.ground = 6_fx}));
    stage.run(10);
    CHECK(stage.at(crate, axis_y) == Approx(6.5).margin(0.01));
}

TEST_CASE("a rollback across a change of level gives the hash of a punctual input") {
    Scene scene = on_level(meadow(0));
    scene.add(box(point(48, 0.51, 48)));
    scene.spawn_areas.push_back({point(46, 0, 46), {}, {}});
    const auto change = LevelChange::to(meadow(4), {{point(1, 0, 1), {}, {}}});
    lpl_player_input walk_input{};
    walk_input.move_x = INT16_MAX;
    const auto run = [&](bool late) {
        Stage stage(scene, keeping_players());
        SimulatedClock clock;
        Timeline timeline(*stage, {true, 8, 8}, clock);
        for (Tick tick = 1; tick <= 30; ++tick) {
            Frame frame;
            frame.joins = {tick < 9 ? ada : bob};
            frame.inputs = {{ada, tick >= (late ? 13 : 8) ? walk_input : lpl_player_input{}}};
            frame.level_change = tick == 10 ? change : nullptr;
            if (late && tick == 13) {
                REQUIRE(timeline.amend(8, {ada, walk_input}));
            }
            timeline.step(frame);
        }
        CHECK(timeline.counters().rollbacks == (late ? 1 : 0));
        CHECK(stage.at(stage->avatar_of(bob), axis_y) > 4);
        return stage->hash();
    };
    CHECK(run(true) == run(false));
}

TEST_CASE("players appear around the level's spawn points, never past a wall or an edge") {
    LevelBuilder builder;
    add_deck(builder, point(100, -20, 0), 3);
    add_deck(builder, point(0, 5, 0), 20);
    add_panel(builder, point(0.5, 5, -10), point(0, 3, 0), point(0, 0, 20));
    LevelLayout layout = over_void();
    layout.spawn_points = {point(100, -20, 0), point(0, 5, 0)};
    Stage stage(on_level(builder.build(layout).value()));
    std::set<std::pair<int64_t, int64_t>> places;
    int in_pit = 0;
    for (uint64_t player = 1; player <= 100; ++player) {
        stage.frame.joins = {PlayerId{player}};
        stage.run(1);
        const EntityId avatar = stage->avatar_of(PlayerId{player});
        const double x = stage.at(avatar, axis_x);
        CHECK(!is_stuck(stage, avatar));
        CHECK(stage.at(avatar, axis_y) == Approx(x > 50 ? -19.1 : 5.9).margin(0.05));
        CHECK((x > 50 ? std::abs(x - 100) <= 1.5 : x < 0.5));
        places.emplace(stage[avatar].position().x, stage[avatar].position().z);
        in_pit += x > 50 ? 1 : 0;
        stage.frame.leaves = {PlayerId{player}};
    }
    CHECK(places.size() > 80);
    CHECK((in_pit > 25 && in_pit < 75));
}

TEST_CASE("a player appears on the level where the scene says nothing, or names a place under it") {
    const bool has_area = GENERATE(false, true);
    LevelBuilder builder;
    add_deck(builder, point(300, 12, 300), 30);
    Scene scene = on_level(has_area ? meadow(12) : builder.build(over_void()).value());
    if (has_area) {
        scene.spawn_areas.push_back({point(48, 0, 48), 2_fx, 2_fx});
    }
    Stage stage(scene);
    stage.frame.joins = {ada};
    stage.run(60);
    CHECK(stage.at(stage->avatar_of(ada), axis_y) == Approx(12.9).margin(0.02));
}

TEST_CASE("neither a new avatar nor a returning one is put inside a static box") {
    Scene scene;
    scene.add(box(point(0, 1, 0), vec(3, 2, 3), trait::fixed));
    Stage stage(scene, keeping_players());
    stage.frame.joins = {ada};
    stage.run(1);
    const EntityId avatar = stage->avatar_of(ada);
    CHECK(!is_stuck(stage, avatar));

    stage.edit(avatar, edit::Teleport{point(20, 0.9, 0)});
    stage.run(2);
    stage.frame.leaves = {ada};
    stage.frame.spawns = {{point(20, 1, 0), vec(2, 1, 2), {}, 1_fx, trait::fixed}};
    stage.run(1);
    stage.frame.joins = {ada};
    stage.run(1);
    CHECK(stage->avatar_of(ada) == avatar);
    CHECK(!is_stuck(stage, avatar));
}

TEST_CASE("a body that falls out of the world is removed, and an avatar is respawned at rest") {
    LevelLayout layout = over_void();
    const bool has_limit = GENERATE(true, false);
    layout.fall_limit = has_limit ? layout.fall_limit : Fixed32{LPL_LEVEL_BOTTOM};
    const double height = has_limit ? -30 : -7990;
    Scene scene = on_level(meadow(0, layout));
    const EntityId crate = scene.add(box(point(100, height, 0)));
    const EntityId lid = scene.add(box({}));
    scene.attachments.push_back({lid, {crate, vec(0, 1, 0)}});
    const EntityId lift =
        scene.add(moving(box(point(200, -100, 0), vec(1, 1, 1), trait::kinematic), vec(1, 0, 0)));
    scene.spawn_areas.push_back({point(10, 0, 10), {}, {}});
    Stage stage(scene);
    const EntityId avatar = stage.join(ada, point(110, height, 0));
    for (int tick = 0; tick < 300 && stage->counters().falls.avatars == 0; ++tick) {
        stage.run(1);
    }
    CHECK(stage[avatar].velocity() == Vec3{});
    CHECK((stage.at(avatar, axis_x) == 10 && stage.at(avatar, axis_y) == Approx(0.9).margin(0.02)));
    stage.run(60);
    CHECK((!stage[crate] && !stage[lid] && stage[lift]));
    CHECK((stage->counters().falls.bodies == 1 && stage->counters().falls.avatars == 1));
}

TEST_CASE("falls and a change of level give one hash on any thread count and chunk size") {
    const auto run = [](unsigned threads, uint32_t chunk_metres) {
        Scene scene = on_level(meadow(0));
        Random random(3);
        for (int index = 0; index < 300; ++index) {
            const auto across = [&] { return random.between(-90, 90); };
            scene.add_wanderer(box(point(across(), index % 5 == 0 ? -45 : 2, across())), 6_fx, 1);
        }
        scene.anchors.push_back({"middle", point(30, 0, 30)});
        SimulationSettings settings = keeping_players(true);
        settings.tiers.radii = {48, 96};
        settings.world.chunk_metres = chunk_metres;
        settings.scene.shuffle_seed = chunk_metres;
        Stage stage(scene, settings, threads);
        stage.run(40);
        take_level(stage, meadow(6));
        stage.run(200);
        CHECK(stage->counters().falls.bodies > 40);
        CHECK(stage->counters().displaced_bodies > 0);
        return stage->hash();
    };
    CHECK(run(1, 128) == run(3, 16));
}
