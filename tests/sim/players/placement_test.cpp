// Where avatars end up when they join, return or are moved into something, and when a kinematic body crushes
// them.

#include "sim/players/spreader.hpp"
#include "sim/state/ring.hpp"
#include "support/levels.hpp"
#include "support/meadows.hpp"
#include "support/stage.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;

namespace {

constexpr PlayerId ann{1};
constexpr PlayerId ben{2};

SimulationSettings with_offline_players() {
    SimulationSettings settings = plain_settings();
    settings.world.max_entities = 20'000;
    settings.max_absent_players = 8;
    return settings;
}

bool is_in_fixture(Stage& stage, EntityId id) {
    return FreeSpace(stage->world(), stage[id].half_size(), stage[id][column::layers],
                     FreeSpace::Fixtures::kinematic_too)
        .is_obstructed(stage[id].position());
}

bool is_at(Stage& stage, EntityId id, double x, double y, double z) {
    UNSCOPED_INFO("it is at " << stage.at(id, axis_x) << ", " << stage.at(id, axis_y) << ", "
                              << stage.at(id, axis_z));
    return within(stage[id].position(), point(x, y, z), (0.01_fx).raw);
}

void join_many(Stage& stage, uint64_t count) {
    for (uint64_t player = 1; player <= count; ++player) {
        stage.frame.joins.push_back(PlayerId{player});
    }
    stage.run(1);
}

std::vector<Box> avatar_boxes(Stage& stage) {
    std::vector<Box> boxes;
    for (const Players::Player& player : stage->players().all()) {
        boxes.push_back(stage[player.avatar].box());
    }
    return boxes;
}

size_t overlapping_pairs(std::vector<Box> boxes) {
    std::ranges::sort(boxes, {}, [](const Box& each) { return each.min.x; });
    size_t count = 0;
    for (size_t first = 0; first < boxes.size(); ++first) {
        for (size_t second = first + 1; second < boxes.size() && boxes[second].min.x < boxes[first].max.x;
             ++second) {
            count += boxes[first].grown(-1).meets(boxes[second]) ? 1 : 0;
        }
    }
    return count;
}

Box bounds_of(const std::vector<Box>& boxes) {
    Box all = boxes.front();
    for (const Box& each : boxes) {
        all = all.joined(each);
    }
    return all;
}

void build_blocks(Stage& stage, double x) {
    for (int block = 0; block < 27; ++block) {
        const int storey = block / 9;
        stage.frame.spawns.push_back({point(x + block % 3 - 1, storey + 0.5, block / 3 % 3 - 1),
                                      vec(0.5, 0.5, 0.5),
                                      {},
                                      1_fx,
                                      trait::fixed});
    }
}

} // namespace

TEST_CASE("an avatar that is teleported into a box comes out by the nearest face, in that tick") {
    const uint32_t traits = GENERATE(values<uint32_t>({trait::fixed, trait::kinematic, 0U}));
    const auto [from, to] =
        GENERATE(table<WideVec3, WideVec3>({{point(20.5, 0.9, 0.2), point(22.3, 0.9, 0.2)},
                                            {point(20, 0.9, -2.2), point(20, 0.9, -2.3)},
                                            {point(20, 3.5, 0), point(20, 4.9, 0)},
                                            {point(17, 0.9, 0), point(17, 0.9, 0)}}));
    Scene scene;
    scene.add(box(point(20, 2, 0), vec(4, 4, 4), traits));
    Stage stage(scene);
    const EntityId avatar = stage.join(ann, from);
    CAPTURE(traits, to_double(from.x), to_double(from.y), to_double(from.z));
    CHECK(is_at(stage, avatar, to_double(to.x), to_double(to.y), to_double(to.z)));
    CHECK(stage->counters().crushes == 0);
}

