#include "e2e/harness/process.hpp"
#include "models.hpp"

#include <nlohmann/json.hpp>

using namespace lpl;
using namespace lpl::test;
using Catch::Contains;

namespace {

nlohmann::json level_json(Arguments arguments) {
    arguments.insert(arguments.begin(), "level");
    arguments.emplace_back("--json");
    const Finished finished = run(lplserverd(arguments));
    INFO(finished.err);
    REQUIRE(finished.status == 0);
    return nlohmann::json::parse(finished.out);
}

} // namespace

TEST_CASE("level info and level cook describe the same level") {
    const ScratchFolder folder;
    const std::string model =
        folder.write("yard.obj", obj_floor(-10, -10, 10.5, 10, -2) + "f 1 1 2\no Spawn\nv 1 -2 3\n");
    const nlohmann::json info = level_json({"info", model});
    CHECK(info["triangles"] == 3);
    CHECK(info["degenerate_triangles"] == 1);
    CHECK(info["bounds"] == nlohmann::json::parse("[[-10, -2, -10], [10.5, -2, 10]]"));
    CHECK(info["tiles"] == 4);
    CHECK(info["ground"].is_null());
    CHECK(info["fall_limit"] == -66);
    CHECK(info["spawn_points"] == nlohmann::json::parse("[[1, -2, 3]]"));

    const std::string cooked = folder.path("yard.lpllevel");
    for (int time = 0; time < 2; ++time) {
        CHECK(level_json({"cook", model, "--out", cooked}) == info);
    }
    CHECK(level_json({"info", cooked})["hash"] == info["hash"]);
    CHECK(std::distance(std::filesystem::directory_iterator(folder.path("")), {}) == 2);
    CHECK_THAT(run(lplserverd({"level", "info", cooked})).out, Contains("[-10, -2, -10] to [10.5, -2, 10]"));
    CHECK(run(lplserverd({"check", "--set", "world.scene=" + cooked})).status == 0);

    const Finished slip = run(lplserverd({"level", "cook", cooked, "--out", model}));
    CHECK(slip.status == 1);
    CHECK_THAT(slip.err, Contains("is not a cooked level"));
    CHECK(level_json({"info", model}) == info);
}

TEST_CASE("a model with no triangles says so, and is neither cooked nor served") {
    const ScratchFolder folder;
    const std::string model = folder.write("points.obj", "v 0 0 0\no Spawn\nv 1 0 0\n");
    const nlohmann::json info = level_json({"info", model});
    CHECK(info["triangles"] == 0);
    CHECK(info["bounds"].is_null());
    CHECK_THAT(info["hints"].at(0).get<std::string>(), Contains("it has no triangles"));
    for (const Arguments& arguments : {Arguments{"level", "cook", model, "--out", folder.path("out")},
                                       Arguments{"check", "--set", "world.scene=" + model}}) {
        const Finished finished = run(lplserverd(arguments));
        CHECK(finished.status == 1);
        CHECK_THAT(finished.err, Contains("points.obj") && Contains("no triangles"));
        CHECK(count_lines(finished.err) == 1);
    }
    CHECK(!std::filesystem::exists(folder.path("out")));
}

TEST_CASE("the daemon reports JSON that does not parse") {
    const ScratchFolder folder;
    for (const char* text : {"", "{\"asset\": ", "{\"nodes\": [1e999]}"}) {
        const Finished finished = run(lplserverd({"level", "info", folder.write("town.gltf", text)}));
        CHECK(finished.status == 1);
        CHECK_THAT(finished.err, Contains("town.gltf: it") && Contains("export the model again"));
    }
}

TEST_CASE("check reads the level that a saved world would be offered") {
    const ScratchFolder folder;
    const Arguments settings = {"--set", "world.scene=" + folder.write("yard.obj", obj_floor(0, 0, 9, 9, 0)),
                                "--set", "storage.dir=" + folder.path("world"),
                                "--set", "net.listen=127.0.0.1:0",
                                "--set", "metrics.listen=off"};
    const auto with_settings = [&](Arguments arguments) {
        arguments.insert(arguments.end(), settings.begin(), settings.end());
        return run(lplserverd(arguments));
    };
    REQUIRE(with_settings({"--ticks", "1"}).status == 0);
    CHECK(with_settings({"check"}).err.empty());
    folder.write("yard.obj", "f 1 2 3");
    const Finished finished = with_settings({"check"});
    CHECK(finished.status == 0);
    CHECK_THAT(finished.err, Contains("stays as it is") && Contains("yard.obj:1: vertex 1"));
}

TEST_CASE("a height map alone is told what scene to write") {
    const ScratchFolder folder;
    const Finished finished =
        run(lplserverd({"level", "info", folder.write("hills.r16", "12345678"), "--json"}));
    CHECK(finished.status == 1);
    CHECK_THAT(finished.err, Contains("[[terrain]], file = \"hills.r16\""));
    CHECK(nlohmann::json::parse(finished.out)["errors"].size() == 1);
}

TEST_CASE("check and serve pass on the hint about centimetres") {
    const ScratchFolder folder;
    const std::string scene =
        "world.scene=" + folder.write("room.obj", obj_box({}, {400, 300, 400}, true) + "o Spawn\nv 9 0 9");
    for (const Arguments& arguments : {Arguments{"check", "--set", scene},
                                       Arguments{"--ticks", "1", "--set", scene, "--set",
                                                 "net.listen=127.0.0.1:0", "--set", "metrics.listen=off"}}) {
        const Finished finished = run(lplserverd(arguments));
        CHECK(finished.status == 0);
        CHECK_THAT(finished.err, Contains("room.obj: it seems to be in centimetres"));
    }
}
