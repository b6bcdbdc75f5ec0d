#include "e2e/harness/controlled.hpp"

#include "core/host/descriptor.hpp"
#include "core/parsing/text_file.hpp"

#include <csignal>
#include <filesystem>
#include <map>
#include <poll.h>
#include <sys/un.h>

using namespace lpl;
using namespace lpl::test;
using Catch::Contains;

TEST_CASE_METHOD(Controlled, "sessions are listed, and what a player wrote stays text") {
    start("plugins.load = ['arena']");
    const std::string name = "a\x1b[2J\"\n\x9b\xc2\x9b\u202e\u202c猫";
    Player player(run(lplserverd({"token", "--server", daemon->address(), "--player-id",
                                  "18446744073709551000", "--timeout", "600", "--user-data", name}))
                      .out);
    REQUIRE(player.join());
    const Json session = ctl({"sessions"})["sessions"].at(0);
    CHECK(session["player"] == "18446744073709551000");
    CHECK(session["avatar"] == std::to_string(player.avatar()->id));
    CHECK(session["user_data"] == "a\x1b[2J\"\n\ufffd\xc2\x9b\u202e\u202c猫");
    const std::string table = try_ctl({"sessions"}).out;
    CHECK(count_lines(table) == 2);
    CHECK_THAT(table, Contains(R"(a\x1b[2J)") && !Contains("\x1b"));
    for (const std::string& printed :
         {table, try_ctl({"sessions", "--json"}).out, refusal({"inspect", name})}) {
        CHECK_THAT(printed, Contains("猫") && !Contains("\x9b") && !Contains("\xe2\x80"));
    }

    const Json avatar = ctl({"inspect", "player:18446744073709551000"});
    CHECK(avatar["kind"] == "avatar");
    CHECK_THAT(avatar["fields"].dump(), Contains(R"("field":"fighter.kills","value":0)"));
    CHECK_THAT(refusal({"despawn", avatar["id"]}), Contains("ctl kick"));
}

TEST_CASE_METHOD(Controlled, "a kicked player may come back, and a banned one not even after a restart") {
    start();
    Player kicked(token(1));
    REQUIRE(kicked.join());
    ctl({"kick", "1"});
    CHECK(kicked.wait_for_end() == LPL_REASON_KICKED);
    CHECK_THAT(refusal({"kick", "1"}), Contains("not connected"));

    Player banned(token(1));
    REQUIRE(banned.join());
    const std::string reason = "said \"]]\"\n[[ban]] \xff";
    CHECK(ctl({"ban", "1", "7d", reason})["survives_restart"] == true);
    CHECK(banned.wait_for_end() == LPL_REASON_BANNED);
    ctl({"ban", "2", "1s"});

    start();
    CHECK(Player(token(1)).wait_for_end() == LPL_REASON_BANNED);
    CHECK(eventually([&] { return Player(token(2)).join(); }));
    const Json bans = ctl({"bans"})["bans"];
    REQUIRE(bans.size() == 1);
    CHECK(bans[0]["reason"] == "said \"]]\"\n[[ban]] \xef\xbf\xbd");

    ctl({"unban", "1"});
    CHECK_THAT(refusal({"unban", "1"}), Contains("not banned"));
    start();
    CHECK(Player(token(1)).join());
}

TEST_CASE_METHOD(Controlled,
                 "a backup has the bans, wherever they are kept, and a restore brings them back") {
    const bool apart = GENERATE(false, true);
    start(apart ? "admin.ban_file = 'elsewhere.toml'" : "");
    ctl({"ban", "1", "7d", "aimbot"});
    Arguments backup = {"backup", folder.path("world"), folder.path("copy"), "--json"};
    if (apart) {
        backup.insert(backup.end(), {"--config", folder.path("server.toml")});
    }
    CHECK(Json::parse(run(lplserverd(backup)).out)["bans"] == 1);
    daemon.reset();
    std::filesystem::remove_all(folder.path("world"));
    std::filesystem::create_directory(folder.path("world"));
    folder.write("world/bans.toml", "[[ban]]\nplayer = 2\n");
    REQUIRE(run(lplserverd({"backup", folder.path("copy"), folder.path("world")})).status == 0);
    start();
    CHECK(Player(token(1)).wait_for_end() == LPL_REASON_BANNED);
    const Json bans = ctl({"bans"})["bans"];
    CHECK((bans.size() == 2 && bans[0]["reason"] == "aimbot"));

    const std::string slip = "[[ban]]\nplyer = 2\n";
    folder.write("copy/bans.toml", slip);
    CHECK(run(lplserverd({"backup", folder.path("copy"), folder.path("again")})).status == 0);
    CHECK(read_file(folder.path("again/bans.toml"), 100).value() == slip);
}

