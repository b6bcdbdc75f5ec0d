#include "e2e/harness/bots.hpp"

#include <catch2/catch.hpp>

#include <csignal>

namespace lpl::test {

double field(const std::string& json, const std::string& name) {
    return std::stod(word_after(json, '"' + name + "\":"));
}

void let_play(const Daemon& daemon, double sessions) {
    REQUIRE(eventually([&] { return daemon.metric("lpl_sessions") == sessions; }));
    const double before = daemon.metric("lpl_snapshots_total");
    REQUIRE(eventually([&] { return daemon.metric("lpl_snapshots_total") > before + 20 * sessions; }));
}

void check_played(Process& bots, int count) {
    bots.signal(SIGINT);
    REQUIRE(bots.wait() == 0);
    const std::string json = bots.out();
    INFO(json);
    CHECK(count_lines(json) == 1);
    CHECK(field(json, "connected") == count);
    CHECK(field(json, "dropped") == 0);
    CHECK(field(json, "snapshots_per_second") > 0);
    CHECK(field(json, "visible_entities") > 1);
    CHECK(field(json, "bytes_per_update") > 0);
}

} // namespace lpl::test
