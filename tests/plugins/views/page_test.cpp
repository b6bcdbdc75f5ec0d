// The spectator's server, in the real daemon.
#include "plugins/views/served.hpp"

#include <csignal>
#include <future>
#include <list>

using namespace lpl::test;
using Catch::Contains;

namespace {

constexpr std::string_view no_secret = "Authorization: Bearer\r\n";

struct Frame {
    Json report;
    std::string jpeg;

    /// From its header of the frame.
    [[nodiscard]] std::pair<int, int> size() const {
        const size_t at = jpeg.find("\xff\xc0");
        const auto number = [&](size_t offset) {
            return 256 * static_cast<uint8_t>(jpeg.at(at + offset)) +
                   static_cast<uint8_t>(jpeg.at(at + offset + 1));
        };
        return {number(7), number(5)};
    }
};

Frame frame(uint16_t port, const std::string& query, const std::string& viewer = "a") {
    HttpAnswer answer;
    REQUIRE(eventually([&] {
        answer = http(port, "POST /frame?viewer=" + viewer + "&" + query + "&width=160&height=90", no_secret);
        return answer.status != 503;
    }));
    INFO(answer.body);
    REQUIRE(answer.status == 200);
    const size_t end = answer.body.find('\n');
    return {Json::parse(answer.body.substr(0, end)), answer.body.substr(end + 1)};
}

Arguments town(const std::string& plugins = "arena,spectator") {
    return {in_town, "plugins.load=" + plugins, any_page_port};
}

} // namespace

TEST_CASE("frames are drawn only when they are asked for, and a viewer who stalls gets no more") {
    Daemon daemon(town());
    const uint16_t port = page_port(daemon.process());
    const auto pictures_after_a_while = [&] {
        const double ticks = daemon.metric("lpl_ticks_total");
        REQUIRE(eventually([&] { return daemon.metric("lpl_ticks_total") > ticks + 20; }));
        return daemon.metric("lpl_adapter_pictures_total{plugin=\"spectator\"}");
    };
    CHECK(pictures_after_a_while() == 0);
    const LoopbackSocket stalled(SOCK_STREAM);
    REQUIRE(stalled.connect(port));
    REQUIRE(stalled.send("POST /frame?viewer=b HTTP/1.1\r\nHost: localhost\r\nAuthorization: "
                         "Bearer\r\nContent-Length: 0\r\n\r\n"));
    REQUIRE(eventually([&] { return daemon.metric("spectator_frames_total") == 1; }));
    const double pictures = pictures_after_a_while();
    CHECK(pictures_after_a_while() == pictures);

    const Frame first = frame(port, "");
    CHECK(first.size() == std::pair(160, 90));
    CHECK(first.report["tick_us"].size() >= 60);
    CHECK_THAT(row_of(first.report["status"], "budget"), Contains("% of 16.7 ms"));
    CHECK_FALSE(first.report["systems"].empty());
    CHECK(daemon.metric("spectator_frames_total") == 2);
}

TEST_CASE("idle connections hold up neither the page nor its frames") {
    Daemon daemon(town("spectator"));
    const uint16_t port = page_port(daemon.process());
    frame(port, "");
    std::list<LoopbackSocket> idle;
    for (int index = 0; index < 300; ++index) {
        REQUIRE(idle.emplace_back(SOCK_STREAM).connect(port));
    }
    CHECK(http(port, "GET /").status == 200);
    CHECK(frame(port, "").size() == std::pair(160, 90));
    // Neither has waited for this one to time out.
    REQUIRE(idle.back().send("GET / HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n"));
    CHECK_THAT(idle.back().receive_all(), Contains("<canvas"));
}

