#include "plugins/views/exhibit.hpp"
#include "plugins/views/served.hpp"

#include <filesystem>

using namespace lpl::test;
using Catch::Contains;

namespace {

struct Studio {
    [[nodiscard]] Finished attempt(Arguments arguments) const {
        arguments.insert(arguments.begin(),
                         {"render", "--out", folder.path("out.png"), "--width", "160", "--height", "90"});
        return run(lplserverd(arguments));
    }

    [[nodiscard]] Image take(const Arguments& arguments) const {
        const Finished done = attempt(arguments);
        INFO(done.err);
        REQUIRE(done.status == 0);
        CHECK(done.err.empty());
        return read_png(folder.path("out.png"));
    }

    ScratchFolder folder;
    std::string yard = folder.write(
        "yard.toml", "format = 1\n[[anchor]]\nname = 'a'\nposition = [0, 0, 0]\n[[body]]\nname = 'crate "
                     "1'\nbase = [0, 0, 0]\n"
                     "size = [5, 5, 5]\n[[body]]\nname = 'far'\nbase = [3000, 0, 0]\nsize = [5, 5, 5]\n");
};

} // namespace

TEST_CASE("render frames a scene by itself, and each flag changes the picture") {
    const Studio studio;
    const Arguments rain{
        "--scene", "rain", "--bodies", "300", "--set", "tiers.enabled=false", "--set", "world.chunk_size=16"};
    const Image plain = studio.take(rain);
    CHECK((plain.width == 160 && plain.height == 90));
    CHECK(studio.take(rain).pixels == plain.pixels);
    CHECK_THAT(studio.attempt({"--scene", "empty"}).err, Contains("there is no entity near 0, 0, 0"));
    const Image empty = read_png(studio.folder.path("out.png"));
    CHECK(share_differing(plain, empty) > 0.05);
    // Its two bodies are too far apart for one picture.
    CHECK(share_coloured(
              studio.take({"--scene", studio.yard, "--set", "plugins.spectator.styles=[{colour='#ff0000'}]"}),
              rgb(0xff0000)) > 0);
    for (Arguments flags : std::vector<Arguments>{{"--tick", "90"},
                                                  {"--top-down"},
                                                  {"--target", "9, 0,-20"},
                                                  {"--distance", "20"},
                                                  {"--yaw", "-120"},
                                                  {"--pitch", "-5"},
                                                  {"--chunks"},
                                                  {"--colour-by", "speed"},
                                                  {"--follow", "7"},
                                                  {"--renderer", "raytraced"}}) {
        INFO(flags[0]);
        flags.insert(flags.end(), rain.begin(), rain.end());
        CHECK(share_differing(plain, studio.take(flags)) > 0.005);
    }
}

TEST_CASE("colours tell tiers and sleep apart") {
    const Studio studio;
    const auto share = [&](const char* follow, const char* by, const char* tick, uint32_t colour) {
        return share_coloured(studio.take({"--scene", studio.yard, "--follow", follow, "--distance", "7",
                                           "--colour-by", by, "--tick", tick}),
                              rgb(colour));
    };
    constexpr uint32_t blue = 0x4a63b8;
    CHECK(share("far", "tier", "1", blue) > 0.2);
    CHECK(share("crate 1", "tier", "1", blue) < 0.03);
    CHECK(share("crate 1", "sleep", "1", blue) < 0.03);
    CHECK(share("crate 1", "sleep", "90", blue) > 0.2);
}

TEST_CASE("a style gives a model and a texture, and a broken one is a warning and a placeholder") {
    const Studio studio;
    studio.folder.write("ball.obj", ball_obj());
    studio.folder.write("red.png", encode_png({1, 1, {rgb(0xff0000)}}));
    const auto styled = [&](const std::string& lines) {
        return Arguments{
            "--scene",
            studio.yard,
            "--follow",
            "crate 1",
            "--distance",
            "9",
            "--config",
            studio.folder.write("view.toml",
                                "[[plugins.spectator.styles]]\nkind = 'static'\ncolour = '#0000ff'\n"
                                "[[plugins.spectator.styles]]\nname = 'crate'\n" +
                                    lines)};
    };
    const double box = share_coloured(studio.take(styled("texture = 'red.png'")), rgb(0xff0000));
    const double ball =
        share_coloured(studio.take(styled("model = 'ball.obj'\ncolour = '#ff0000'")), rgb(0xff0000));
    CHECK(ball > 0.1);
    CHECK(ball < 0.7 * box);
    for (const std::string broken : {"model = 'red.png'", "texture = 'ball.obj'", "model = 'absent.obj'"}) {
        const Finished done = studio.attempt(styled(broken));
        CHECK(done.status == 0);
        CHECK_THAT(done.err, Contains(studio.folder.path("")) && Contains("a placeholder is drawn"));
        CHECK(share_coloured(read_png(studio.folder.path("out.png")), rgb(0xff00ff)) > 0.05);
    }
    CHECK_THAT(studio.attempt(styled("colour = 'red'")).err, Contains("'styles.1.colour' must be like"));
    CHECK_THAT(studio.attempt(styled("kind = 'crate'")).err, Contains("one of any, dynamic"));
    CHECK_THAT(studio.attempt(styled("textur = 'a'")).err,
               Contains("view.toml:6") && Contains("did you mean"));
}

