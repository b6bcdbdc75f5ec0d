#include "core/parsing/text_file.hpp"
#include "plugin_host/script.hpp"
#include "support/plain_settings.hpp"
#include "support/scratch_folder.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;
using Catch::Contains;
using Catch::StartsWith;

namespace {

std::string refusal_to_load(const std::string& name_or_path) {
    return refusal(Plugins::load({.load = {name_or_path}}, {}));
}

std::string refusal_of(const std::function<void(Script&)>& setup) {
    Script script;
    script.setup = [&] { setup(script); };
    std::string lines = refusal(set_up({&script}));
    CHECK(script.teardowns == 1);
    return lines;
}

} // namespace

TEST_CASE("every function of the host's table is there") {
    const auto* const first = reinterpret_cast<const char*>(&host->setting_bool);
    for (const char* at = first; at != reinterpret_cast<const char*>(host + 1); at += sizeof(void*)) {
        void* function = nullptr;
        std::memcpy(static_cast<void*>(&function), at, sizeof function);
        CAPTURE((at - first) / sizeof(void*));
        CHECK(function != nullptr);
    }
}

TEST_CASE("a library that cannot be loaded is refused with its name and the cause") {
    const std::string flawed = LPL_TEST_PLUGINS "/flawed/";
    const ScratchFolder folder;
    std::ifstream whole(LPL_TEST_PLUGINS "/probe.so", std::ios::binary);
    std::string start(6000, 0);
    REQUIRE(whole.read(start.data(), static_cast<std::streamsize>(start.size())));
    const auto [path, cause] = GENERATE_REF(table<std::string, const char*>({
        {"nowhere", "there is no nowhere.so in "},
        {"./nowhere.so", "No such file"},
        {flawed, "Is a directory"},
        {flawed + "no_entry.so", "has no symbol lpl_plugin_entry"},
        {flawed + "newer_abi.so", "built for plugin ABI 3, and this server has 2"},
        {flawed + "no_head.so", "LPL_PLUGIN_HEAD"},
        {flawed + "unresolved.so", "undefined symbol: lpl_function_of_no_library"},
        {"text.so", "invalid ELF header"},
        {"half.so", "is cut short"},
    }));
    const std::string file = path == "text.so"   ? folder.write(path, std::string(200, 'x'))
                             : path == "half.so" ? folder.write(path, start)
                                                 : path;
    CHECK_THAT(refusal_to_load(file), StartsWith("plugin '" + file + "': ") && Contains(cause));
}

TEST_CASE("a name is looked up in LPL_PLUGIN_PATH, and must be the plugin's own") {
    const ScratchFolder folder;
    std::filesystem::copy(LPL_TEST_PLUGINS "/probe.so", folder.path("other.so"));
    setenv("LPL_PLUGIN_PATH", ("/nowhere::" LPL_TEST_PLUGINS ":" + folder.path("")).c_str(), 1);
    CHECK(refusal_to_load("probe").empty());
    CHECK_THAT(refusal_to_load("prob"), Contains("(did you mean 'probe'?)"));
    CHECK_THAT(refusal_to_load("other"), Contains("its entry calls it 'probe'"));
    CHECK(refusal(Plugins::load({.load = {"probe", folder.path("other.so")}}, {})) ==
          "plugin 'probe': two of the loaded plugins have this name");
    unsetenv("LPL_PLUGIN_PATH");
}

