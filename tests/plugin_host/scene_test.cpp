#include "plugin_host/script.hpp"
#include "scene/file/scene_file.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;
using Catch::Contains;

namespace {

struct FlagGame {
    FlagGame() {
        script.setup = [&] {
            const lpl_component_id flag = script.component("flag");
            script.field(flag, "team", LPL_TYPE_U8, 9);
            script.field(flag, "worth", LPL_TYPE_I16, -3);
            script.field(flag, "reach", LPL_TYPE_FIXED);
            script.field(flag, "home", LPL_TYPE_ENTITY);
            script.field(flag, "turn", LPL_TYPE_ROTATION);
            script.component("mark");
            script.system({.name = "count", .with = "flag"},
                          [&](const lpl_batch* batch) { rows_seen += batch->count; });
        };
        plugins = set_up({&script});
    }

    SceneResult read(const std::string& tables) const {
        return parse_scene("format = 1\n" + tables, "s.toml", with_plugins(small_world(), **plugins));
    }

    Script script;
    size_t rows_seen = 0;
    Plugins::Loaded plugins;
};

} // namespace

TEST_CASE_METHOD(FlagGame, "a scene file gives its bodies the game's components") {
    SceneResult scene = read(R"(
        [[trigger]]
        position = [0, 1, 0]
        components.flag = { team = 255, reach = -1.5, home = "base.2" }
        [[body]]
        position = [2, 0.5, 0]
        [[stack]]
        name = "base"
        base = [300, 0, 0]
        count = 2
        components = { flag = { worth = -32768 }, mark = {} }
    )");
    REQUIRE(scene.has_value());
    Play play(std::move(plugins), *scene);
    play.run(1);
    CHECK(play.all_with("flag") == std::vector<uint64_t>{1, 3, 4});
    CHECK(play.all_with("mark") == std::vector<uint64_t>{3, 4});
    CHECK(rows_seen == 3);
    CHECK(play.value(1, "flag.team") == 255);
    CHECK(play.value(1, "flag.worth") == -3);
    CHECK(play.value(1, "flag.reach") == (-1.5_fx).raw);
    CHECK(play.value(1, "flag.home") == 4);
    CHECK(play.value(4, "flag.team") == 9);
    CHECK(play.value(4, "flag.worth") == -32768);
    CHECK(play.value(4, "flag.home") == 0);
}

TEST_CASE_METHOD(FlagGame, "a scene's components are checked against the game's") {
    const auto [given, said] = GENERATE(table<std::string, std::string>({
        {"components = 3", "'components' must be a table"},
        {"components.flg = {}", "takes no key 'flg' (did you mean 'flag'?)"},
        {"components.flag = true", "'flag' must be a table"},
        {"components.flag.taem = 1", "the component 'flag' takes no key 'taem' (did you mean 'team'?)"},
        {"components.flag.team = 256", "'team' must be an integer from 0 to 255, not 256"},
        {"components.flag.reach = nan", "'reach' must be a number from"},
        {"components.flag.home = \"castle\"", "no body is named 'castle'"},
        {"components.flag.turn = 1", "is a rotation"},
        {"components.mark.x = 1", "the component 'mark' takes no key, and has 'x'"},
    }));
    const SceneResult scene = read("[[body]]\nposition = [0, 1, 0]\n" + given);
    REQUIRE_FALSE(scene.has_value());
    REQUIRE(scene.error().size() == 1);
    CHECK_THAT(scene.error().front().message, Catch::StartsWith("s.toml:4: ") && Contains(said));
}

TEST_CASE("a scene with components needs its game") {
    const SceneResult scene =
        parse_scene("format = 1\n[[body]]\nposition = [0, 1, 0]\ncomponents.flag = {}", "s.toml", {});
    REQUIRE_FALSE(scene.has_value());
    CHECK_THAT(scene.error().front().message, Contains("'flag' (add the game to plugins.load)"));
}
