#include "core/random.hpp"
#include "e2e/daemon.hpp"
#include "e2e/loopback_socket.hpp"
#include "e2e/player.hpp"

#include <catch2/catch.hpp>
#include <fmt/core.h>

#include <csignal>
#include <fcntl.h>
#include <unistd.h>

using namespace lpl;
using namespace lpl::test;
using Catch::Contains;

TEST_CASE("garbage is counted, does not flood the log, and leaves a player be") {
    const Daemon daemon({"log.level=debug"});
    Player player(development_token(daemon.address(), 1));
    REQUIRE(player.join());
    const double dropped_before = daemon.metric("lpl_packets_dropped_total");
    const size_t lines_before = count_lines(daemon.log());

    const LoopbackSocket socket(SOCK_DGRAM);
    REQUIRE(socket.connect(daemon.port()));
    Random random(1);
    // In bursts that fit the smallest receive buffer, so that each datagram is the daemon's to count.
    for (int sent = 0; sent < 1000;) {
        for (const int burst_end = sent + 50; sent < burst_end; ++sent) {
            std::string garbage(1 + random.below(1400), '\0');
            std::ranges::generate(garbage, [&] { return static_cast<char>(random.next()); });
            CHECK(socket.send(garbage));
        }
        REQUIRE(
            eventually([&] { return daemon.metric("lpl_packets_dropped_total") >= dropped_before + sent; }));
    }
    CHECK(daemon.metric(R"(lpl_packets_dropped_total{reason="oversize"})") > 0);
    CHECK(eventually([&] { return daemon.log().contains("dropped packets"); }));
    CHECK(count_lines(daemon.log()) < lines_before + 40);
    CHECK(player.update() == LPL_STATE_CONNECTED);
}

TEST_CASE("promtool accepts the metrics, and Prometheus scrapes them") {
    const Daemon daemon({"world.bodies=25"});
    REQUIRE(eventually([&] { return daemon.metric("lpl_ticks_total") > 0; }));
    const ScratchFolder folder;
    const Finished linted =
        run({"sh", "-c", "promtool check metrics < \"$0\"", folder.write("metrics", daemon.scrape())});
    INFO(linted.out << linted.err);
    CHECK(linted.status == 0);

    const std::string config =
        folder.write("prometheus.yml", fmt::format("scrape_configs:\n- job_name: lpl\n  scrape_interval: 1s\n"
                                                   "  static_configs:\n  - targets: ['127.0.0.1:{}']\n",
                                                   daemon.metrics_port()));
    Process prometheus({"prometheus", "--config.file=" + config, "--storage.tsdb.path=" + folder.path("data"),
                        "--web.listen-address=127.0.0.1:0"});
    std::string port;
    const bool started = eventually([&] {
        port = word_after(prometheus.err(), "msg=\"Listening on\" address=127.0.0.1:");
        return !port.empty() || !prometheus.running();
    });
    INFO(prometheus.err());
    REQUIRE((started && !port.empty()));
    CHECK(eventually([&] {
        const auto web_port = static_cast<uint16_t>(std::stoi(port));
        return http_get(web_port, "/api/v1/query?query=sum(lpl_entities)").contains(R"(,"25"])");
    }));
}

TEST_CASE("a stall is counted as skipped ticks") {
    Daemon daemon({"sim.tick_rate=1000", "sim.max_catch_up_ticks=2"});
    REQUIRE(eventually([&] { return daemon.metric("lpl_ticks_total") > 0; }));
    const double before = daemon.metric("lpl_ticks_skipped_total");
    CHECK(eventually([&] {
        daemon.process().signal(SIGSTOP);
        usleep(200'000);
        daemon.process().signal(SIGCONT);
        return daemon.metric("lpl_ticks_skipped_total") > before + 100;
    }));
}

TEST_CASE("the world runs, and stops, while a scraper and the log's reader are stuck") {
    int pipe_ends[2];
    REQUIRE(pipe2(pipe_ends, O_CLOEXEC) == 0);
    const std::string filler(static_cast<size_t>(fcntl(pipe_ends[1], F_SETPIPE_SZ, 4096)), 'x');
    REQUIRE(write(pipe_ends[1], filler.data(), filler.size()) == std::ssize(filler));
    Process unread(serve_arguments({"metrics.listen=off"}, {"--ticks", "10", "--status-line"}), pipe_ends[1]);

    const Daemon daemon;
    const LoopbackSocket scraper(SOCK_STREAM);
    REQUIRE((scraper.connect(daemon.metrics_port()) && scraper.send("GET /metr")));
    const double ticks = daemon.metric("lpl_ticks_total");
    CHECK(eventually([&] { return daemon.metric("lpl_ticks_total") > ticks + 10; }));

    CHECK(unread.wait() == 0);
    close(pipe_ends[0]);
    close(pipe_ends[1]);
}

TEST_CASE("on a terminal the status line is redrawn in place") {
    const int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
    REQUIRE((terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0));
    const int screen = open(ptsname(terminal), O_WRONLY | O_NOCTTY | O_CLOEXEC);
    Arguments arguments = serve_arguments({"metrics.listen=off", "world.bodies=9"}, {"--status-line"});
    arguments.insert(arguments.begin(), {"env", "TERM=xterm"});
    Process daemon(arguments, screen);

    std::string shown;
    const std::string redraw = "\r\x1b[Ktick ";
    CHECK(eventually([&] {
        char block[4096];
        shown.append(block, static_cast<size_t>(std::max<ssize_t>(read(terminal, block, sizeof block), 0)));
        return shown.find(redraw) != shown.rfind(redraw);
    }));
    CHECK_THAT(shown, Contains("9 entities"));
    daemon.signal(SIGINT);
    CHECK(daemon.wait() == 0);
    close(screen);
    close(terminal);
}
