#include "level/cast.hpp"
#include "scene/file/scene_file.hpp"
#include "support/plain_settings.hpp"
#include "support/stage.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;

namespace {

Scene town(const SimulationSettings& settings = plain_settings()) {
    const SceneResult scene = read_scene(LPL_SOURCE_DIR "/config/hill_town.toml", settings).value();
    INFO((scene ? "" : scene.error().front().message));
    REQUIRE(scene.has_value());
    return *scene;
}

void walk(Stage& stage, PlayerId player, int32_t x, int32_t z, bool jump = false) {
    lpl_player_input input{};
    input.move_x = static_cast<int16_t>(x);
    input.move_z = static_cast<int16_t>(z);
    input.flags = jump ? LPL_PLAYER_JUMP : 0;
    stage.frame.inputs.push_back({player, input});
}

/// The ids of the dynamic bodies that are in the level or a static box, under the level, or outside the town
/// wall.
std::vector<uint64_t> misplaced(const World& world, const Scene& scene) {
    std::vector<uint64_t> ids;
    world.for_each_chunk([&](const Chunk& chunk) {
        for (uint32_t row = 0; row < chunk.size(); ++row) {
            const Box box = chunk.box(row).grown(-(0.001_fx).raw);
            const auto inside = [&](const PlacedBody& wall) {
                return wall.body.traits == trait::fixed && !wall.body.rotation.turns() &&
                       box.meets(Box::around(wall.body.position, wall.body.half_size));
            };
            const WideVec3 centre = chunk.position(row);
            const Vec3 core = EntityView{&chunk, row}.half_size() - vec(0.01, 0.01, 0.01);
            if ((chunk[column::traits][row] & trait::fixture) == 0 &&
                (!within({centre.x, 0, centre.z}, {}, metres(54)) ||
                 overlaps_level(world.level(), centre, core) ||
                 !cast_level(world.level(), centre, {}, vec(0, -30, 0)) ||
                 std::ranges::any_of(scene.bodies, inside))) {
                ids.push_back(static_cast<uint64_t>(chunk[column::id][row]));
            }
        }
    });
    return ids;
}

void play(Stage& stage, int second) {
    for (uint64_t player = 1; player <= 16; ++player) {
        stage.frame.joins.push_back(PlayerId{player});
        // Each holds a heading for long enough to run into things.
        Random random(static_cast<uint64_t>(second / 5), 0, player);
        const int32_t x = random.between(-INT16_MAX, INT16_MAX);
        walk(stage, PlayerId{player}, x, random.between(-INT16_MAX, INT16_MAX), second % 3 == 0);
    }
    stage.run(60);
}

/// Steers a player straight from one place on x and z to the next, and gives the height of their feet at the
/// last.
double stroll(Stage& stage, PlayerId player, std::initializer_list<std::pair<double, double>> places) {
    const EntityId avatar = stage->avatar_of(player);
    for (const auto& [x, z] : places) {
        for (int tick = 0;; ++tick) {
            const double east = x - stage.at(avatar, axis_x);
            const double north = z - stage.at(avatar, axis_z);
            const double away = std::hypot(east, north);
            if (away < 0.2) {
                break;
            }
            INFO("at " << x - east << ", " << z - north << " on the way to " << x << ", " << z);
            REQUIRE(tick < 600);
            walk(stage, player, static_cast<int32_t>(east / away * INT16_MAX),
                 static_cast<int32_t>(north / away * INT16_MAX));
            stage.run(1);
        }
    }
    walk(stage, player, 0, 0);
    stage.run(20);
    return to_double(stage[avatar].box().min.y);
}

} // namespace