TEST_CASE_METHOD(Controlled, "ctl waits for a command that takes longer than its timeout") {
    start();
    const uint64_t tick = ctl({"pause"})["tick"];
    CHECK(ctl({"step", "300", "--timeout", "3"})["tick"] == tick + 300);
}

TEST_CASE_METHOD(Controlled, "a damaged list of bans stops the start, and is left as it is") {
    const std::string text = "[[ban]]\nplayer = 1\n[[ban]]\nplyer = 2\n";
    const std::string file = folder.write("bans.toml", text);
    const Finished finished = run(serve_arguments({"admin.ban_file=" + file}));
    CHECK(finished.status == 1);
    CHECK_THAT(finished.err, Contains("bans.toml:4: 'plyer' is unknown"));
    CHECK(read_file(file, 100).value() == text);
}

TEST_CASE_METHOD(Controlled, "an operator's edits and steps take effect, and replay") {
    start(GENERATE("storage.hash_ticks = 1", "storage.hash_ticks = 1\nnetcode.strategy = 'rollback'"));
    const std::string wall = ctl({"spawn", "-4.5,1,2", "size=1,2,8", "static"})["spawned"];
    const Json seen = ctl({"inspect", wall});
    CHECK(seen["position"] == Json{-4.5, 1, 2});
    CHECK(seen["size"] == Json{1, 2, 8});
    CHECK(seen["kind"] == "static");
    CHECK_THAT(refusal({"step"}), Contains("ctl pause"));

    const uint64_t tick = ctl({"pause"})["tick"];
    CHECK(ctl({"spawn", "0,5,0", "mass=3", "velocity=1,0,0"})["waits_for_tick"] == tick + 1);
    CHECK(ctl({"status"})["entities"] == 1);
    const Json stepped = ctl({"step", "7"});
    CHECK(stepped["tick"] == tick + 7);
    CHECK(stepped["paused"] == true);
    CHECK(stepped["entities"] == 2);

    ctl({"resume"});
    CHECK(ctl({"despawn", wall})["despawned"] == wall);
    CHECK_THAT(refusal({"inspect", wall}), Contains("no entity in memory"));
    verify_history();
}

TEST_CASE_METHOD(Controlled, "an operator's anchor keeps its surroundings running, also after a restart") {
    start("", {"world.bodies=10"});
    const auto active = [&] { return daemon->metric("lpl_entities{tier=\"active\"}"); };
    CHECK(eventually([&] { return active() == 0; }));
    CHECK(ctl({"anchor", "market", "9000,0,0"})["anchored"] == "market");
    ctl({"anchor", "market", "-1.5,0,2"});
    CHECK(eventually([&] { return active() == 10; }));

    start("", {"world.bodies=10"});
    CHECK(ctl({"anchors"})["anchors"] == Json::parse(R"([{"name": "market", "x": -1.5, "y": 0, "z": 2}])"));
    ctl({"unanchor", "market"});
    CHECK(eventually([&] { return active() == 0; }));
    CHECK_THAT(refusal({"unanchor", "market"}), Contains("no anchor 'market'"));
    CHECK_THAT(refusal({"anchor", "a\nb", "0,0,0"}), Contains("no control characters"));
    CHECK_THAT(refusal({"anchor", "pit", "0,-9000,0"}), Contains("cannot be"));
    verify_history();
}

