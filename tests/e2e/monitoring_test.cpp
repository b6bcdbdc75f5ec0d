#include "core/maths/random.hpp"
#include "core/parsing/text_file.hpp"
#include "e2e/harness/daemon.hpp"
#include "e2e/harness/loopback_socket.hpp"
#include "e2e/harness/player.hpp"

#include <catch2/catch.hpp>
#include <fmt/core.h>

#include <csignal>
#include <fcntl.h>
#include <list>
#include <regex>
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

    const std::string config = folder.write(
        "prometheus.yml", fmt::format("rule_files: ['" LPL_SOURCE_DIR "/config/alerts.yml']\n"
                                      "scrape_configs:\n- job_name: lplserverd\n  scrape_interval: 1s\n"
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

    const std::string dashboard = read_file(LPL_SOURCE_DIR "/config/dashboard.json", 1 << 20).value();
    const std::regex query(R"re("expr": "(.*)"\})re");
    size_t queries = 0;
    for (std::sregex_iterator found(dashboard.begin(), dashboard.end(), query), end; found != end;
         ++found, ++queries) {
        std::string text = std::regex_replace((*found)[1].str(), std::regex(R"(\\")"), "\"");
        text = std::regex_replace(text, std::regex(R"(\$__rate_interval)"), "1m");
        const Finished asked = run({"promtool", "query", "instant", "http://127.0.0.1:" + port, text});
        INFO(text << asked.err);
        CHECK(asked.status == 0);
    }
    CHECK(queries > 20);
}

TEST_CASE("the alerts pass their unit tests, and they and the dashboard name only series that exist") {
    const Finished tested = run({"promtool", "test", "rules", LPL_SOURCE_DIR "/tests/e2e/alerts_test.yml"});
    INFO(tested.out << tested.err);
    CHECK(tested.status == 0);

    const std::string scrape = Daemon().scrape();
    const std::string alerts = read_file(LPL_SOURCE_DIR "/config/alerts.yml", 1 << 20).value();
    const auto each = [](const std::string& text, const char* pattern, auto check) {
        const std::regex wanted(pattern);
        const std::sregex_iterator first(text.begin(), text.end(), wanted);
        CHECK(first != std::sregex_iterator());
        std::for_each(first, {}, [&](const std::smatch& found) { check(found[1].str()); });
    };
    for (const std::string& text :
         {alerts, read_file(LPL_SOURCE_DIR "/config/dashboard.json", 1 << 20).value()}) {
        each(text, R"((lpl_\w+))", [&](const std::string& name) {
            INFO(name);
            CHECK((scrape.contains('\n' + name + ' ') || scrape.contains('\n' + name + '{')));
        });
        each(text, R"((?:reason|setting|fate|result)=~?\\?"([\w.]+))", [&](const std::string& label) {
            INFO(label);
            CHECK(scrape.find('"' + label + '"') != std::string::npos);
        });
    }
    const std::string tests = read_file(LPL_SOURCE_DIR "/tests/e2e/alerts_test.yml", 1 << 20).value();
    const std::string runbook = read_file(LPL_SOURCE_DIR "/docs/operations.md", 1 << 20).value();
    each(alerts, R"(alert: (\w+))", [&](const std::string& name) {
        INFO(name);
        CHECK((tests.contains("alertname: " + name) && runbook.contains('`' + name + '`')));
    });
}

TEST_CASE("the round trip, the loss and the bytes of each component are measured") {
    Daemon daemon({"plugins.load=arena", "world.bodies=100"});
    const Process bots(lplserverd(
        {"bots", "--server", daemon.address(), "--count", "4", "--latency", "120", "--loss", "0.2"}));
    REQUIRE(eventually([&] { return daemon.metric("lpl_sent_packet_fates_total") > 300; }));
    const double lost = daemon.metric(R"(lpl_sent_packet_fates_total{fate="lost"})");
    CHECK(lost / daemon.metric("lpl_sent_packet_fates_total") == Approx(0.2).margin(0.12));
    CHECK(daemon.metric("lpl_round_trip_seconds_count") > 0);
    CHECK(daemon.metric("lpl_round_trip_seconds_sum") / daemon.metric("lpl_round_trip_seconds_count") > 0.08);

    daemon.process().signal(SIGUSR1);
    REQUIRE(eventually([&] { return daemon.metric("lpl_paused") == 1; }));
    CHECK(daemon.metric("lpl_component_bytes_total") == daemon.metric("lpl_snapshot_bytes_total"));
    for (const char* component : {"position", "framing", "half_size", "npc"}) {
        INFO(component);
        CHECK(daemon.metric(fmt::format(R"(lpl_component_bytes_total{{component="{}"}})", component)) > 0);
    }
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

TEST_CASE("a probe is answered however many connections are idle, and the oldest of those make room") {
    const Daemon daemon;
    std::list<LoopbackSocket> idle;
    for (int index = 0; index < 300; ++index) {
        const LoopbackSocket& client = idle.emplace_back(SOCK_STREAM);
        REQUIRE(client.connect(daemon.metrics_port()));
        REQUIRE((index % 2 == 0 || client.send("GET /hea")));
    }
    CHECK(http(daemon.metrics_port(), "GET /healthz").status == 200);
    CHECK(idle.front().receive().empty());
    // The probe has not waited for this one to time out.
    REQUIRE(idle.back().send("lthz HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n"));
    CHECK_THAT(idle.back().receive_all(), Catch::StartsWith("HTTP/1.1 200"));
}

TEST_CASE("metrics can be served on IPv6") {
    const Daemon daemon({"metrics.listen=[::1]:0"});
    CHECK_THAT(daemon.log(), Contains("metrics at http://[::1]:") && !Contains("[::1]:0/"));
}
