#include "core/parsing/text_file.hpp"
#include "models.hpp"
#include "scene/file/scene_file.hpp"

using namespace lpl;
using namespace lpl::test;

namespace {

/// A folder with some levels in it.
struct Studio {
    Studio() {
        // From 10 m at x = 0 to 30 m at x = 64.
        folder.write("slope.r16", bytes_of<uint16_t>({0, 65'535, 0, 65'535}));
        folder.write("hall.obj", obj_floor(-20, -20, 20, 20, -4) + obj_box({-20, 3, -20}, {20, 4, 20}) +
                                     obj_box({5, -4, -20}, {5.5, 3, 20}));
    }

    /// Its lines are numbered from 2.
    [[nodiscard]] SceneResult parse(const std::string& text) {
        return parse_scene("format = 2\n" + text, folder.path("s.toml"), {}, {.report = &report});
    }

    [[nodiscard]] std::string errors(const std::string& text) {
        const SceneResult scene = parse(text);
        std::string lines;
        for (const Error& error : scene ? std::vector<Error>() : scene.error()) {
            lines += (lines.empty() ? "" : "\n") + error.message;
        }
        return lines;
    }

    [[nodiscard]] Scene scene(const std::string& text) {
        SceneResult result = parse(text);
        INFO((result ? "" : result.error().front().message));
        REQUIRE(result.has_value());
        return std::move(*result);
    }

    ScratchFolder folder;
    LevelReport report;
};

constexpr const char* slope = "[[terrain]]\nfile = 'slope.r16'\nposition = [0, 10, 0]\nsize = [64, 20, 64]\n";
constexpr const char* hall = "[[mesh]]\nfile = 'hall.obj'\n";

double underside(const PlacedBody& placed) {
    return to_double(placed.body.position.y - placed.body.half_size.y.raw);
}

bool rests_on(const Level& level, WideVec3 centre, Vec3 half_size) {
    return !overlaps_level(level, centre, half_size) &&
           overlaps_level(level, centre - place_at(0, 0.01, 0), half_size);
}

} // namespace

TEST_CASE("a scene with only the ground plane at 0 has the flat level") {
    Studio studio;
    for (const char* text : {"", "ground = 0", "ground = true", "[[box]]\nbase = [9, -3, 0]"}) {
        CHECK(studio.scene(text).level == Level::flat());
    }
}

TEST_CASE("bodies and spawn areas follow the scene's ground") {
    Studio studio;
    const Scene low = studio.scene("ground = -5\n[[body]]\nbase = [3, -9, 0]\n[[body]]\nbase = [6, -2, 0]");
    CHECK(low.level->layout().ground == -5_fx);
    CHECK(low.level->layout().fall_limit == LevelLayout{}.fall_limit);
    CHECK(underside(low.bodies[0]) == -5);
    CHECK(underside(low.bodies[1]) == -2);
    CHECK(low.spawn_areas.at(0).centre == place_at(0, -5, 0));
    CHECK_THAT(studio.errors("ground = 2\n[[spawn]]\nbase = [0, 1, 0]"),
               Catch::Contains(":3: this [[spawn]] reaches under"));

    CHECK(studio.scene("ground = 2\n[[spawn]]\nbase = [5, 6]\nsize = [8, 8]").spawn_areas.at(0).centre ==
          place_at(5, 2, 6));

    const Scene none = studio.scene(
        "ground = false\n[[box]]\nbase = [0, -20, 0]\nsize = [9, 1, 9]\n[[body]]\nbase = [30, -9, 0]");
    CHECK(!none.level->layout().ground);
    CHECK(none.level->layout().fall_limit == -84_fx);
    CHECK(underside(none.bodies[1]) == -9);
    CHECK(none.spawn_areas.at(0).centre == place_at(0, -19, 0));
}

TEST_CASE("spawn areas keep out of a box as it is turned") {
    Studio studio;
    const std::string wall = "[[box]]\nbase = [0, 0, 0]\nsize = [1, 3, 20]\nyaw = 45\n[[spawn]]\nbase = ";
    CHECK(studio.errors(wall + "[0, 0, 6]").empty());
    CHECK(studio.errors(wall + "[-5, 0, 5]").empty());
    CHECK_THAT(studio.errors(wall + "[5, 0, 5]"), Catch::Contains("could appear inside the [[box]]"));
}

