#include "daemon/run/process/watchdog.hpp"
#include "daemon/telemetry/health.hpp"

#include <catch2/catch.hpp>

using namespace lpl;

TEST_CASE("only one call that lasts is a hang, and it is reported once") {
    constexpr uint32_t looks = 3 * HangDetector::report_seconds * HangDetector::looks_per_second;
    const CallSite& handler = CallSite::of("game", "'game.on_tick'", CallSite::Kind::step);
    HangDetector detector;
    std::vector<Tick> reported;
    size_t returned = 0;
    const auto look = [&] {
        return detector.look([&](const RunningCall& call) { reported.push_back(call.subject.tick); },
                             [&](const RunningCall&) { ++returned; });
    };
    for (Tick tick = 0; tick < looks; ++tick) {
        const PluginCall call(handler, {tick});
        REQUIRE(!look());
    }
    {
        const PluginCall call(CallSite::of("view", "its adapter", CallSite::Kind::loop));
        for (uint32_t count = 0; count < looks; ++count) {
            REQUIRE(!look());
        }
    }
    {
        const PluginCall call(handler, {777});
        for (uint32_t count = 0; count < looks; ++count) {
            REQUIRE(look().has_value() == (count >= HangDetector::looks_per_second));
        }
    }
    CHECK((reported == std::vector<Tick>{777} && returned == 0));
    CHECK(!look());
    CHECK(returned == 1);
}

TEST_CASE("the probes say that retention fails, and still let players in") {
    MetricValues metric_values;
    metric_values.turned_ns = 1;
    metric_values.max_sessions = 1;
    metric_values.storage.emplace().retention_failing = true;
    const Health health = health_of(metric_values, 2);
    CHECK((health.alive && health.ready && health.state == "retention_failing"));
}