TEST_CASE("a bad declaration is refused with the plugin, the declaration and the cause") {
    using Setup = std::function<void(Script&)>;
    const auto field = [](lpl_type type, int64_t initial, lpl_visibility visibility,
                          uint32_t dropped) -> Setup {
        return [=](Script& s) { s.field(s.component("tank"), "fuel", type, initial, visibility, dropped); };
    };
    const auto system = [](lpl_system_def def) -> Setup {
        return [=](Script& s) {
            s.field(s.component("tank"), "fuel");
            s.system({.phase = LPL_AFTER_PHYSICS, .name = "late"});
            s.system(def);
        };
    };
    const std::pair<Setup, const char*> cases[] = {
        {[](Script& s) { host->fail(s.self, "no map"); }, "no map"},
        {[](Script& s) { s.component("Tank"); }, "component 'Tank': its name must be a lower-case letter"},
        {[](Script& s) { s.component(nullptr); }, "component: its name must be"},
        {[](Script& s) { s.component("a_name_that_is_thirty_two_bytes_"); }, "at most 31 bytes"},
        {[](Script& s) { s.component("tank"), s.component("tank"); },
         "component 'tank': it is declared twice"},
        {[](Script& s) { s.component("health"); }, "the server has a column of that name"},
        {[](Script& s) { s.component("position"); }, "the server has a column of that name"},
        {[](Script& s) { s.component("wander"); }, "the server has a column of that name"},
        {[](Script& s) { s.component("tank", lpl_visibility(4)); }, "its visibility (4)"},
        {[](Script& s) { host->reveal(s.self, 8); }, "reveal: its flags (8)"},
        {[](Script& s) { s.field({7}, "fuel"); }, "field 'fuel': its component is not one"},
        {[](Script& s) { host->add_field(s.self, s.component("tank"), nullptr); }, "its size is not set"},
        {[](Script& s) { s.field(s.component("tank"), "fuel"), s.field({1}, "fuel"); }, "declared twice"},
        {field(lpl_type(0), 0, LPL_PUBLIC, 0), "its type (0)"},
        {field(lpl_type(15), 0, LPL_PUBLIC, 0), "its type (15)"},
        {field(LPL_TYPE_U8, 256, LPL_PUBLIC, 0), "cannot hold the initial value 256"},
        {field(LPL_TYPE_U8, 0, LPL_PUBLIC, 8), "cannot have 8 bits dropped"},
        {field(LPL_TYPE_I64, 0, LPL_PUBLIC, 257), "cannot have 257 bits dropped"},
        {field(LPL_TYPE_ENTITY, 0, LPL_PUBLIC, 1), "cannot have 1 bits dropped"},
        {[](Script& s) { host->find_field(s.self, "helth"); }, "no field 'helth' (did you mean 'health'?)"},
        {system({.name = "late"}), "system 'late': it is declared twice"},
        {system({.name = "on_frame"}), "are for handlers"},
        {system({.phase = lpl_phase(2), .name = "burn"}), "its phase (2)"},
        {system({.name = "burn", .with = "tonk"}), "system 'game.burn': there is no component 'tonk'"},
        {system({.name = "burn", .reads = "tank.fuels"}), "(did you mean 'tank.fuel'?)"},
        {system({.name = "burn", .writes = "position"}), "cannot write 'position.x'"},
        {system({.name = "burn", .after = "early"}), "there is no system 'game.early' for it to come after"},
        {system({.name = "burn", .after = "late"}), "its phase does not let it come after 'game.late'"},
        {[](Script& s) { host->add_timer(s.self, "fuse", nullptr); }, "timer 'fuse': it has no handler"},
        {[](Script& s) { host->add_table(s.self, "t"), host->add_table(s.self, "t"); }, "declared twice"},
        {[](Script& s) { host->add_metric(s.self, "a{b}", LPL_GAUGE, ""); },
         "metric 'a{b}': its name must be"},
        {[](Script& s) {
             lpl_avatar_def avatar = lpl_avatar_def_default();
             avatar.walk_speed = -1;
             host->set_avatar(s.self, &avatar);
         },
         "the avatar: its speeds"},
    };
    for (const auto& [setup, cause] : cases) {
        CHECK_THAT(refusal_of(setup), StartsWith("plugin 'game': ") && Contains(cause));
    }
}