TEST_CASE("a level turns the ground plane off, and gives spawn points where the scene has no area") {
    Studio studio;
    const Scene scene = studio.scene(hall);
    CHECK(!scene.level->layout().ground);
    CHECK(scene.level->layout().fall_limit == -68_fx);
    CHECK(scene.spawn_areas.empty());
    CHECK(scene.level->layout().spawn_points.size() >= 16);
    CHECK(studio.report.counts.triangles == 26);
    CHECK(read_scene(studio.folder.path("hall.obj"), {}).value()->level->hash() == scene.level->hash());

    const Scene given = studio.scene(std::string("ground = -9\nfall_limit = -7\n") + hall +
                                     "[[spawn]]\nbase = [0, -4, 0]\nsize = [4, 4]");
    CHECK(given.level->layout().ground == -9_fx);
    CHECK(given.level->layout().fall_limit == -7_fx);
    CHECK(given.level->layout().spawn_points.empty());
    REQUIRE(given.spawn_areas.size() == 1);
    CHECK(given.spawn_areas[0].half_width == 2_fx);
}

TEST_CASE("a marker a little way into the floor is put on it, and one over nothing is left out") {
    Studio studio;
    studio.folder.write("marks.obj", "o Spawn\nv 1 -4.25 1\no Spawn.001\nv 90 0 0\n");
    const Scene scene = studio.scene(std::string(hall) + "[[mesh]]\nfile = 'marks.obj'");
    CHECK(scene.level->layout().spawn_points == std::vector{place_at(1, -4, 1)});
    CHECK_THAT(studio.report.hints.at(0), Catch::Contains("[90.00, 0.00, 0.00]"));
}

TEST_CASE("what a scene puts on the ground lands on the terrain") {
    Studio studio;
    const std::string tables =
        GENERATE("[[npc]]\nbase = [20, 0, 20]", "[[box]]\nbase = [20, 20]",
                 "[[grid]]\nbase = [5, 0, 5]\ncount = [3, 1, 3]\nspacing = [9, 0, 9]",
                 "[[grid]]\nof = 'box'\nbase = [5, 5]\ncount = [3, 1, 3]\nspacing = [9, 0, 9]",
                 "[[scatter]]\nof = 'npc'\nbase = [0, 0, 0]\nspread = [200, 0, 200]\ncount = 40",
                 "[[scatter]]\nof = 'box'\nbase = [32, 20, 32]\nspread = [60, 0, 60]\ncount = 40",
                 "[[scatter]]\nbase = [32, 32]\nspread = [90, 0, 90]\ncount = 40");
    const std::string ground = GENERATE("", "ground = -1\n");
    INFO(ground << tables);
    const Scene scene =
        studio.scene(ground + slope + "[[spawn]]\nbase = [50, 0, 50]\nsize = [4, 3]\n" + tables);
    REQUIRE(!scene.bodies.empty());
    for (const PlacedBody& placed : scene.bodies) {
        const bool beside = !ground.empty() && !top_at(*scene.level, to_double(placed.body.position.x),
                                                       to_double(placed.body.position.z));
        CHECK((rests_on(*scene.level, placed.body.position, placed.body.half_size) ||
               (beside && underside(placed) == -1)));
    }
    CHECK(scene.spawn_areas.size() == 12);
    for (const SpawnArea& area : scene.spawn_areas) {
        CHECK(rests_on(*scene.level, area.centre + WideVec3{0, (0.9_fx).raw, 0}, AvatarSettings{}.half_size));
    }
}

TEST_CASE("a stack stays a stack on a slope, and what is in the air or indoors stays there") {
    Studio studio;
    for (const char* base : {"[20, 20]", "[20, 0, 20]"}) {
        const Scene scene = studio.scene(
            fmt::format("{}[[spawn]]\nbase = [1, 1]\n[[stack]]\ncount = 3\nbase = {}", slope, base));
        CHECK(rests_on(*scene.level, scene.bodies[0].body.position, scene.bodies[0].body.half_size));
        CHECK(underside(scene.bodies[2]) == underside(scene.bodies[0]) + 2);
    }
    const Scene scene = studio.scene(std::string(hall) + R"(
        [[body]]
        base = [0, 1, 0]
        [[body]]
        base = [0, 0]
        [[scatter]]
        base = [5, -4, 0]
        spread = [4, 0, 30]
        count = 30)");
    CHECK(underside(scene.bodies[0]) == 1);
    CHECK(underside(scene.bodies[1]) == 4);
    for (const PlacedBody& placed : std::span(scene.bodies).subspan(2)) {
        CHECK(underside(placed) == -4);
        CHECK(!overlaps_level(*scene.level, placed.body.position, placed.body.half_size));
    }
    studio.folder.write("roof.obj", obj_floor(-9, -9, 9, 9, 5));
    CHECK(
        underside(
            studio
                .scene("[[mesh]]\nfile = 'roof.obj'\n[[body]]\nbase = [0, 0, 0]\n[[box]]\nbase = [0, -1, 0]")
                .bodies[0]) == 0);
}

