// The Vulkan view's window, on an X server of the test's own.
#include "kit/files.hpp"
#include "plugins/views/exhibit.hpp"
#include "plugins/views/served.hpp"

#include <csignal>
#include <cstring>

using namespace lpl::test;
using Catch::Contains;

namespace {

const Arguments small_window{"plugins.vulkan.width=640", "plugins.vulkan.height=400",
                             "plugins.vulkan.validate=true", "plugins.vulkan.device=llvmpipe"};

/// The programs that start while this lives are on its display.
class Desktop {
public:
    Desktop()
        : server_({"Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "900x600x24",
                   "-fbdir", folder_.path("")}) {
        REQUIRE(eventually([&] { return server_.out().contains('\n') || !server_.running(); }));
        INFO(server_.err());
        REQUIRE(server_.running());
        setenv("DISPLAY", (":" + std::to_string(std::stoi(server_.out()))).c_str(), 1);
    }
    ~Desktop() { end(); }

    void end() {
        unsetenv("DISPLAY");
        server_.signal(SIGTERM);
        server_.wait();
    }

    /// Waits for the view's window, and gives it the keyboard.
    void find_window() {
        REQUIRE(eventually([&] {
            return !(window = run({"xdotool", "search", "--onlyvisible", "--name", "^lplserverd$"}).out)
                        .empty();
        }));
        window.pop_back();
        act({"windowmove", window, "0", "0", "windowfocus", window, "mousemove", "450", "330"});
    }

    static void act(Arguments words) {
        words.insert(words.begin(), "xdotool");
        const Finished done = run(words);
        INFO(done.err);
        REQUIRE(done.status == 0);
    }

    /// The server keeps its screen at the end of a file, as blue, green, red and nothing.
    [[nodiscard]] Image screen() const {
        const std::string bytes = read_file(folder_.path("Xvfb_screen0"), SIZE_MAX).value();
        Image image;
        image.resize(900, 600);
        std::memcpy(image.pixels.data(), &bytes[bytes.size() - 4 * image.pixels.size()],
                    4 * image.pixels.size());
        std::ranges::transform(image.pixels, image.pixels.begin(),
                               [](uint32_t code) { return rgb(code & 0xffffff); });
        return image;
    }

    std::string window;

private:
    ScratchFolder folder_;
    Process server_;
};

Arguments with(Arguments settings, const Arguments& more) {
    settings.insert(settings.end(), more.begin(), more.end());
    return settings;
}

Arguments join_arguments(const std::string& address) {
    Arguments arguments{"join", address, "--player-id", "9", "--latency", "40"};
    for (const std::string& setting :
         with(small_window, {"plugins.load=vulkan", "plugins.vulkan.camera.yaw=0"})) {
        arguments.insert(arguments.end(), {"--set", setting});
    }
    return lplserverd(arguments);
}

void check_runs_on(const Daemon& daemon, const std::string& logged) {
    const bool said = eventually([&] { return daemon.log().contains(logged); });
    INFO(daemon.log());
    CHECK(said);
    const double ticks = daemon.metric("lpl_ticks_total");
    CHECK(eventually([&] { return daemon.metric("lpl_ticks_total") > ticks + 5; }));
}

} // namespace

TEST_CASE("keys and the mouse in the window of join move the avatar on the server") {
    Desktop desktop;
    Controlled server;
    server.start("", {"plugins.load=arena", "plugins.arena.npcs=0", "plugins.arena.pickups=0"});
    Process client(join_arguments(server.daemon->address()));
    desktop.find_window();
    // In the first team's red, in front of the camera.
    REQUIRE(eventually([&] { return share_coloured(desktop.screen(), rgb(0xe8392f)) > 0.005; }));
    const auto position = [&] {
        const Json at = server.ctl({"inspect", "player:9"})["position"];
        return dvec3(at[0].get<double>(), at[1].get<double>(), at[2].get<double>());
    };
    const auto way_with = [&](const char* key) {
        REQUIRE(eventually(
            [&] { return server.ctl({"inspect", "player:9"})["velocity"] == Json{0.0, 0.0, 0.0}; }));
        const dvec3 before = position();
        dvec3 way;
        Desktop::act({"keydown", key});
        CHECK(eventually([&] { return length(way = position() - before) > 0.5; }));
        Desktop::act({"keyup", key});
        return normalize(way);
    };
    CHECK(way_with("w").z > 0.99);
    CHECK(way_with("a").x > 0.99);
    CHECK(way_with("space").y > 0.99);
    Desktop::act({"keydown", "Shift_L", "keydown", "w"});
    CHECK(eventually([&] { return server.ctl({"inspect", "player:9"})["velocity"][2].get<double>() > 7; }));
    Desktop::act({"keyup", "w", "keyup", "Shift_L", "keydown", "c"});
    CHECK(eventually([&] { return position().y < 0.6; }));
    Desktop::act({"keyup", "c"});

    // A click takes the mouse, and the next ones shoot.
    CHECK(eventually([&] {
        Desktop::act({"click", "1"});
        return server.daemon->metric("arena_shots_total") > 0;
    }));
    Desktop::act({"mousemove_relative", "100", "0", "sleep", "0.1", "mousemove_relative", "100", "0"});
    CHECK(eventually([&] { return way_with("w").x < -0.2; }));

    client.signal(SIGTERM);
    const int status = client.wait();
    INFO(client.err());
    CHECK(status == 0);
}