TEST_CASE("a world takes as many components as can be declared, and one more is refused") {
    const auto [count, visibility, cause] = GENERATE(table<int, lpl_visibility, std::string>({
        {59, LPL_SERVER_ONLY, ""},
        {60, LPL_SERVER_ONLY, "there are 59 already"},
        {59, LPL_PUBLIC, ""},
    }));
    Script script;
    script.setup = [&] {
        for (int index = 0; index < count; ++index) {
            script.component(("c" + std::to_string(index)).c_str(), visibility);
        }
    };
    if (cause.empty()) {
        CHECK(Play(set_up({&script})).stage->world().schema().group_count() == max_column_groups);
    } else {
        CHECK_THAT(refusal(set_up({&script})), Contains(cause));
    }
}

TEST_CASE("plugins are set up after those that they need, and only then may use their components") {
    Script base("base");
    Script extra("extra", "base");
    Script stranger("stranger");
    base.setup = [&] { base.field(base.component("tank"), "fuel"); };
    extra.setup = [&] { extra.system({.name = "burn", .writes = "tank"}); };
    CHECK(set_up({&extra, &base}).value()->all()[0]->name == "base");
    CHECK(refusal(set_up({&extra})) == "plugin 'extra': it needs 'base' (add that to plugins.load)");

    stranger.setup = [&] { host->find_field(stranger.self, "tank.fuel"); };
    CHECK_THAT(refusal(set_up({&base, &stranger})), Contains("'tank' belongs to plugin 'base'"));
    stranger.setup = [&] { stranger.component("tank"); };
    CHECK(refusal(set_up({&base, &stranger})) ==
          "plugin 'stranger': component 'tank': plugin 'base' has one of that name");

    base.needs = "extra";
    CHECK(refusal(set_up({&extra, &base})) ==
          "the plugins' needs have a dependency cycle: 'extra' after 'base' after 'extra'");
}

TEST_CASE("systems are ordered by after and before, and a cycle is named") {
    Script script;
    const char* last_before = nullptr;
    script.setup = [&] {
        script.system({.name = "c", .after = "b", .before = last_before});
        script.system({.name = "b"});
        script.system({.name = "a", .before = "game.b"});
    };
    std::string order;
    for (const auto plugins = set_up({&script}); const SystemPlan& plan : plugins.value()->systems()) {
        order += plan.declared->name + " ";
    }
    CHECK(order == "game.a game.b game.c ");
    last_before = "a";
    CHECK(refusal(set_up({&script})) == "the plugins' systems have a dependency cycle: 'game.c' after "
                                        "'game.b' after 'game.a' after 'game.c'");
}

TEST_CASE("a declaration after the setup changes nothing") {
    Script script;
    Play play(set_up({&script}));
    CHECK(script.component("tank").index == 0);
    CHECK(play.plugins->declarations().components().empty());
    CHECK_THAT(play.log, Contains("after its setup"));
}

TEST_CASE("the default avatar is the server's own") {
    Script script;
    script.setup = [&] {
        const lpl_avatar_def avatar = lpl_avatar_def_default();
        host->set_avatar(script.self, &avatar);
    };
    const AvatarSettings set = with_plugins(plain_settings(), *set_up({&script}).value()).avatar;
    const AvatarSettings usual;
    CHECK(std::memcmp(&set, &usual, sizeof set) == 0);
}

TEST_CASE("the header's arithmetic is the server's") {
    Random random(1);
    const auto any = [&] { return static_cast<int32_t>(random.next()) >> random.below(32); };
    for (int round = 0; round < 2000; ++round) {
        const int32_t a = round == 0 ? INT32_MIN : any();
        const int32_t b = round == 0 ? INT32_MIN : any();
        REQUIRE(lpl_mul(a, b) == lpl_fixed_mul(a, b));
        REQUIRE(lpl_div(a, b) == lpl_fixed_div(a, b));
    }
    const lpl_vec up_and_east = host->direction(LPL_QUARTER_TURN, LPL_QUARTER_TURN / 3);
    CHECK(to_double(up_and_east.x) == Approx(0.866).margin(1e-3));
    CHECK(to_double(up_and_east.y) == Approx(0.5).margin(1e-3));
    CHECK(host->length({LPL_Q16(3), 0, LPL_Q16(4)}) == LPL_Q16(5));
}
