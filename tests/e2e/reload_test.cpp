#include "e2e/harness/controlled.hpp"

#include "core/parsing/text_file.hpp"

#include <csignal>
#include <filesystem>
#include <sched.h>

using namespace lpl;
using namespace lpl::test;
using Catch::Contains;

TEST_CASE_METHOD(Controlled, "a reload applies what it can, names the rest, and replays exactly") {
    start("net.max_sessions = 1\nstorage.hash_ticks = 1\nplugins.load = ['arena']\nplugins.arena.npcs = 0",
          {"world.bodies=2000"});
    Player player(token(1));
    REQUIRE(player.join());
    CHECK(Player(token(2)).wait_for_end() == LPL_REASON_SERVER_FULL);
    CHECK(page("/readyz") == "full\n");
    REQUIRE(daemon->metric(R"(lpl_entities{tier="active"})") < 2000);

    folder.write(
        "server.toml",
        "net.max_sessions = 3\nstorage.hash_ticks = 1\nplugins.load = ['arena']\nplugins.arena.npcs = 9\n"
        "tiers.active_radius = 400\nsim.tick_rate = 30");
    const Json outcome = ctl({"reload"});
    CHECK(outcome["applied"] == Json{"net.max_sessions", "tiers.active_radius"});
    CHECK(outcome["needs_restart"] == Json{"sim.tick_rate", "plugins.arena.npcs"});
    Player second(token(2));
    Player third(token(3));
    CHECK((second.join() && third.join()));
    CHECK(eventually([&] { return daemon->metric(R"(lpl_entities{tier="active"})") > 2000; }));
    CHECK(daemon->metric("lpl_tick_rate_hertz") == 60);
    CHECK(daemon->metric("lpl_settings_awaiting_restart") == 2);
    // They are named for as long as they differ from what is in force.
    CHECK(ctl({"reload"})["needs_restart"].size() == 2);
    verify_history();
}

TEST_CASE_METHOD(Controlled, "SIGHUP reloads, and a bad file changes nothing") {
    start();
    const auto [text, cause] = GENERATE(
        table<std::string, std::string>({{"net.max_sesions = 5", "did you mean"},
                                         {"[net", "server.toml:2"},
                                         {"tiers.active_radius = 20", "less than replication.view_radius"},
                                         {"auth.key_file = 'missing'", "is unusable"},
                                         {"auth.require_key = true", "development key"}}));
    folder.write("server.toml", "net.max_handshakes = 7\n" + text);
    daemon->process().signal(SIGHUP);
    REQUIRE(eventually([&] { return daemon->metric(R"(lpl_reloads_total{result="refused"})") == 1; }));
    CHECK(eventually([&] { return daemon->log().contains("error: the reload changed nothing"); }));
    CHECK_THAT(refusal({"reload"}), Contains(cause));
    CHECK(daemon->metric(R"(lpl_limit{setting="net.max_handshakes"})") == 1024);

    folder.write("server.toml", "net.max_handshakes = 7");
    daemon->process().signal(SIGHUP);
    CHECK(eventually([&] { return daemon->metric(R"(lpl_limit{setting="net.max_handshakes"})") == 7; }));
}

TEST_CASE_METHOD(Controlled, "the log's level follows a reload") {
    start();
    const auto logs_a_pause = [&](const std::string& level) {
        folder.write("server.toml", "log.level = '" + level + "'");
        ctl({"reload"});
        ctl({"resume"});
        return "paused at tick " + ctl({"pause"})["tick"].dump() + "\n";
    };
    const std::string hidden = logs_a_pause("warning");
    const std::string shown = logs_a_pause("info");
    REQUIRE(eventually([&] { return daemon->log().contains(shown); }));
    CHECK_THAT(daemon->log(), !Contains(hidden));
}

TEST_CASE_METHOD(Controlled, "a key is rotated with an overlap, and never shown") {
    const auto new_key = [&](const std::string& name) {
        return folder.write(name, run(lplserverd({"keygen"})).out);
    };
    const std::string first = new_key("first");
    const std::string second = new_key("second");
    const auto minted = [&](const std::string& key, int player) {
        return run(lplserverd({"token", "--server", daemon->address(), "--key-file", key, "--timeout", "600",
                               "--player-id", std::to_string(player)}))
            .out;
    };
    const auto is_refused = [&](const std::string& key) {
        const double before = daemon->metric(R"(lpl_packets_dropped_total{reason="forged_token"})");
        Player player(minted(key, 9));
        return eventually([&] {
                   return player.update() == LPL_STATE_CONNECTED ||
                          daemon->metric(R"(lpl_packets_dropped_total{reason="forged_token"})") > before;
               }) &&
               player.update() == LPL_STATE_CONNECTING;
    };
    start("auth.key_file = 'first'\nlog.level = 'debug'");
    Player playing(minted(first, 1));
    REQUIRE(playing.join());
    CHECK(is_refused(second));

    // From the file, or handed over while the file stays as it is.
    const bool handed = GENERATE(false, true);
    const std::string settings = handed ? "auth.key_file = 'first'\n" : "auth.key_file = 'second'\n";
    folder.write("server.toml", settings);
    CHECK(ctl(handed ? Arguments{"reload", "--key-file", second} : Arguments{"reload"})["applied"].back() ==
          "the key");
    CHECK(Player(minted(first, 2)).join());
    CHECK(Player(minted(second, 3)).join());

    folder.write("server.toml", settings + "auth.key_overlap_seconds = 0");
    ctl({"reload"});
    CHECK(is_refused(first));
    CHECK(Player(minted(second, 4)).join());
    CHECK(playing.update() == LPL_STATE_CONNECTED);
    for (const std::string& key : {first, second}) {
        CHECK_THAT(daemon->log() + daemon->scrape(), !Contains(read_file(key, 100).value().substr(0, 16)));
    }
}

TEST_CASE_METHOD(Controlled, "a reload cannot put the development key on an address that is open to others") {
    folder.write("key", run(lplserverd({"keygen"})).out);
    start("auth.key_file = 'key'", {"net.advertise=192.0.2.1:7777"});
    folder.write("server.toml", "");
    CHECK_THAT(refusal({"reload"}), Contains("not loopback"));
}

TEST_CASE_METHOD(Controlled, "the tick's threads are pinned, and the others are not") {
    cpu_set_t allowed{};
    sched_getaffinity(0, sizeof allowed, &allowed);
    const int cpu = sched_getcpu();
    start("sim.cpus = '" + std::to_string(cpu) + "'", {"sim.threads=0"});
    CHECK_THAT(daemon->log(), Contains("on 1 thread ("));
    for (const auto& task :
         std::filesystem::directory_iterator("/proc/" + std::to_string(daemon->process().id()) + "/task")) {
        const pid_t thread = std::stoi(task.path().filename());
        cpu_set_t has{};
        sched_getaffinity(thread, sizeof has, &has);
        CHECK(CPU_ISSET(cpu, &has));
        CHECK(CPU_COUNT(&has) == (thread == daemon->process().id() ? 1 : CPU_COUNT(&allowed)));
    }
    CHECK_THAT(run(serve_arguments({"sim.cpus=0", "sim.threads=2"})).err,
               Contains("each needs a CPU of its own"));
    CHECK_THAT(run(serve_arguments({"sim.cpus=3-1"})).err, Contains("such as \"2-5,8\""));
    CHECK_THAT(run(serve_arguments({"sim.cpus=1022-1023"}, {"--ticks", "3"})).err,
               Contains("warning: sim.cpus is not in force") && Contains("stopped after 3 ticks"));
}