TEST_CASE_METHOD(Controlled, "wrong arguments are refused with their cause, and change nothing") {
    start("world.max_entities = 1");
    for (const auto& [words, cause] : std::vector<std::pair<Arguments, std::string>>{
             {{"spawn"}, "takes X,Y,Z"},
             {{"spawn", "1,2"}, "three numbers"},
             {{"spawn", "1,2,3,4"}, "three numbers"},
             {{"spawn", "nan,0,0"}, "three numbers"},
             {{"spawn", "1e9,0,0"}, "three numbers"},
             {{"spawn", "0,0,0", "size=0,1,1"}, "cannot be"},
             {{"spawn", "0,0,0", "mass=-1"}, "cannot be"},
             {{"spawn", "0,0,0", "red"}, "does not know 'red'"},
             {{"kick", "bob"}, "PLAYER must be"},
             {{"ban", "1", "soon"}, "DURATION must be"},
             {{"ban", "1", ""}, "DURATION must be"},
             {{"ban", "1", "1h", std::string(201, 'x')}, "at most 200"},
             {{"step", "0"}, "TICKS must be"},
             {{"drain", "on"}, "'off'"},
             {{"reload", "now"}, "--key-file"},
             {{"dance"}, "no command 'dance'"}}) {
        CHECK_THAT(refusal(words), Contains(cause));
    }
    CHECK(ctl({"status"})["entities"] == 0);
    CHECK(ctl({"bans"})["bans"].empty());
    ctl({"spawn", "0,1,0"});
    CHECK_THAT(refusal({"spawn", "0,1,0"}), Contains("no room"));
}

TEST_CASE_METHOD(Controlled, "draining keeps the players and turns the rest away, and the probes say so") {
    start();
    REQUIRE(eventually([&] { return page("/readyz") == "running\n"; }));
    const auto http_status = [&](const std::string& path) {
        return run({"curl", "--silent", "--noproxy", "*", "--output", "/dev/null", "--write-out",
                    "%{http_code}", "http://127.0.0.1:" + std::to_string(daemon->metrics_port()) + path})
            .out;
    };
    CHECK(http_status("/readyz") == "200");
    Player player(token(1));
    REQUIRE(player.join());

    ctl({"drain"});
    CHECK(Player(token(2)).wait_for_end() == LPL_REASON_SERVER_STOPPING);
    CHECK(player.update() == LPL_STATE_CONNECTED);
    CHECK(page("/readyz") == "draining\n");
    CHECK(http_status("/readyz") == "503");
    CHECK(http_status("/healthz") == "200");
    CHECK(http_status("/../etc/passwd") == "404");

    ctl({"drain", "off"});
    CHECK(Player(token(2)).join());
}

TEST_CASE_METHOD(Controlled, "a stop waits for the players, unless it is asked for twice") {
    start("net.drain_seconds = 3600");
    std::optional<Player> player(token(1));
    REQUIRE(player->join());
    daemon->process().signal(SIGTERM);
    REQUIRE(eventually([&] { return page("/readyz") == "draining\n"; }));
    CHECK(Player(token(2)).wait_for_end() == LPL_REASON_SERVER_STOPPING);
    CHECK(player->update() == LPL_STATE_CONNECTED);
    if (GENERATE(true, false)) {
        player.reset();
    } else {
        daemon->process().signal(SIGINT);
        CHECK(player->wait_for_end() == LPL_REASON_SERVER_STOPPING);
    }
    CHECK(daemon->process().wait() == 0);
    CHECK_THAT(daemon->log(), Contains("saved the world"));
}