TEST_CASE("triggers, and bodies in other layers, are in no avatar's way") {
    Scene scene;
    scene.add(box(point(20, 2, 0), vec(4, 4, 4), trait::fixed | trait::trigger));
    for (const uint32_t traits : {trait::fixed, trait::kinematic, 0U}) {
        BodyDef other = box(point(20, 2, 0), vec(4, 4, 4), traits);
        other.collides_with = 2;
        scene.add(other);
    }
    Stage stage(scene);
    CHECK(is_at(stage, stage.join(ann, point(20, 0.9, 0)), 20, 0.9, 0));
}

TEST_CASE("an avatar that has sunk into a floor or a ceiling stays in its room") {
    const double height = GENERATE(0.3, 1.4);
    const bool is_level = GENERATE(false, true);
    Scene scene;
    if (is_level) {
        scene.level = Sketch().profile({{-20, 10}, {20, 10}}).profile({{-20, 11.85}, {20, 11.85}}).build();
    } else {
        scene.add(box(point(0, 9.9, 0), vec(40, 0.2, 40), trait::fixed));
        scene.add(box(point(0, 11.95, 0), vec(40, 0.2, 40), trait::fixed));
    }
    Stage stage(scene);
    const EntityId avatar = stage.join(ann, point(3, 10 + height, 3));
    CHECK(is_at(stage, avatar, 3, height < 1 ? 10.9 : 10.95, 3));
    CHECK_FALSE(is_in_fixture(stage, avatar));
}

TEST_CASE(
    "an avatar under a thin floor or inside a hill comes up, and one that is sent over the edge falls") {
    LevelBuilder builder;
    add_meadow(builder, 8);
    add_deck(builder, point(200, 0, 0), 40);
    Scene scene;
    scene.level = builder.build(over_void()).value();
    Stage stage(scene);
    CHECK(is_at(stage, stage.join(ann, point(200, -0.2, 0)), 200, 0.9, 0));
    CHECK(stage.at(stage.join(ann, point(48, 2, 48)), axis_y) == Approx(8.9).margin(0.02));
    CHECK(is_at(stage, stage.join(ann, point(200, -5, 0)), 200, -5, 0));
}

TEST_CASE("no teleport leaves an avatar in the level, or in a rotated or a kinematic box") {
    Random random(GENERATE(range(0U, 3U)));
    const auto anywhere = [&] {
        return point(random.between(-200, 200) / 10.0, random.between(-20, 40) / 10.0,
                     random.between(-200, 200) / 10.0);
    };
    Scene scene;
    scene.level = rough_level(random.next(), {}, -30_fx);
    for (int index = 0; index < 60; ++index) {
        const WideVec3 centre = anywhere();
        BodyDef body = box(centre, vec(3, 2, 5), index % 2 == 0 ? trait::fixed : trait::kinematic);
        body.rotation =
            index % 4 < 2 ? pack(Quat::from_yaw({static_cast<uint32_t>(random.next())})) : PackedQuat{};
        scene.add(body);
    }
    Stage stage(scene);
    // After physics, so that nothing else can have moved the avatar.
    WideVec3 target;
    REQUIRE(stage->add_system(
        {.name = "warp", .order = stage::after_physics, .writes = {"world"}, .run = [&](SystemId self) {
             stage->world().commands(0).push({self, 0}, stage->avatar_of(ann), edit::Teleport{target});
             stage->flush();
         }}));
    stage.frame.joins = {ann};
    int moved = 0;
    for (int tick = 0; tick < 300; ++tick) {
        target = anywhere();
        stage.run(1);
        const EntityId avatar = stage->avatar_of(ann);
        REQUIRE_FALSE(is_in_fixture(stage, avatar));
        REQUIRE(within(stage[avatar].position(), target, metres(20)));
        moved += stage[avatar].position() != target ? 1 : 0;
    }
    CHECK(moved > 100);
}

