// Shedding and health, with the real server and real clients in virtual time.

#include "daemon/config/settings_reader.hpp"
#include "daemon/run/tick_loop.hpp"
#include "daemon/telemetry/health.hpp"
#include "session/sessions.hpp"
#include "support/scratch_folder.hpp"
#include "tick/server_rig.hpp"

#include <catch2/catch.hpp>

#include <set>

using namespace lpl;
using namespace lpl::testing;

namespace {

struct OverloadRig {
    OverloadRig() {
        server.game = [this] { server.clock.advance(work_ns); };
        server.tick_ns = 0; // The loop keeps the time.
    }

    void run(double seconds) {
        const uint64_t end_ns = server.clock.now_ns() + static_cast<uint64_t>(seconds * ns_per_second);
        while (server.clock.now_ns() < end_ns) {
            loop.advance();
            server.advance();
        }
    }

    [[nodiscard]] double snapshots_in_a_second(const VirtualClient& client) {
        const uint64_t before = client.stats().snapshots;
        run(1);
        return static_cast<double>(client.stats().snapshots - before);
    }

    test::ScratchFolder folder;
    Settings settings =
        read_settings({.overrides = {"world.bodies=50", "world.max_entities=1000"}}).value().settings;
    Log log = Log::open({.file = folder.path("log")}).value();
    ServerRig server{settings.simulation, settings.server};
    TickLoop loop{
        settings, {server.clock, *server.server_endpoint, *server.simulation, *server.server, log}, false};
    uint64_t work_ns = 0;
};

constexpr uint64_t too_long_ns = 16 * ns_per_ms;

} // namespace

TEST_CASE_METHOD(
    OverloadRig,
    "load is shed in order, joins before anything that players notice, and is restored in reverse") {
    VirtualClient& playing = server.join(1);
    run(2);
    const TierRadii usual = server.simulation->tiers()->radii();

    work_ns = too_long_ns;
    run(3.5);
    REQUIRE(loop.metric_values().shedding == Shedding::joins);
    CHECK(health_of(loop.metric_values(), server.clock.now_ns()).state == "overloaded");
    const VirtualClient& refused = server.join(2);
    CHECK(snapshots_in_a_second(playing) == Approx(20).margin(1));
    CHECK(refused.reason() == LPL_REASON_OVERLOADED);
    CHECK(server.simulation->tiers()->radii() == usual);

    // A player who is in may still replace their own connection.
    VirtualClient& again = server.join(1);
    run(2);
    REQUIRE(loop.metric_values().shedding == Shedding::background);
    CHECK(server.simulation->tiers()->radii() == TierRadii{usual.active_m, usual.active_m});
    CHECK(snapshots_in_a_second(again) == Approx(20).margin(1));

    run(10);
    REQUIRE(loop.metric_values().shedding == Shedding::snapshots);
    CHECK(snapshots_in_a_second(again) == Approx(10).margin(1));

    // Between the two thresholds it stays as it is.
    work_ns = 12 * ns_per_ms;
    run(15);
    CHECK(loop.metric_values().shedding == Shedding::snapshots);

    work_ns = 0;
    run(11.5);
    CHECK(loop.metric_values().shedding == Shedding::background);
    CHECK(snapshots_in_a_second(again) == Approx(20).margin(1));
    run(20);
    CHECK(server.simulation->tiers()->radii() == usual);
    const VirtualClient& admitted = server.join(2);
    run(1);
    CHECK((admitted.connected() && again.connected()));
}

TEST_CASE_METHOD(OverloadRig, "one long tick sheds nothing, and makes the next late") {
    work_ns = 8 * ns_per_second;
    loop.advance();
    work_ns = 0;
    run(5);
    CHECK(loop.metric_values().shedding == Shedding::nothing);
    CHECK(loop.metric_values().overruns == 1);
    CHECK(loop.metric_values().lateness.sum_ns > 7 * ns_per_second);
}

TEST_CASE_METHOD(OverloadRig,
                 "an overloaded server with nobody on it admits a player, and turning shedding off ends it") {
    work_ns = too_long_ns;
    run(4.5);
    REQUIRE(loop.metric_values().shedding == Shedding::joins);
    const VirtualClient& first = server.join(1);
    run(0.5);
    CHECK(first.connected());

    settings.overload.enabled = false;
    loop.reconfigure(settings);
    const VirtualClient& second = server.join(2);
    run(5);
    CHECK(second.connected());
}

TEST_CASE_METHOD(OverloadRig,
                 "it is alive while it starts or is paused, and not once the loop stands still") {
    const auto health = [&] { return health_of(loop.metric_values(), server.clock.now_ns()); };
    server.clock.advance(60 * ns_per_second);
    CHECK((health().alive && !health().ready));
    run(1);
    CHECK((health().alive && health().ready));
    loop.set_paused(true);
    run(20);
    CHECK((health().alive && !health().ready));
    server.clock.advance(11 * ns_per_second);
    CHECK_FALSE(health().alive);
}

TEST_CASE_METHOD(OverloadRig, "reliable messages that wait at a stop still reach their player") {
    VirtualClient& client = server.join(1);
    run(1);
    const Bytes message(20'000, 7);
    REQUIRE(server.server->sessions().send_message(PlayerId{1}, true, message) == SendResult::queued);
    server.server->set_hooks(
        {.admit = {}, .add_to_frame = {}, .release = {}, .after_tick = [&] { server.advance(); }});
    loop.linger();
    loop.finish();
    server.advance();
    (void)client.take_events();
    CHECK(client.reason() == LPL_REASON_SERVER_STOPPING);
    REQUIRE(client.messages.size() == 1);
    CHECK(client.messages[0].second == message);
}

TEST_CASE_METHOD(OverloadRig,
                 "an idle server wakes less often, loses no tick, and stops dozing for a player") {
    const auto wakes_in_60_ticks = [&] {
        std::set<uint64_t> times;
        for (int tick = 0; tick < 60; ++tick) {
            loop.advance();
            server.advance();
            times.insert(server.clock.now_ns());
        }
        return static_cast<double>(times.size());
    };
    run(3);
    CHECK(wakes_in_60_ticks() == Approx(20).margin(1));
    CHECK(static_cast<double>(loop.metric_values().ticks) == Approx(240).margin(3));
    CHECK(loop.metric_values().skipped_ticks + loop.metric_values().lateness.sum_ns / ns_per_ms == 0);

    const VirtualClient& client = server.join(1);
    run(0.3);
    CHECK(client.connected());
    CHECK(wakes_in_60_ticks() == 60);
}

TEST_CASE_METHOD(OverloadRig, "a spike does not keep players out of a server that is merely busy") {
    work_ns = too_long_ns;
    run(4.5);
    REQUIRE(loop.metric_values().shedding == Shedding::joins);
    work_ns = 13 * ns_per_ms;
    run(12);
    CHECK(loop.metric_values().shedding == Shedding::nothing);
}

TEST_CASE_METHOD(OverloadRig,
                 "while it saves at a stop it is alive, however long that takes, and not ready") {
    run(1);
    loop.begin_stop();
    const Health health = health_of(loop.metrics()->latest(), server.clock.now_ns() + 100 * ns_per_second);
    CHECK((health.alive && !health.ready));
}