TEST_CASE("a cooked level keeps its hash, alone and in a scene") {
    Studio studio;
    const Scene source = studio.scene(std::string("fall_limit = -30\n") + hall + slope);
    const LevelCounts counts = studio.report.counts;
    const std::string path = studio.folder.write("cooked", bytes_of(write_cooked(*source.level)));
    CHECK(read_scene(path, {}).value()->level->hash() == source.level->hash());
    CHECK(studio.scene("level = 'cooked'\n[[npc]]\nbase = [0, 0, 0]").level->hash() == source.level->hash());
    CHECK(studio.report.counts.triangles == counts.triangles);
    CHECK(studio.report.counts.bounds == counts.bounds);
    CHECK(studio.scene("level = 'cooked'\nground = -10").level->layout().ground == -10_fx);
}

TEST_CASE("a fault in a scene's level gets one message, at its line") {
    Studio studio;
    studio.folder.write("empty.obj", "v 0 0 0\n");
    studio.folder.write("bad.obj", "v 0 0 0\nf 1 2 3\n");
    studio.folder.write("bad.lpllevel", "LPLLEVEL");
    const auto [text, expected] = GENERATE(table<std::string, std::string>({
        {"[[mesh]]\nfile = 'gone.glb'", ":3: cannot read"},
        {"[[mesh]]\nfile = 'bad.obj'", "bad.obj:2: vertex 2"},
        {"[[mesh]]\nfile = 'empty.obj'", "empty.obj: it has no triangles"},
        {"[[mesh]]\nfile = 'hall.obj'\nscale = 1e-6", "check its scale"},
        {"[[mesh]]\nfile = 'hall.obj'\nscale = [1, 0, 1]", ":4: 'scale' must not be 0"},
        {"[[mesh]]\nfile = 'hall.obj'\nyaw = nan", ":4: 'yaw' must be a number"},
        {"[[mesh]]\nfile = 'slope.r16'", "in a [[terrain]]"},
        {"[[mesh]]\nfiel = 'hall.obj'", "did you mean 'file'"},
        {"[mesh]\nfile = 'hall.obj'", "double brackets"},
        {"[[terrain]]\nfile = 'slope.r16'", "needs 'size'"},
        {"[[terrain]]\nfile = 'slope.r16'\nsize = [0, 1, 9]", "slope.r16: its samples must be"},
        {"[[terrain]]\nfile = 'a.png'\nsize = [9, 1, 9]\nsamples = [2, 2]", "is for a RAW file"},
        {"ground = 'none'", ":2: 'ground' must be false, or a height"},
        {"level = 'bad.lpllevel'", "damaged or cut short"},
        {"level = 'a'\n[[mesh]]\nfile = 'hall.obj'", "cannot go with"},
        {"fall_limit = 0\n[[mesh]]\nfile = 'hall.obj'", ":2: 'fall_limit' is above"},
        {"[[mesh]]\nfile = 'hall.obj'\n[[spawn]]\nbase = [90, 0, 0]", ":4: this [[spawn]] has no place"},
        {"[[mesh]]\nfile = 'hall.obj'\n[[spawn]]\nbase = [5.25, -4, 0]", ":4: this [[spawn]] has no place"},
        {"[[mesh]]\nfile = 'hall.obj'\n[[box]]\nbase = [90, 0]", ":4: this [[box]] has no surface"},
    }));
    CHECK_THAT(studio.errors(text),
               Catch::Contains("s.toml:") && Catch::Contains(expected) && !Catch::Contains("\n"));
}

TEST_CASE("a file of format 1 is told that levels need format 2") {
    for (const char* text : {"ground = false", "[[box]]\nbase = [9, 9]"}) {
        CHECK_THAT(parse_scene(std::string("format = 1\n") + text, "s.toml", {}).error().at(0).message,
                   Catch::Contains("write format = 2"));
    }
}

TEST_CASE("the examples on the page about levels load") {
    Studio studio;
    studio.folder.write("hills.r16", std::string(2 * 17 * 17, '\x20'));
    studio.folder.write("house.obj", obj_box({0, 0, 0}, {600, 300, 800}));
    studio.folder.write("town.lpllevel", bytes_of(write_cooked(*studio.scene(hall).level)));
    const std::string page = read_text_file(LPL_SOURCE_DIR "/docs/levels.md", 1 << 20).value();
    constexpr std::string_view fence = "```toml\nformat = 2\n";
    int examples = 0;
    for (size_t start = page.find(fence); start != std::string::npos;
         start = page.find(fence, start), ++examples) {
        start += fence.size();
        CHECK(!studio.scene(page.substr(start, page.find("```", start) - start)).level->empty());
    }
    CHECK(examples >= 2);
}