TEST_CASE("render shows any tick of a store or a recording, with its players") {
    const Studio studio;
    Controlled server;
    server.start("", {in_town, "plugins.load=arena"});
    Player player(server.token(1));
    REQUIRE(player.join());
    const Json status = server.ctl({"status"});
    const std::string tick = status["tick"].dump();
    server.daemon.reset();
    const std::string world = server.folder.path("world");
    const std::string recording = server.folder.path("cut.lpl");
    REQUIRE(run(lplserverd({"replay", "export", world, "--out", recording})).status == 0);

    const Image stored =
        studio.take({world, "--tick", tick, "--follow", "guest.1", "--top-down", "--distance", "3"});
    CHECK(studio.take({recording, "--tick", tick, "--follow", "guest.1", "--top-down", "--distance", "3"})
              .pixels == stored.pixels);
    // The first team's.
    CHECK(share_coloured(stored, rgb(0xe86058)) > 0.005);
    const Arguments wide{world, "--tick", tick, "--top-down", "--distance", "400"};
    Arguments with_radii = wide;
    with_radii.emplace_back("--radii");
    CHECK(share_differing(studio.take(wide), studio.take(with_radii)) > 0.005);
    CHECK(studio.take({world, "--tick", "0"}).pixels ==
          studio.take({"--scene", LPL_TOWN, "--tick", "0"}).pixels);
    CHECK_THAT(studio.attempt({world, "--tick", "9999999"}).err, Contains("has the ticks 0 to"));
}

TEST_CASE("render frames a model by itself, and join shows the same level as the daemon") {
    const Studio studio;
    constexpr Pixel tiles = rgb(0xc86040);
    const std::string roof =
        studio.folder.write("roof.obj", "v 500 -20 0\nv 520 -20 0\nv 520 -11 10\nv 500 -11 10\nf 1 2 3 4\n");
    CHECK(share_coloured(studio.take({"--scene", roof}), tiles) > 0.1);

    const Arguments over_the_inn{"--target", "22,3,0", "--distance", "14", "--top-down"};
    Arguments town = over_the_inn;
    town.insert(town.end(), {"--scene", LPL_TOWN});
    const double expected = share_coloured(studio.take(town), tiles);
    REQUIRE(expected > 0.1);
    const Daemon daemon({in_town});
    const std::string out = studio.folder.path("joined.png");
    const std::string config = studio.folder.write(
        "view.toml", "[plugins]\nload = ['spectator']\n[plugins.spectator]\nwidth = 160\nheight = 90\n"
                     "out = 'joined.png'\nout_seconds = 0.1\n"
                     "camera = { target = [22, 3, 0], distance = 14, top_down = true }\n");
    const Process guest(lplserverd({"join", daemon.address(), "--spectator", "--config", config}));
    CHECK(eventually([&] {
        return std::filesystem::exists(out) &&
               std::abs(share_coloured(read_png(out), tiles) - expected) < 0.01;
    }));
}

TEST_CASE("render refuses with the cause, and leaves what was there") {
    const Studio studio;
    const std::string kept = studio.folder.write("out.png", "precious");
    const std::pair<Arguments, std::string> cases[] = {
        {{"--scene", "absent.toml"}, "absent.toml"},
        {{"--scene", "crwd"}, "crowd"},
        {{"--renderer", "opengl"}, "software"},
        {{"--target", "1,2"}, "three numbers"},
        {{"--target", "a,b,c"}, "three numbers"},
        {{"--follow", "nobody"}, "no entity or player 'nobody'"},
        {{studio.folder.path("absent")}, "absent"},
        {{"--set", "plugins.spectator.camera.field_of_view=180"}, "from 10 to 120"}};
    for (const auto& [arguments, cause] : cases) {
        const Finished done = studio.attempt(arguments);
        CHECK(done.status != 0);
        CHECK_THAT(done.err, Contains(cause));
        CHECK(count_lines(done.err) == 1);
    }
    const auto error_of = [](Arguments arguments) {
        arguments.insert(arguments.begin(), {"render", "--scene", "empty", "--height", "16"});
        return run(lplserverd(arguments)).err;
    };
    CHECK_THAT(error_of({"--out", kept, "--width", "5000"}), Contains("16 to 4096"));
    CHECK_THAT(error_of({"--out", studio.yard}), Contains("a .png file"));
    CHECK_THAT(error_of({"--out", studio.folder.path("no/out.png")}),
               Contains("cannot write") && Contains("No such file"));
    CHECK(std::filesystem::file_size(kept) == 8);
    CHECK(std::distance(std::filesystem::directory_iterator(studio.folder.path("")), {}) == 2);
}

TEST_CASE("a daemon can keep a picture of its world up to date") {
    const ScratchFolder folder;
    const std::string out = folder.path("live.png");
    const Daemon daemon({in_town, "plugins.load=spectator", "plugins.spectator.out=" + out,
                         "plugins.spectator.out_seconds=0.05", "plugins.spectator.width=160",
                         "plugins.spectator.height=90"});
    REQUIRE(eventually([&] { return std::filesystem::exists(out); }));
    const Image first = read_png(out);
    CHECK(eventually([&] { return read_png(out).pixels != first.pixels; }));
    CHECK_THAT(daemon.log(), !Contains("the page is at"));
}
