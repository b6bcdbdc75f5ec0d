#include "core/text_file.hpp"
#include "sim/scene_file.hpp"
#include "support/stage.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;

namespace {

Scene town(const SimulationSettings& settings = {}) {
    const auto text = read_text_file(LPL_SOURCE_DIR "/config/town.toml", max_scene_file_bytes);
    const SceneResult scene = parse_scene(text.value(), "town.toml", settings);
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

/// The ids of the dynamic bodies that are inside a static box or outside the town wall.
std::vector<uint64_t> misplaced(const World& world, const Scene& scene) {
    std::vector<uint64_t> ids;
    world.for_each_chunk([&](const Chunk& chunk) {
        for (uint32_t row = 0; row < chunk.size(); ++row) {
            const Box box = chunk.box(row).grown(-(0.001_fx).raw);
            const auto inside = [&](const PlacedBody& wall) {
                return wall.body.traits == trait::fixed &&
                       box.meets(Box::around(wall.body.position, wall.body.half_size));
            };
            if ((chunk[column::traits][row] & trait::fixture) == 0 &&
                (!box.meets({point(-32, 0, -32), point(32, 20, 32)}) ||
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

} // namespace

TEST_CASE("in a minute of play in the town, nothing gets into a wall or out of the town") {
    SimulationSettings settings;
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

TEST_CASE("the town plays the same on any thread count, chunk size, back end and order of storage") {
    SimulationSettings other;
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
