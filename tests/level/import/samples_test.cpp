// Real levels, from the folder that LPL_LEVEL_SAMPLES names, beside what its SOURCES.md says of each.

#include "core/parsing/text_file.hpp"
#include "level/import/spawn_search.hpp"
#include "models.hpp"
#include "scene/file/scene_file.hpp"
#include "support/brute_force.hpp"
#include "support/stage.hpp"

#include <sstream>

using namespace lpl;
using namespace lpl::test;

namespace {

std::string sample_path(const std::string& name) {
    const char* folder = std::getenv("LPL_LEVEL_SAMPLES");
    return std::string(folder != nullptr ? folder : "") + "/" + name;
}

Scene load_sample(const std::string& name, LevelReport& report) {
    const SceneOptions options{.report = &report, .level_only = true};
    const bool is_height_map = name.ends_with(".png") || name.ends_with(".r16");
    const Result<SceneResult> scene =
        is_height_map
            ? Result<SceneResult>(
                  std::in_place,
                  parse_scene("format = 2\n[[terrain]]\nsize = [510, 40, 510]\nfile = '" + name + "'",
                              sample_path("s.toml"), {}, options))
            : read_scene(sample_path(name), {}, options);
    INFO((!scene ? scene.error().message : !*scene ? scene->error().front().message : ""));
    REQUIRE((scene && *scene));
    return **scene;
}

/// Reads "[x, y, z]" at `at`.
Point listed_point(const std::string& row, size_t at) {
    Point point;
    char comma = 0;
    std::istringstream(row.substr(at + 1)) >> point.x >> comma >> point.y >> comma >> point.z;
    return point;
}

} // namespace

TEST_CASE("each real file has the triangles and the bounds that are listed for it") {
    std::istringstream page(read_text_file(sample_path("SOURCES.md"), 1 << 20).value());
    std::string folder;
    int files = 0;
    for (std::string row; std::getline(page, row);) {
        folder = row.starts_with("## ") ? row.substr(3) : folder;
        const size_t count_end = row.find(" triangles");
        if (!row.starts_with("| ") || count_end == std::string::npos) {
            continue;
        }
        const std::string name = folder + row.substr(2, row.find(" |") - 2);
        INFO(name);
        ++files;
        LevelReport report;
        (void)load_sample(name, report);
        CHECK(report.counts.triangles == std::stoull(row.substr(row.rfind(' ', count_end - 1))));
        const auto is_hinted = [&](std::string_view what) {
            return std::ranges::any_of(report.hints,
                                       [&](const std::string& hint) { return hint.contains(what); });
        };
        CHECK(is_hinted("it has no triangles") == (report.counts.triangles == 0));
        CHECK(!is_hinted("centimetres"));
        if (const size_t bounds = row.find("bounds [");
            bounds != std::string::npos && report.counts.triangles != 0) {
            const Point min = listed_point(row, row.find('[', bounds));
            const Point max = listed_point(row, row.find("to [", bounds) + 3);
            for (int axis = 0; axis < 3; ++axis) {
                // These list the box of an accessor that two meshes share, and each uses a part of.
                const double loose = folder == "gltf_negative_scale/" && axis == axis_y ? 3 : 0;
                CHECK(to_double(report.counts.bounds->min[axis]) ==
                      Approx(min[axis] + loose / 2).margin(0.051 + loose / 2).epsilon(0));
                CHECK(to_double(report.counts.bounds->max[axis]) ==
                      Approx(max[axis] - loose / 2).margin(0.051 + loose / 2).epsilon(0));
            }
        }
    }
    CHECK(files >= 29);
}

TEST_CASE("rays and sweeps through each real level agree with trying every triangle") {
    const char* const name =
        GENERATE("zdm2/zdm2.glb", "truck_town/town_model.gltf", "recast/dungeon.obj", "recast/nav_test.obj",
                 "recast/undulating.obj", "box3d/test_map01.obj", "heightmaps/heightmap.r16");
    INFO(name);
    LevelReport report;
    const Scene scene = load_sample(name, report);
    const Box around_spawn = Box::around(scene.level->layout().spawn_points.at(0), {25_fx, 4_fx, 25_fx});
    CHECK(compare_casts(*scene.level, around_spawn, 48) > 3);
}

