#include "e2e/harness/daemon.hpp"

#include <catch2/catch.hpp>

#include <csignal>

using namespace lpl::test;
using Catch::Contains;

namespace {

const std::string probe = LPL_TEST_PLUGINS "/probe.so";
const std::string both = "plugins.load=arena," + probe;

Arguments join(const Daemon& daemon, const Arguments& more) {
    Arguments arguments = lplserverd({"join", daemon.address(), "--set", "plugins.load=" + probe});
    arguments.insert(arguments.end(), more.begin(), more.end());
    return arguments;
}

} // namespace

TEST_CASE("bots play arena, under the check for determinism") {
    Daemon daemon({"plugins.load=arena", "plugins.arena.width=30", "plugins.check_determinism=true"});
    const Process bots(
        lplserverd({"bots", "--server", daemon.address(), "--count", "8", "--set", "plugins.load=arena"}));
    CHECK(eventually([&] {
        return daemon.metric("arena_kills_total") > 0 && daemon.metric("arena_npc_kills_total") > 0;
    }));
    CHECK(daemon.metric("lpl_plugin_mistakes_total") == 0);
    CHECK(daemon.metric("lpl_system_duration_seconds_count{system=\"arena.npcs\"}") > 0);
}

TEST_CASE("the same adapter plays in the daemon and in join") {
    Daemon daemon({both, "plugins.probe.walks=true", "plugins.arena.width=20"});
    // The line break in its text stays text.
    CHECK(eventually([&] { return daemon.log().contains("info: probe: all seen\\x0a\n"); }));

    const bool spectator = GENERATE(false, true);
    const Finished joined = run(
        join(daemon, spectator ? Arguments{"--spectator"} : Arguments{"--set", "plugins.probe.walks=true"}));
    CHECK(joined.status == 0);
    CHECK_THAT(joined.err, Contains("probe: all seen"));
}

TEST_CASE("join says why it cannot get in, or has to leave") {
    Daemon daemon({"plugins.load=arena", "plugins.arena.banned=[\"eve\"]"});
    const Finished banned = run(join(daemon, {"--user-data", "eve"}));
    CHECK(banned.status == 1);
    CHECK_THAT(banned.err, Contains("cannot join: the game ended the connection (reason 257)"));
    CHECK_THAT(run(lplserverd({"join", daemon.address()})).err, Contains("plugins.load names none"));
    const Finished troubled = run(join(daemon, {"--set", "plugins.probe.trouble=no headset"}));
    CHECK(troubled.status == 1);
    CHECK_THAT(troubled.err, Contains("lplserverd: plugin 'probe': no headset"));

    Process guest(join(daemon, {"--set", "plugins.probe.nap_ms=1"}));
    REQUIRE(eventually([&] { return guest.err().contains("joined"); }));
    daemon.process().signal(SIGTERM);
    CHECK(guest.wait() == 1);
    CHECK_THAT(guest.err(), Contains("disconnected: the server is stopping"));
}

TEST_CASE("a slow adapter misses pictures while the ticks go on, and a stuck one is named at the end") {
    Process daemon(serve_arguments({both, "plugins.probe.nap_ms=60000"}, {"--ticks", "30"}));
    CHECK(daemon.wait() == 1);
    CHECK_THAT(daemon.err(),
               Contains("stopped after 30 ticks") && Contains("plugin 'probe': its adapter did not stop"));
}

TEST_CASE("the check stops the daemon with the name of what is not deterministic") {
    const Finished served =
        run(serve_arguments({both, "plugins.probe.wavers=true", "plugins.check_determinism=true"}));
    CHECK(served.status == 1);
    CHECK_THAT(served.err, Contains("plugin 'probe': 'probe.on_tick' is not deterministic"));
}

TEST_CASE("a plugin adds a subcommand") {
    const auto with_probe = [](Arguments arguments) {
        arguments = lplserverd(arguments);
        arguments.insert(arguments.begin(), {"/usr/bin/env", "LPL_PLUGIN_PATH=" LPL_TEST_PLUGINS});
        return run(arguments);
    };
    const Finished measured = with_probe({"measure", "--flag", "this"});
    CHECK(measured.status == 3);
    CHECK(measured.out == "measure of this is 7\n");
    CHECK_THAT(with_probe({"--help"}).out, Contains("Measures something"));
    CHECK_THAT(with_probe({"mesure"}).err, Contains("(did you mean 'measure'?)"));
}

TEST_CASE("a plugin's table is checked like the rest, and printed so that it reads back") {
    const ScratchFolder folder;
    std::filesystem::copy(probe, folder.path("mine.so"));
    const std::string good =
        folder.write("good.toml", "[plugins]\nload = ['Arena', 'mine.so']\n[plugins.arena]\n"
                                  "npcs = 7\nwalk_speed = 2\nbanned = ['b', 'c']\n"
                                  "[plugins.probe]\ntrouble = 'a\"b'\n");
    const Finished checked =
        run(lplserverd({"check", "--config", good, "--set", "plugins.arena.banned.1=123"}));
    CHECK_THAT(checked.out, Contains("\nnpcs = 7\n") && Contains("\nwalk_speed = 2.0\n") &&
                                Contains("\nbanned.1 = \"123\"\n") &&
                                Contains("[plugins.probe]\nnap_ms = 0\n"));
    CHECK(run(lplserverd({"check", "--config", folder.write("again.toml", checked.out)})).out == checked.out);
    CHECK_THAT(run(lplserverd({"check", "--config", good, "--json"})).out, Contains(R"("banned":["b","c"])"));
    CHECK(run(lplserverd({"check", "--set", "plugins.arena.npcs=1"})).status == 0);

    for (const char* empty :
         {"plugins.arena.npcs=[]", "plugins.arena.baned=[]", "plugins.arena.banned=['a b']"}) {
        CHECK(run(lplserverd({"check", "--config", good, "--set", empty})).status == 1);
    }
    CHECK(run(lplserverd({"check", "--config", good, "--set", "plugins.arena.banned=[]"})).status == 0);
    CHECK(run(lplserverd({"check", "--config", folder.write("typo.toml", "[plugins.arnea]\n")})).status == 1);

    const std::string bad =
        folder.write("bad.toml", "plugins.load = ['arena']\n[plugins.arena]\nnpc = 1\nteams = 9\n"
                                 "banned = 'eve'\nwidth = [1]\n[plugins.arnea]\nnpcs = 1\n");
    const Finished refused = run(lplserverd({"check", "--config", bad}));
    CHECK(refused.status == 1);
    CHECK(count_lines(refused.err) == 5);
    for (const char* line : {":3: unknown key 'plugins.arena.npc' (did you mean 'plugins.arena.npcs'?)",
                             ":4: 'plugins.arena.teams' must be an integer from 2 to 8, not 9",
                             ":5: 'plugins.arena.banned' must be an array, not the string \"eve\"",
                             ":6: 'plugins.arena.width' must be an integer from 4 to 60000, not an array",
                             ":8: unknown table 'plugins.arnea'"}) {
        CHECK_THAT(refused.err, Contains(bad + line));
    }
}