TEST_CASE("an avatar comes out of a box of any size") {
    Scene scene;
    scene.add(box(point(1000, 500, 0), vec(1000, 1000, 1000), trait::fixed));
    Stage stage(scene);
    CHECK(is_at(stage, stage.join(ann, point(1100, 0.9, 0)), 1500.3, 0.9, 0));
}

TEST_CASE("an avatar comes out of blocks that are built on it, while its player is there or away") {
    const bool is_away = GENERATE(false, true);
    Stage stage({}, with_offline_players());
    const EntityId avatar = stage.join(ann, point(20.2, 0.9, 0.1));
    stage.frame.leaves.assign(is_away ? 1 : 0, ann);
    build_blocks(stage, 20);
    stage.run(1);
    if (is_away) {
        stage.frame.joins = {ann};
        stage.run(1);
    }
    CHECK(is_at(stage, avatar, 21.8, 0.9, 0.1));
}

TEST_CASE("a player who returns gives way to whoever has taken their place") {
    Stage stage({}, with_offline_players());
    const EntityId first = stage.join(ann, point(20, 0.9, 0));
    stage.frame.leaves = {ann};
    const EntityId second = stage.join(ben, point(20.1, 0.9, 0));
    stage.frame.joins = {ann};
    stage.run(1);
    CHECK(is_at(stage, first, 19.5, 0.9, 0));
    CHECK(is_at(stage, second, 20.1, 0.9, 0));
}

TEST_CASE("an avatar that grows, takes other layers or gets off a vehicle is put clear") {
    Scene scene;
    const EntityId wall = scene.add(box(point(21, 2, 0), vec(1, 4, 9), trait::fixed));
    const EntityId cart =
        scene.add(box(point(40, 1.5, 0), vec(2, 3, 4), GENERATE(values<uint32_t>({trait::kinematic, 0U}))));
    Stage stage(scene);
    const EntityId avatar = stage.join(ann, point(20, 0.9, 0));
    stage.edit(avatar, edit::Resize{vec(1, 0.9, 1)});
    stage.run(1);
    CHECK(is_at(stage, avatar, 19.5, 0.9, 0));

    stage.edit(avatar, edit::Resize{vec(0.3, 0.9, 0.3)});
    stage.edit(avatar, edit::SetLayers{1, 2});
    stage.join(ann, stage[wall].position() + point(0.1, -1.1, 0));
    CHECK(is_at(stage, avatar, 21.1, 0.9, 0));
    stage.edit(avatar, edit::SetLayers{});
    stage.run(1);
    CHECK(is_at(stage, avatar, 21.8, 0.9, 0));

    stage.edit(avatar, edit::Attach{{cart, vec(-0.2, -0.6, 0)}});
    stage.run(2);
    CHECK(is_at(stage, avatar, 39.8, 0.9, 0));
    stage.edit(avatar, edit::Detach{});
    stage.run(1);
    CHECK(is_at(stage, avatar, 38.7, 0.9, 0));
}

TEST_CASE("what an avatar carries is not in its way") {
    Scene scene;
    const EntityId shield = scene.add(box(point(9, 5, 9), vec(0.2, 0.2, 0.2), trait::kinematic));
    Stage stage(scene);
    const EntityId avatar = stage.join(ann, point(0, 0.9, 0));
    stage.edit(shield, edit::Attach{{avatar, {}}});
    stage.run(1);
    REQUIRE(FreeSpace(stage->world(), vec(0.3, 0.9, 0.3), pack_layers(1, all_layers),
                      FreeSpace::Fixtures::kinematic_too)
                .nearest(stage[avatar].position()) == stage[avatar].position());
    CHECK(stage->counters().crushes == 0);
}