TEST_CASE("a crowd that runs and jumps about a real level never enters or crosses a surface") {
    const char* const name =
        GENERATE("zdm2/zdm2.glb", "truck_town/town_model.gltf", "recast/dungeon.obj", "box3d/test_map01.obj");
    LevelReport report;
    const Scene scene = load_sample(name, report);
    Stage stage(scene);
    std::array<std::optional<WideVec3>, 40> places{};
    for (uint64_t player = 0; player < places.size(); ++player) {
        stage.frame.joins.push_back(PlayerId{player});
    }
    Random random(9);
    int entered = 0;
    int crossed = 0;
    for (int tick = 0; tick < 900; ++tick) {
        lpl_player_input input{};
        input.move_x = static_cast<int16_t>(random.next());
        input.move_z = static_cast<int16_t>(random.next());
        input.flags = random.below(8) == 0 ? LPL_PLAYER_JUMP : 0;
        stage.frame.inputs.push_back({PlayerId{random.below(places.size())}, input});
        stage.run(1);
        for (uint64_t player = 0; player < places.size(); ++player) {
            const EntityView avatar = stage[stage->avatar_of(PlayerId{player})];
            const WideVec3 from =
                std::exchange(places[player], avatar.position()).value_or(avatar.position());
            const WideVec3 way = avatar.position() - from;
            entered += overlaps_level(*scene.level, avatar.position(),
                                      avatar.half_size() - Vec3{0.001_fx, 0.001_fx, 0.001_fx})
                           ? 1
                           : 0;
            // A longer way is a return to a spawn point, after a fall off an open edge.
            crossed += within(way, {}, metres(2)) &&
                               cast_level(*scene.level, from, {},
                                          {{int32_t(way.x)}, {int32_t(way.y)}, {int32_t(way.z)}})
                           ? 1
                           : 0;
        }
    }
    INFO(name);
    CHECK(entered == 0);
    CHECK(crossed == 0);
}

TEST_CASE("players appear in the playable part of each real level") {
    const auto [name, min, max, indoors] = GENERATE(table<std::string, Point, Point, bool>({
        {"zdm2/zdm2.glb", {-30, -10, -26}, {25, 4, 26}, false},
        {"recast/dungeon.obj", {-25, 0, -90}, {49, 20, 9}, true},
        {"truck_town/town_model.gltf", {-90, -1, -90}, {90, 16, 90}, false},
        {"recast/undulating.obj", {5001, -5, 5001}, {5096, 7, 5097}, false},
        {"heightmaps/heightmap.r16", {3, 0, 3}, {507, 40, 507}, false},
    }));
    INFO(name);
    LevelReport report;
    const Scene scene = load_sample(name, report);
    const std::vector<WideVec3>& points = scene.level->layout().spawn_points;
    constexpr Vec3 half = import::standard_avatar_half_size;
    size_t covered = 0;
    for (const WideVec3& feet : points) {
        const WideVec3 centre = feet + WideVec3{0, half.y.raw, 0};
        CHECK(Box{place_at(min.x, min.y, min.z), place_at(max.x, max.y, max.z)}.meets({feet, feet}));
        CHECK(!overlaps_level(*scene.level, centre, half));
        CHECK(overlaps_level(*scene.level, centre - place_at(0, 0.01, 0), half));
        covered += cast_level(*scene.level, centre, {}, {{}, 100_fx, {}}) ? 1 : 0;
    }
    CHECK(points.size() >= 64);
    CHECK((!indoors || 2 * covered > points.size()));
}

TEST_CASE("a real level that is scaled to centimetres gets the hint") {
    for (const char* name : {"zdm2/zdm2.glb", "box3d/test_map01.obj", "recast/nav_test.obj"}) {
        import::Importer importer;
        REQUIRE(importer.add(import::MeshFile{.path = sample_path(name), .scale = {100, 100, 100}}));
        CHECK_THAT(importer.hints().at(0), Catch::Contains("centimetres"));
    }
}