TEST_CASE("in a minute of play in the town, nothing gets into a wall or out of the town") {
    SimulationSettings settings = plain_settings();
    settings.scene.seed = GENERATE(1U, 2U, 3U);
    settings.tiers.enabled = GENERATE(false, true);
    const Scene scene = town(settings);
    Stage stage(scene, settings);
    for (int second = 0; second < 60; ++second) {
        INFO("seed " << settings.scene.seed << ", second " << second);
        REQUIRE_THAT(misplaced(stage->world(), scene), Catch::Equals(std::vector<uint64_t>{}));
        play(stage, second);
    }
    CHECK(misplaced(stage->world(), scene).empty());
    CHECK(stage->counters().entities == scene.bodies.size() + 16);
    CHECK(std::ranges::count_if(scene.wanderers, [&](const Wanderer& villager) {
              return stage[villager.id].velocity() != Vec3{};
          }) > 20);
}

TEST_CASE("the packaged service's town has no level, so the worlds that were made from it get none") {
    const SceneResult scene = read_scene(LPL_SOURCE_DIR "/config/town.toml", {}).value();
    REQUIRE(scene.has_value());
    CHECK(scene->level->hash() == Level::flat()->hash());
}

TEST_CASE("the town plays the same on any thread count, chunk size, back end and order of storage") {
    SimulationSettings other = plain_settings();
    other.world.chunk_metres = 16;
    other.backend = BackendKind::scalar;
    other.scene.shuffle_seed = 9;
    Stage first(town());
    Stage second(town(), other, 3);
    for (int time = 0; time < 15; ++time) {
        play(first, time);
        play(second, time);
        REQUIRE(first->hash() == second->hash());
    }
}

TEST_CASE("a player climbs the town's stairs, and rides the ferry to the tower") {
    constexpr PlayerId ada{1};
    Stage stage(town());
    const EntityId ferry = stage->world().relations().named("ferry");
    const EntityId avatar = stage.join(ada, point(-12, 0.9, 12));
    const auto run_until = [&](auto done) {
        for (int tick = 0; tick < 60 * 30 && !done(); ++tick) {
            stage.run(1);
        }
        REQUIRE(done());
        walk(stage, ada, 0, 0);
    };
    const auto feet = [&] { return stage[avatar].box().min.y; };

    walk(stage, ada, 0, INT16_MAX);
    run_until([&] { return stage.at(avatar, axis_z) > 21.8; });
    CHECK(feet() == metres(3));

    run_until([&] { return stage.at(ferry, axis_x) > -7; });
    run_until([&] { return stage.at(ferry, axis_x) == -7; });
    walk(stage, ada, INT16_MAX, 0);
    run_until([&] { return stage.at(avatar, axis_x) > -7.2; });
    run_until([&] { return stage.at(ferry, axis_x) == 7; });
    stage.run(30);
    CHECK(stage.at(avatar, axis_x) == Approx(7).margin(0.3));
    CHECK(feet() == metres(5));

    walk(stage, ada, INT16_MAX, 0);
    run_until([&] { return stage.at(avatar, axis_x) > 12; });
    stage.run(300);
    CHECK(feet() == metres(5));
}

TEST_CASE("a player walks through the town's cellar, up its ramps and over a hill") {
    constexpr PlayerId ada{1};
    const Scene whole = town();
    Scene deserted;
    deserted.level = whole.level;
    for (const PlacedBody& each : whole.bodies) {
        if (each.body.traits == trait::fixed) {
            deserted.add(each.body);
        }
    }
    Stage stage(deserted);
    stage.join(ada, point(14.5, 0.91, -6.8));
    CHECK(stroll(stage, ada, {{24.6, -6.8}, {24.6, 0}}) == Approx(-3).margin(0.01));
    CHECK(stroll(stage, ada, {{24.6, 6.8}, {14.5, 6.8}}) == Approx(0).margin(0.01));
    CHECK(stroll(stage, ada, {{14, 11}, {-16.5, 9.5}, {-16.5, 23}, {-12, 23}}) == Approx(3).margin(0.01));
    stage.edit(stage->avatar_of(ada), edit::Teleport{point(-9.3, 0.91, -8.3)});
    CHECK(stroll(stage, ada, {{-24.2, -21.5}}) == Approx(6).margin(0.15));
    CHECK(stroll(stage, ada, {{-21, -25}, {-11, -27}}) < 3);
}