TEST_CASE("the daemon's window survives resizing and hiding, and the daemon the end of its display") {
    Desktop desktop;
    const Daemon daemon(
        with(small_window, {in_town, "plugins.load=arena,vulkan", "plugins.vulkan.camera.pitch=-80"}));
    desktop.find_window();
    const auto draws_on = [&] {
        const double frames = daemon.metric("vulkan_frames_total");
        return eventually([&] { return daemon.metric("vulkan_frames_total") > frames + 3; });
    };
    const auto is_drawn = [&](uint32_t x, uint32_t y) { return desktop.screen().at(x, y) != rgb(0); };
    CHECK(eventually([&] { return is_drawn(630, 300); }));
    CHECK_FALSE(is_drawn(850, 500));
    for (const auto& [width, height] : {std::pair{"1", "1"}, {"300", "590"}, {"20", "7"}, {"880", "560"}}) {
        Desktop::act({"windowsize", desktop.window, width, height});
        CHECK(draws_on());
    }
    CHECK(eventually([&] { return is_drawn(850, 500); }));

    // With no window manager, this is as near to minimising as it gets.
    Desktop::act({"windowunmap", "--sync", desktop.window});
    CHECK(eventually([&] {
        const double frames = daemon.metric("vulkan_frames_total");
        const double ticks = daemon.metric("lpl_ticks_total");
        return eventually([&] { return daemon.metric("lpl_ticks_total") > ticks + 40; }) &&
               daemon.metric("vulkan_frames_total") == frames;
    }));
    Desktop::act({"windowmap", "--sync", desktop.window});
    CHECK(draws_on());
    CHECK_THAT(daemon.log(), !Contains("error"));
    desktop.end();
    check_runs_on(daemon, "the display has gone");
}

TEST_CASE("the window plays a recording, which goes on when another program destroys the window") {
    Controlled server;
    server.start("", {in_town, "plugins.load=arena"});
    server.daemon.reset();
    Desktop desktop;
    const Daemon playback(with(small_window, {"plugins.load=vulkan"}),
                          {"replay", "play", server.folder.path("world"), "--hold"});
    desktop.find_window();
    // The town's roofs.
    CHECK(eventually([&] { return share_coloured(desktop.screen(), rgb(0xc86040)) > 0.01; }));
    Desktop::act({"windowclose", desktop.window});
    check_runs_on(playback, "the window is closed");
}

TEST_CASE("with no display or no driver, the daemon says so and runs on, and join and render fail with it") {
    unsetenv("DISPLAY");
    const Daemon daemon({"plugins.load=vulkan"});
    check_runs_on(daemon, "vulkan: there is no display");
    const Finished joined = run(join_arguments(daemon.address()));
    CHECK(joined.status == 1);
    CHECK_THAT(joined.err, Contains("set DISPLAY"));

    const ScratchFolder folder;
    const Arguments render =
        lplserverd({"render", "--scene", "empty", "--renderer", "vulkan", "--out", folder.path("a.png")});
    CHECK_THAT(run(with(render, {"--set", "plugins.vulkan.device=Voodoo"})).err,
               Contains("with 'Voodoo' in its name") && Contains("llvmpipe"));
    const Desktop desktop;
    setenv("VK_ICD_FILENAMES", folder.path("absent.json").c_str(), 1);
    const Finished rendered = run(render);
    const Daemon driverless({"plugins.load=vulkan"});
    unsetenv("VK_ICD_FILENAMES");
    CHECK(rendered.status == 1);
    CHECK_THAT(rendered.err, Contains("there is no Vulkan driver") && Contains("mesa-vulkan-drivers"));
    check_runs_on(driverless, "there is no Vulkan driver");
}
