#include "core/parsing/text_file.hpp"
#include "e2e/harness/daemon.hpp"
#include "e2e/harness/player.hpp"

#include <catch2/catch.hpp>

#include <csignal>

using namespace lpl;
using namespace lpl::test;
using Catch::Contains;

TEST_CASE("two clients join, and each sees the other move and leave") {
    const std::string transport = GENERATE("io_uring", "socket");
    const std::string listen = GENERATE("127.0.0.1:0", "[::1]:0");
    CAPTURE(transport, listen);
    const Arguments settings = {"net.listen=" + listen, "replication.view_radius=1000", "world.bodies=16",
                                "net.transports=" + transport};
    const Daemon daemon(settings);
    CHECK(daemon.metric("lpl_transport_info{transport=\"" + transport + "\"}") == 1);

    Player ann(development_token(daemon.address(), 1));
    std::optional<Player> bob(development_token(daemon.address(), 2));
    REQUIRE(ann.join());
    REQUIRE(bob->join());
    const uint64_t ann_id = ann.avatar()->id;
    const uint64_t bob_id = bob->avatar()->id;
    const auto in_sight = [&] {
        ann.update();
        bob->update();
        return ann.find(bob_id) && bob->find(ann_id);
    };
    REQUIRE(eventually(in_sight));
    const double ann_x = bob->find(ann_id)->position[0];
    const double bob_z = ann.find(bob_id)->position[2];

    ann.input.move_x = 1;
    bob->input.move_z = -1;
    CHECK(eventually([&] {
        return in_sight() && bob->find(ann_id)->position[0] > ann_x + 2 &&
               ann.find(bob_id)->position[2] < bob_z - 2;
    }));
    CHECK(eventually([&] { return daemon.metric("lpl_sessions") == 2; }));

    bob.reset();
    CHECK(eventually([&] { return ann.update() == LPL_STATE_CONNECTED && !ann.find(bob_id); }));
    CHECK(eventually([&] { return daemon.metric("lpl_sessions") == 1; }));
}

TEST_CASE("a key from keygen and a token from token let a client in, and stay out of the log") {
    const ScratchFolder folder;
    REQUIRE(run(lplserverd({"keygen", "--out", folder.path("key")})).status == 0);
    const std::string config =
        folder.write("server.toml", "[auth]\nkey_file = 'key'\nprotocol_id = '0xfedcba9876543210'\n");
    const Daemon daemon({"log.level=debug"}, {"--config", config});
    const auto mint = [&](const Arguments& flags) {
        Arguments arguments = lplserverd({"token", "--config", config, "--server", daemon.address()});
        arguments.insert(arguments.end(), flags.begin(), flags.end());
        const Finished minted = run(arguments);
        REQUIRE(minted.status == 0);
        return minted.out;
    };

    CHECK(Player(mint({})).join());
    CHECK(Player(mint({"--protocol-id", "7"})).wait_for_end() == LPL_REASON_WRONG_PROTOCOL);

    const Finished other_key = run(lplserverd({"keygen"}));
    Player stranger(mint({"--key-file", folder.write("other", other_key.out)}));
    CHECK(eventually([&] {
        return stranger.update() == LPL_STATE_CONNECTING &&
               daemon.metric(R"(lpl_packets_dropped_total{reason="forged_token"})") > 0;
    }));

    const std::string digits = read_file(folder.path("key"), 100).value().substr(0, 16);
    CHECK_THAT(daemon.log(), !Contains(digits) && !Contains("development key"));
    CHECK_THAT(run(lplserverd({"check", "--config", config})).out, !Contains(digits));
}

TEST_CASE("a full server says so, and has room again when a player leaves") {
    const Daemon daemon({"net.max_sessions=1"});
    std::optional<Player> first(development_token(daemon.address(), 1));
    REQUIRE(first->join());
    CHECK(Player(development_token(daemon.address(), 2)).wait_for_end() == LPL_REASON_SERVER_FULL);

    first.reset();
    REQUIRE(eventually([&] { return daemon.metric("lpl_sessions") == 0; }));
    CHECK(Player(development_token(daemon.address(), 2)).join());
}

TEST_CASE("a signal stops the daemon cleanly, and its clients are told") {
    const auto [number, name] = GENERATE(table<int, std::string>({{SIGTERM, "SIGTERM"}, {SIGINT, "SIGINT"}}));
    Daemon daemon({"metrics.listen=off"});
    Player player(development_token(daemon.address(), 1));
    REQUIRE(player.join());
    daemon.process().signal(number);
    CHECK(player.wait_for_end() == LPL_REASON_SERVER_STOPPING);
    CHECK(daemon.process().wait() == 0);
    CHECK_THAT(daemon.log(), Contains("stopping on " + name) && !Contains("metrics at"));
}

TEST_CASE("signals pause and resume the world, which hibernates until a player is in it") {
    Daemon daemon({"world.scene=crowd", "world.bodies=16"});
    const auto hibernated = [&] { return daemon.metric(R"(lpl_entities{tier="hibernated"})"); };
    daemon.process().signal(SIGUSR1);
    REQUIRE(eventually([&] { return daemon.metric("lpl_paused") == 1; }));
    const double ticks = daemon.metric("lpl_ticks_total");

    Player player(development_token(daemon.address(), 1));
    REQUIRE(eventually([&] { return player.update() == LPL_STATE_CONNECTED; }));
    CHECK(daemon.metric("lpl_ticks_total") == ticks);
    CHECK(hibernated() == 16);

    daemon.process().signal(SIGUSR2);
    CHECK(player.join());
    CHECK(eventually([&] { return hibernated() == 0; }));
}
