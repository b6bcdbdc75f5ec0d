#include "e2e/harness/bots.hpp"
#include "e2e/harness/loopback_socket.hpp"

#include <catch2/catch.hpp>

#include <csignal>

using namespace lpl::test;
using Catch::Contains;

TEST_CASE("two bots processes share a server, and report when a signal stops them") {
    const Daemon daemon({"world.bodies=100"});
    // The soft limit is too low for 40 sockets.
    Process many({"sh", "-c", R"(ulimit -Sn 24 && exec "$0" bots --server "$1" --count 40 --json)",
                  lplserverd({}).front(), daemon.address()});
    Process troubled(
        lplserverd({"bots", "--server", daemon.address(), "--count", "2", "--loss", "0.05", "--latency", "60",
                    "--jitter", "20", "--duplicate", "0.1", "--reorder", "0.1", "--mtu", "1200", "--json"}));
    let_play(daemon, 42);

    check_played(many, 40);
    check_played(troubled, 2);
    CHECK(eventually([&] { return daemon.metric("lpl_sessions") == 0; }));
}

TEST_CASE("bots join a keyed server by minting or with tokens, and report being dropped") {
    const ScratchFolder folder;
    const std::string key = folder.write("key", run(lplserverd({"keygen"})).out);
    Daemon daemon({"auth.key_file=" + key, "auth.protocol_id=18446744073709551615"});
    const std::string& address = daemon.address();
    const std::string id = "0xffffffffffffffff";
    const Finished tokens = run(lplserverd(
        {"token", "--server", address, "--key-file", key, "--protocol-id", id, "--count", "2", "--base64"}));
    Process given(
        lplserverd({"bots", "--token", folder.write("tokens", tokens.out), "--count", "2", "--json"}));
    Process minting(
        lplserverd({"bots", "--server", address, "--key-file", key, "--protocol-id", id, "--json"}));
    let_play(daemon, 3);

    daemon.process().signal(SIGTERM);
    CHECK(given.wait() == 0);
    CHECK(field(given.out(), "dropped") == 2);
    CHECK_THAT(given.err(), Contains("2 of 2 bots were dropped"));
    CHECK(minting.wait() == 0);
    CHECK(field(minting.out(), "connected") == 1);
}

TEST_CASE("--server sends a token to the bound address when another is advertised") {
    const LoopbackSocket front(SOCK_DGRAM);
    const Daemon daemon({"net.advertise=" + front.address()});
    const ScratchFolder folder;
    const std::string token =
        folder.write("token", run(lplserverd({"token", "--server", front.address()})).out);
    Process bots(lplserverd({"bots", "--server", daemon.address(), "--token", token}));
    let_play(daemon, 1);
    bots.signal(SIGTERM);
    CHECK(bots.wait() == 0);
    CHECK_THAT(bots.out(), Catch::StartsWith("1 connected and 0 dropped"));
}

TEST_CASE("when no bot gets in there is still a report, a reason and a failure") {
    const LoopbackSocket silent(SOCK_DGRAM);
    const ScratchFolder folder;
    Arguments arguments =
        lplserverd({"bots", "--server", silent.address(), "--count", "2", "--seconds", "0.2", "--json"});
    const std::string reason =
        GENERATE("2 of 2 bots did not get in", "must hold connect tokens", "need a token each");
    if (reason == "must hold connect tokens") {
        arguments.insert(arguments.end(), {"--token", folder.write("token", "not a token")});
    } else if (reason == "need a token each") {
        const Finished one = run(lplserverd({"token", "--server", silent.address()}));
        arguments.insert(arguments.end(), {"--token", folder.write("token", one.out)});
    }
    const Finished finished = run(arguments);
    CHECK(finished.status == 1);
    CHECK(field(finished.out, "connected") == 0);
    CHECK(field(finished.out, "bytes_per_update") == 0);
    CHECK_THAT(finished.err, Contains(reason));
}

TEST_CASE("the server sees the bots' duplicates") {
    const Daemon daemon({"world.bodies=10"});
    const Process bots(lplserverd({"bots", "--server", daemon.address(), "--duplicate", "1"}));
    CHECK(eventually([&] { return daemon.metric("lpl_packets_dropped_total{reason=\"replayed\"}") > 10; }));
}

TEST_CASE("no bot gets in over a path that is too narrow for the handshake") {
    const Daemon daemon({"world.bodies=10"});
    const Finished finished =
        run(lplserverd({"bots", "--server", daemon.address(), "--mtu", "1129", "--seconds", "0.5"}));
    CHECK(finished.status == 1);
    CHECK_THAT(finished.err, Contains("1 of 1 bots did not get in"));
}

TEST_CASE("a fault out of range is refused with its flag and its range") {
    const auto [flag, value, range] =
        GENERATE(table<std::string, std::string, std::string>({{"--jitter", "-1", "0 to 10000"},
                                                               {"--jitter", "10001", "0 to 10000"},
                                                               {"--duplicate", "5", "0 to 1"},
                                                               {"--reorder", "nan", "0 to 1"},
                                                               {"--mtu", "0", "1 to 65507"}}));
    const LoopbackSocket silent(SOCK_DGRAM);
    const Finished finished =
        run(lplserverd({"bots", "--server", silent.address(), "--seconds", "0.1", flag, value}));
    CHECK(finished.status == 2);
    CHECK_THAT(finished.err, Contains(flag) && Contains(range));
    CHECK(count_lines(finished.err) == 1);
}

TEST_CASE("light bots get snapshots, and are reported apart from the full ones that check the view") {
    const Daemon daemon({"world.bodies=100"});
    const bool is_chosen = GENERATE(false, true);
    Arguments arguments =
        lplserverd({"bots", "--server", daemon.address(), "--light", "--count", "12", "--json"});
    if (is_chosen) {
        arguments.insert(arguments.end(), {"--full", "3"});
    }
    Process bots(arguments);
    let_play(daemon, 12);
    check_played(bots, 12);
    const std::string json = bots.out();
    CHECK(field(json, "full_connected") == (is_chosen ? 3 : 1));
    CHECK(field(json, "light_connected") == (is_chosen ? 9 : 11));
    CHECK(field(json, "full_snapshots_per_second") > 0);
    CHECK(field(json, "light_snapshots_per_second") > 0);
    CHECK(eventually([&] { return daemon.metric("lpl_sessions") == 0; }));
}

TEST_CASE("light bots download the level, and report being dropped") {
    Daemon daemon({"world.scene=terrain", "world.bodies=100"});
    Process bots(lplserverd(
        {"bots", "--server", daemon.address(), "--light", "--full", "0", "--count", "2", "--json"}));
    let_play(daemon, 2);
    CHECK(eventually([&] { return daemon.metric("lpl_level_sent_bytes_total") > 1000; }));
    daemon.process().signal(SIGTERM);
    CHECK(bots.wait() == 0);
    CHECK(field(bots.out(), "light_dropped") == 2);
    CHECK(field(bots.out(), "visible_entities") == 0);
}

TEST_CASE("--full needs --light, and must fit --count") {
    const LoopbackSocket silent(SOCK_DGRAM);
    Arguments arguments =
        lplserverd({"bots", "--server", silent.address(), "--seconds", "0.1", "--full", "2"});
    const Finished alone = run(arguments);
    CHECK(alone.status == 2);
    CHECK_THAT(alone.err, Contains("--light"));

    arguments.emplace_back("--light");
    const Finished too_many = run(arguments);
    CHECK(too_many.status == 1);
    CHECK_THAT(too_many.err, Contains("--full (2) must not be more than --count (1)"));
}