TEST_CASE("what another avatar carries crushes nobody") {
    Scene scene;
    const EntityId shield = scene.add(box(point(9, 5, 9), vec(0.6, 1, 2), trait::kinematic));
    scene.add(box(point(20.8, 2, 0), vec(1, 4, 9), trait::fixed));
    Stage stage(scene);
    const EntityId pressed = stage.join(ann, point(20, 0.9, 0));
    stage.edit(shield, edit::Attach{{stage.join(ben, point(19, 0.9, 0)), vec(0.8, 0, 0)}});
    stage.run(10);
    REQUIRE(reaches_into(stage[shield], stage[pressed], (0.1_fx).raw));
    CHECK(stage->counters().crushes == 0);
}

TEST_CASE("an avatar that is put clear stays knocked back") {
    Scene scene;
    scene.add(box(point(21, 2, 0), vec(1, 4, 9), trait::fixed));
    Stage stage(scene);
    const EntityId avatar = stage.join(ann, point(20, 0.9, 0));
    if (GENERATE(false, true)) {
        stage.edit(avatar, edit::Resize{vec(1, 0.9, 1)});
    } else {
        stage.edit(avatar, edit::Teleport{point(20.6, 0.9, 0)});
    }
    stage.edit(avatar, edit::KnockBack{vec(0, 0, 2), 30});
    stage.run(20);
    CHECK_FALSE(is_in_fixture(stage, avatar));
    CHECK(stage.speed(avatar, axis_z) == Approx(2));
}