TEST_CASE_METHOD(Controlled, "after a restart the SDK reconnects, and the player is where they were") {
    start();
    const std::string address = daemon->address();
    Player player(token(1), [&] { return development_token(address, 1); });
    REQUIRE(player.join());
    const lpl_entity spawned = *player.avatar();
    player.input.move_x = 1;
    REQUIRE(eventually(
        [&] { return player.update() && player.avatar()->position[0] > spawned.position[0] + 2; }));
    player.input.move_x = 0;
    Json before;
    REQUIRE(eventually([&] {
        player.update();
        before = ctl({"inspect", "player:1"});
        return before["velocity"] == Json{0, 0, 0};
    }));

    daemon.reset();
    REQUIRE(eventually([&] { return player.update() == LPL_STATE_CONNECTING; }));
    start("", {"net.listen=" + address});
    REQUIRE(player.join());
    CHECK(player.avatar()->id == spawned.id);
    CHECK(ctl({"inspect", "player:1"})["position"] == before["position"]);
}

TEST_CASE_METHOD(Controlled, "top and the trace show the same systems, and the trace's slices nest") {
    start("plugins.load = ['arena']", {"world.bodies=300", "tiers.enabled=false"});
    REQUIRE(eventually([&] { return daemon->metric("lpl_ticks_total") > 30; }));
    Json top;
    REQUIRE(eventually([&] { return (top = ctl({"top"})).contains("systems"); }));
    CHECK(top["mean_tick_ms"] > 0);
    CHECK_THAT(top["systems"].dump(), Contains(R"("system":"physics")"));
    CHECK_THAT(try_ctl({"top"}).out, Contains("budget percent") && !Contains("\x1b"));

    ctl({"trace", folder.path("trace.json")});
    const Json trace = Json::parse(read_file(folder.path("trace.json"), 1 << 26).value());
    std::map<int, std::vector<std::pair<int64_t, int64_t>>> slices;
    std::map<std::string, size_t> named;
    for (const Json& event : trace["traceEvents"]) {
        if (event["ph"] == "X") {
            slices[event["tid"]].emplace_back(event["ts"], -event["dur"].get<int64_t>());
            ++named[event["name"]];
        }
    }
    CHECK(named["physics"] > 30);
    CHECK(named["physics"] == named["tick"] + named["overrun"]);
    size_t straddling = 0;
    for (auto& [thread, all] : slices) {
        std::ranges::sort(all);
        std::vector<int64_t> ends;
        for (const auto& [begin, minus_length] : all) {
            std::erase_if(ends, [&](int64_t end) { return end <= begin; });
            straddling += !ends.empty() && begin - minus_length > ends.back();
            ends.push_back(begin - minus_length);
        }
    }
    CHECK(straddling == 0);
}

TEST_CASE_METHOD(Controlled, "clients that say nothing or read nothing hold up neither ticks nor others") {
    start("sim.tick_rate = 1000", {"world.bodies=50", "tiers.enabled=false"});
    REQUIRE(eventually([&] { return daemon->metric("lpl_ticks_total") > 1000; }));
    CHECK(std::filesystem::status(folder.path("socket")).permissions() ==
          (std::filesystem::perms::owner_read | std::filesystem::perms::owner_write));
    sockaddr_un name{AF_UNIX, {}};
    folder.path("socket").copy(name.sun_path, sizeof name.sun_path - 1);
    // The daemon drops such clients after some seconds. On a slow machine that can come first, so it is tried
    // again.
    CHECK(eventually([&] {
        std::vector<Descriptor> stuck;
        for (int client = 0; client < 6; ++client) {
            const int descriptor = stuck.emplace_back(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)).get();
            REQUIRE(connect(descriptor, reinterpret_cast<const sockaddr*>(&name), sizeof name) == 0);
            // A trace is more than the socket holds.
            if (constexpr char request[] = "json\0trace"; client % 2 == 0) {
                REQUIRE(
                    (send(descriptor, request, sizeof request, 0) > 0 && shutdown(descriptor, SHUT_WR) == 0));
            }
        }
        const uint64_t tick = ctl({"status"})["tick"];
        usleep(500'000);
        return ctl({"status"})["tick"] > tick + 20 &&
               std::ranges::all_of(stuck, [](const Descriptor& client) {
                   pollfd hung_up{client.get(), 0, 0};
                   return poll(&hung_up, 1, 0) == 0;
               });
    }));
}