TEST_CASE("each viewer has a camera of their own, also in different parts of the world") {
    const ScratchFolder folder;
    const std::string scene =
        folder.write("two.toml", "format = 1\n[[body]]\nname = 'here'\nbase = [0, 0, 0]\nsize = [4, 4, 4]\n"
                                 "[[spawn]]\nbase = [90000, 0, 0]\nsize = [1, 1]\n");
    Daemon daemon({"world.scene=" + scene, "plugins.load=spectator", any_page_port});
    const uint16_t port = page_port(daemon.process());
    Player player(development_token(daemon.address(), 5));
    REQUIRE(player.join());
    const std::string avatar = std::to_string(player.avatar()->id);
    CHECK(frame(port, "", "near").report["players"].at(0)["id"] == avatar);
    frame(port, "follow=" + avatar, "far");
    for (int round = 0; round < 3; ++round) {
        const Json here = frame(port, "pick_x=0.5&pick_y=0.5", "near").report;
        CHECK(row_of(here["fields"], "name") == "here");
        CHECK(row_of(here["fields"], "tier") == "hibernated");
        const Json there = frame(port, "select=1", "far").report;
        CHECK(there["camera"]["target"][0].get<double>() == Approx(90'000).margin(2));
        CHECK(there["fields"].empty());
    }
    CHECK(frame(port, "move_z=0.1", "far").report["controls"]["rig"] == "orbit");
}

TEST_CASE("viewers and sizes are capped, and a place is given up when its viewer has gone") {
    Arguments settings = town("spectator");
    settings.insert(settings.end(), {"plugins.spectator.max_viewers=2", "plugins.spectator.width=200",
                                     "plugins.spectator.height=100"});
    Daemon daemon(settings);
    const uint16_t port = page_port(daemon.process());
    auto other = std::async(std::launch::async,
                            [&] { return http(port, "POST /frame?viewer=b&gaze_x=0.1", no_secret).status; });
    CHECK(frame(port, "width=60000&height=30000").size() == std::pair(200, 100));
    CHECK(frame(port, "width=65535&height=1").size() == std::pair(4096, 1));
    REQUIRE(other.get() != 429);
    const HttpAnswer third = http(port, "POST /frame?viewer=c", no_secret);
    CHECK(third.status == 429);
    CHECK_THAT(third.body, Contains("max_viewers"));
    CHECK(eventually([&] { return http(port, "POST /frame?viewer=c", no_secret).status == 200; }));
}

TEST_CASE("a wrong request is told what is wrong, and no gesture takes the camera out of the world") {
    Daemon daemon(town("spectator"));
    const uint16_t port = page_port(daemon.process());
    for (const std::string wrong : {"width=0", "width=-1", "height=1e3", "zoom=nan", "turn_x=inf", "pick_x=2",
                                    "follow=x", "rig=crane", "chunks=2"}) {
        const HttpAnswer answer = http(port, "POST /frame?viewer=a&" + wrong, no_secret);
        CHECK(answer.status == 400);
        CHECK_THAT(answer.body, Contains("'" + wrong.substr(0, wrong.find('=')) + "'"));
    }
    CHECK(http(port, "POST /frame", no_secret).status == 400);
    CHECK(http(port, "GET /frame?viewer=a", no_secret).status == 405);
    CHECK(http(port, "GET /CMakeLists.txt").status == 404);
    for (const std::string wild :
         {"pick_x=1&pick_y=1&zoom=1000", "move_x=1000&move_y=1000", "drag_x=1000&drag_y=-1000&turn_y=-1000",
          "rig=free&move_z=1000", "top_down=true&zoom=-1000&chunks=true&radii=true",
          "top_down=false&move_y=-1000&colour_by=speed"}) {
        frame(port, wild);
        CHECK(std::abs(frame(port, wild).report["camera"]["target"][0].get<double>()) < 16e6);
    }
    CHECK(daemon.metric("lpl_plugin_mistakes_total") == 0);
}

TEST_CASE("without a secret, only a page of this machine gets frames") {
    Daemon daemon(town("spectator"));
    const uint16_t port = page_port(daemon.process());
    const HttpAnswer page = http(port, "GET /");
    CHECK_THAT(page.headers, Contains("Content-Security-Policy: default-src 'self'"));
    CHECK_THAT(page.body, Contains("<canvas"));
    CHECK(http(port, "POST /frame?viewer=a").status == 403);
    CHECK_THAT(
        http(port, "OPTIONS /frame", "Origin: http://game.test\r\nAccess-Control-Request-Method: POST\r\n")
            .headers,
        !Contains("Access-Control"));
    for (const std::string host : {"game.test", "127.0.0.1.game.test:80", "localhost.game.test"}) {
        CHECK(http(port, "POST /frame?viewer=a", "Host: " + host + "\r\n" + std::string(no_secret)).status ==
              403);
    }
    CHECK(daemon.metric("spectator_frames_total") == 0);
}

TEST_CASE("any other address needs a secret, and with one every frame does") {
    const ScratchFolder folder;
    const auto check = [](const std::string& listen,
                          const std::string& more = "plugins.spectator.quality=85") {
        return run(lplserverd({"check", "--set", "plugins.load=spectator", "--set",
                               "plugins.spectator.listen=" + listen, "--set", more}));
    };
    const std::string file =
        "plugins.spectator.secret_file=" + folder.write("secret", "\xef\xbb\xbf"
                                                                  "sixteen or more letters\r\n");
    CHECK_THAT(check("0.0.0.0:8777").err, Contains("not loopback") && Contains("secret_file"));
    CHECK_THAT(check("localhost").err, Contains("an IPv4 address and a port"));
    CHECK(check("0.0.0.0:8777", file).status == 0);

    Daemon daemon({"plugins.load=spectator", any_page_port, file});
    const uint16_t port = page_port(daemon.process());
    const auto status = [&](const std::string& secret) {
        return http(port, "POST /frame?viewer=a&width=16&height=16",
                    "Host: game.test\r\nAuthorization: Bearer " + secret + "\r\n")
            .status;
    };
    for (const std::string wrong :
         {"", "sixteen or more letter", "sixteen or more letterz", "sixteen or more letters!"}) {
        CHECK(status(wrong) == 401);
    }
    CHECK(eventually([&] { return status("sixteen or more letters") == 200; }));
}

TEST_CASE("a page that cannot be served is one line in the log, and the daemon runs on") {
    const LoopbackSocket busy(SOCK_STREAM);
    const Daemon daemon({"plugins.load=spectator", "plugins.spectator.listen=" + busy.address()});
    CHECK(eventually([&] { return daemon.log().contains("Address already in use"); }));
    const double ticks = daemon.metric("lpl_ticks_total");
    CHECK(eventually([&] { return daemon.metric("lpl_ticks_total") > ticks; }));
}

TEST_CASE("check and serve both refuse a secret that cannot be used") {
    const ScratchFolder folder;
    const std::pair<std::string, std::string> cases[] = {{folder.path("absent"), "No such file"},
                                                         {folder.write("short", "hunter2"), "at least 16"}};
    for (const auto& [path, cause] : cases) {
        const Arguments settings{"plugins.load=spectator", any_page_port,
                                 "plugins.spectator.secret_file=" + path};
        for (const Arguments& command : {Arguments{"check"}, Arguments{"serve", "--ticks", "1"}}) {
            const Finished refused = run(serve_arguments(settings, command));
            CHECK(refused.status == 1);
            CHECK_THAT(refused.err, Contains("secret_file") && Contains(cause));
        }
    }
}

TEST_CASE("the page works in join, and for a recording") {
    Controlled server;
    server.start("", town("arena"));
    Process guest(lplserverd({"join", server.daemon->address(), "--user-data", "ada", "--set",
                              "plugins.load=spectator", "--set", any_page_port}));
    const uint16_t port = page_port(guest);
    Json report;
    REQUIRE(eventually([&] { return (report = frame(port, "").report)["followed"] != "0"; }));
    CHECK(report["is_remote"] == true);
    CHECK_THAT(row_of(report["status"], "round trip"), Contains("ms"));
    const std::string avatar = report["followed"];
    CHECK(row_of(frame(port, "select=" + avatar).report["fields"], "fighter.team") == "1");
    const std::string tick = server.ctl({"status"})["tick"].dump();
    guest.signal(SIGTERM);
    CHECK(guest.wait() == 0);
    server.daemon.reset();

    Daemon playback({"plugins.load=spectator", any_page_port},
                    {"replay", "play", server.folder.path("world"), "--from", tick, "--paused"});
    report = frame(page_port(playback.process()), "search=ad").report;
    CHECK(row_of(report["status"], "tick") == tick + " (paused)");
    CHECK(report["players"].at(0)["name"] == "ada");
}