TEST_CASE("an avatar comes out of a static box that is turned onto it, in that tick") {
    Scene scene;
    const EntityId wall = scene.add(box(point(20, 5, 0), vec(8, 10, 40), trait::fixed));
    Stage stage(scene);
    const EntityId avatar = stage.join(ann, point(30, 0.9, 1));
    stage.edit(wall, edit::SetValue(column::rotation, pack(Quat::from_yaw({0x4000'0000}))));
    stage.run(1);
    CHECK(is_at(stage, avatar, 30, 0.9, 4.3));
}

TEST_CASE("avatars that pass through each other share a point, which others give way to") {
    Stage stage(Scene{});
    Occupancy occupancy(stage->world());
    const Box room = Box::around(point(2, 2, 2), vec(0.3, 0.9, 0.3));
    const uint32_t phantom = pack_layers(2, 1);
    constexpr int count = 50'000;
    int taken = 0;
    for (int index = 0; index < count; ++index) {
        taken += occupancy.is_taken(room, phantom) ? 1 : 0;
        occupancy.add({room, phantom, true});
    }
    CHECK(taken == 0);
    occupancy.add({room, pack_layers(1, all_layers), true});
    const auto met_by = [&](uint32_t layers) {
        int met = 0;
        occupancy.for_each_in(room, layers, [&](const Occupancy::Occupant&) { return ++met != 0; });
        return met;
    };
    CHECK(met_by(phantom) == 1);
    CHECK(met_by(pack_layers(1, all_layers)) == count + 1);
}

TEST_CASE("players who join on one point stand side by side in their first tick") {
    const uint64_t count = GENERATE(values<uint64_t>({2, 60, 3000}));
    Stage stage({}, with_offline_players());
    join_many(stage, count);
    const std::vector<Box> boxes = avatar_boxes(stage);
    CHECK(overlapping_pairs(boxes) == 0);
    CHECK(is_at(stage, stage->avatar_of(ann), 0, 0.9, 0));
    const Box all = bounds_of(boxes);
    CHECK(all.max.y == 2 * (0.9_fx).raw);
    CHECK(to_double(all.max.x - all.min.x) < std::sqrt(static_cast<double>(count)) + 2);

    stage.frame.joins = {PlayerId{count + 1}};
    stage.run(1);
    CHECK(overlapping_pairs(avatar_boxes(stage)) == 0);
}

TEST_CASE("a crowd spreads through no wall and over no edge") {
    Scene scene;
    Sketch sketch;
    // A ledge that is 3 m wide and rises along x, with a wall across it.
    scene.level = sketch.profile({{-5, -1}, {60, 12}}, 1.5).wall(-2, -2, -2, 2).build();
    scene.spawn_areas.push_back({point(0, 0, 0), {}, {}});
    Stage stage(scene);
    join_many(stage, 100);
    stage.run(30);
    const std::vector<Box> boxes = avatar_boxes(stage);
    CHECK(overlapping_pairs(boxes) == 0);
    CHECK(bounds_of(boxes).min.x >= metres(-2));
    for (const Box& each : boxes) {
        REQUIRE(to_double(each.min.y) == Approx(to_double(each.max.x) / 5).margin(0.02));
    }
}

TEST_CASE("more players than a room holds stay in that room") {
    Scene scene;
    Sketch sketch;
    scene.level =
        sketch.wall(-2, -2, -2, 2).wall(-2, 2, 2, 2).wall(2, 2, 2, -2).wall(2, -2, -2, -2).build(0_fx);
    Stage stage(scene);
    join_many(stage, 80);
    const Box all = bounds_of(avatar_boxes(stage));
    CHECK(Box{}.grown(metres(2)).joined(all) == Box{}.grown(metres(2)));
    CHECK(to_double(all.max.x - all.min.x) > 3);
}

TEST_CASE("the work of spreading a crowd grows with its size, however it arrives") {
    const double scatter = GENERATE(0, 2, 10);
    constexpr uint64_t count = 4000;
    Stage stage({}, with_offline_players());
    join_many(stage, count);
    Random random(7);
    std::vector<Spreader::Arrival> arrivals;
    for (const Players::Player& player : stage->players().all()) {
        const double x = random.between(-100, 100) * scatter / 100;
        arrivals.push_back(
            {stage[player.avatar], point(500 + x, 0.9, random.between(-100, 100) * scatter / 100)});
    }
    Spreader spreader(stage->world());
    spreader.spread(arrivals);
    std::vector<Box> boxes;
    boxes.reserve(arrivals.size());
    for (const Spreader::Arrival& arrival : arrivals) {
        boxes.push_back(Box::around(arrival.place, arrival.avatar.half_size()));
    }
    CHECK(overlapping_pairs(boxes) == 0);
    CHECK(spreader.visited_cells() < 2 * count);
}

TEST_CASE("an avatar comes out of a hibernated body, and out of one that returns from a page") {
    SimulationSettings settings = with_offline_players();
    settings.tiers = {.enabled = true, .radii = {16, 24}};
    Scene scene;
    const EntityId crate = scene.add(box(point(300, 2, 60), vec(4, 4, 4)));
    Stage stage(scene, settings);
    const EntityId avatar = stage.join(ann, point(0, 0.9, 0));
    REQUIRE((stage[crate][column::traits] & trait::hibernated) != 0);
    std::vector<Page> pages;
    if (GENERATE(false, true)) {
        stage.frame.page_outs = {{2, 0}};
        stage.run(1);
        pages = stage->pages().moves().out;
        REQUIRE_FALSE(stage[crate]);
    }
    stage.edit(avatar, edit::Teleport{point(301, 0.9, 60)});
    stage.run(pages.empty() ? 0 : 5);
    stage.frame.page_ins = pages;
    stage.run(1);
    CHECK(is_at(stage, avatar, 302.3, 0.9, 60));
}

TEST_CASE("a kinematic body crushes an avatar once, and only one that cannot give way") {
    const double speed = GENERATE(0.5, 3.0, 12.0);
    const bool has_wall = GENERATE(false, true);
    CAPTURE(speed, has_wall);
    Scene scene;
    const EntityId ram = scene.add(box(point(17, 1.5, 0), vec(4, 3, 6), trait::kinematic));
    scene.level = has_wall ? Sketch().wall(21, -9, 21, 9).build(0_fx) : Level::flat();
    Stage stage(scene);
    const EntityId avatar = stage.join(ann, point(20, 0.9, 0));
    stage.edit(ram, edit::SetVelocity{vec(speed, 0, 0)});
    std::vector<EntityId> crushers;
    while (stage.at(ram, axis_x) < 21) {
        stage.run(1);
        for (const Crush& crush : stage->crushed()) {
            CHECK(crush.avatar == avatar);
            crushers.push_back(crush.by);
        }
        REQUIRE(Crushes::crusher_of(stage->world(), stage[avatar]) == EntityId::none);
    }
    CHECK(crushers == std::vector<EntityId>(has_wall ? 1 : 0, ram));
    CHECK(stage->counters().crushes == crushers.size());
    // The nearest free place of all is behind the wall.
    CHECK((stage.at(avatar, axis_x) < 21) == has_wall);
}

TEST_CASE("a lift crushes whoever is under it, or on it under a ceiling") {
    const bool is_under = GENERATE(false, true);
    Scene scene;
    const EntityId lift = scene.add(box(point(20, 3, 0), vec(4, 0.5, 4), trait::kinematic));
    scene.add(box(point(20, 7, 0), vec(9, 1, 9), trait::fixed));
    Stage stage(scene);
    const EntityId avatar = stage.join(ann, point(20.5, is_under ? 0.9 : 4.15, 0));
    stage.edit(lift, edit::SetVelocity{vec(0, is_under ? -2 : 2, 0)});
    stage.run(20);
    CHECK(stage->counters().crushes == 0);
    stage.run(60);
    CHECK(stage->counters().crushes == 1);
    CHECK_FALSE(is_in_fixture(stage, avatar));
}

TEST_CASE("the world knows whether it has a solid kinematic body") {
    Scene scene;
    scene.add(box(point(0, 5, 0), vec(1, 1, 1), trait::kinematic | trait::trigger));
    const EntityId lift =
        scene.add(moving(box(point(127, 5, 0), vec(1, 1, 1), trait::kinematic), vec(9, 0, 0)));
    Stage stage(scene);
    StateRing ring(*stage, 40);
    for (int tick = 0; tick < 30; ++tick) {
        stage.frame.despawns.assign(tick == 20 ? 1 : 0, lift);
        stage.run(1);
        ring.capture();
        REQUIRE(!stage->world().platforms().empty() == (tick < 20));
    }
    ring.go_back_to(10);
    CHECK(!stage->world().platforms().empty());
}

TEST_CASE("placing gives the same bits on any thread count and chunk size, and after a rollback") {
    Scene scene;
    scene.level = rough_level(3, {}, -30_fx);
    for (int index = 0; index < 40; ++index) {
        const int row = index / 8;
        scene.add(moving(box(point(index % 8 * 3 - 12, 3, row * 3 - 6), vec(2, 2, 2),
                             index % 3 == 0 ? trait::kinematic : 0),
                         vec(0, -2, 0)));
    }
    scene.spawn_areas.push_back({{}, 3_fx, 3_fx});
    const auto play = [](Stage& stage) {
        Random random(stage->tick());
        for (int count = 0; count < 12; ++count) {
            const PlayerId player{random.below(200) + 1};
            if (const EntityId avatar = stage->avatar_of(player); avatar == EntityId::none) {
                stage.frame.joins.push_back(player);
            } else if (count % 4 == 0) {
                stage.frame.leaves.push_back(player);
            } else {
                stage.edit(avatar, edit::Teleport{point(random.between(-1, 1) * 8, 1, 0)});
            }
        }
        stage.run(1);
    };
    SimulationSettings other = with_offline_players();
    other.world.chunk_metres = 16;
    other.scene.shuffle_seed = 5;
    Stage plain(scene, with_offline_players());
    Stage varied(scene, other, 3);
    StateRing ring(*varied, 8);
    for (Tick tick = 1; tick <= 60; ++tick) {
        play(plain);
        if (tick % 10 == 0) {
            ring.go_back_to(tick - 5);
        }
        while (varied->tick() < tick) {
            play(varied);
            ring.capture();
        }
        REQUIRE(varied->hash() == plain->hash());
    }
}
