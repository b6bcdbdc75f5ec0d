// The loop, the server and real clients, while the store takes nothing.
#include "core/parsing/text_file.hpp"
#include "daemon/config/settings_reader.hpp"
#include "daemon/run/tick_loop.hpp"
#include "daemon/telemetry/health.hpp"
#include "support/scratch_folder.hpp"
#include "tick/server_rig.hpp"
#include "tick/timeline.hpp"

#include <catch2/catch.hpp>
#include <prometheus/metric_family.h>

#include <numeric>

using namespace lpl;
using Catch::Contains;

namespace {

Settings settings_with_little_room(bool rollback) {
    return read_settings(
               {.overrides = {"world.scene=empty", "world.max_entities=1000", "net.max_queued_kib=16",
                              "plugins.max_effect_kib=512",
                              rollback ? "netcode.strategy=rollback" : "netcode.strategy=authoritative"}})
        .value()
        .settings;
}

/// In each tick up to `last_spoken`, the game tells all its number, once reliably and once not.
struct HeldWorld {
    explicit HeldWorld(bool rollback)
        : settings(settings_with_little_room(rollback)), rig(settings.simulation, settings.server),
          client(rig.admit(1)),
          loop(settings, {rig.clock, *rig.server_endpoint, *rig.simulation, *rig.server, *log}, false) {
        rig.driver().set_storage(
            {.add_to_frame = [](Frame&) {},
             .stepped = [](TickRecord&) {},
             .finalised = [](const TickRecord&) {},
             .between_ticks = [this](Tick last, bool) { return durable = stuck ? durable : last; },
             .is_full = [this] { return journal_is_full; }});
        rig.game = [this] {
            const Tick tick = rig.simulation->tick();
            inbound += rig.simulation->frame().messages.size();
            testing::Bytes bytes(8000);
            std::memcpy(bytes.data(), &tick, sizeof tick);
            if (tick <= last_spoken) {
                Effects& effects = rig.simulation->effects();
                effects.add(tick, {.kind = Effect::Kind::message_to_all, .reliable = 1}, bytes);
                effects.add(tick, {.kind = Effect::Kind::message_to_all},
                            std::span(bytes).first(sizeof tick));
            }
        };
        run(10);
    }

    void run(int turns) {
        for (; turns > 0; --turns) {
            loop.advance();
            client.update();
            (void)client.take_events();
            for (const auto& [delivery, bytes] : std::exchange(client.messages, {})) {
                Tick tick = 0;
                std::memcpy(&tick, bytes.data(), sizeof tick);
                (delivery == LPL_RELIABLE ? reliable : unreliable).push_back(tick);
                LPL_CHECK(delivery != LPL_RELIABLE || tick <= durable);
            }
        }
    }

    [[nodiscard]] Health health() const { return health_of(loop.metric_values(), rig.clock.now_ns()); }
    [[nodiscard]] double held_gauge(Hold reason) const {
        const auto families = loop.metrics()->Collect();
        const auto held = std::ranges::find(families, "lpl_held", &prometheus::MetricFamily::name);
        return held->metric.at(std::to_underlying(reason) - 1).gauge.value;
    }
    /// The last use of the loop.
    std::string read_log() {
        log.reset();
        return read_text_file(folder.path("log"), size_t{1} << 20).value();
    }

    test::ScratchFolder folder;
    std::optional<Log> log = Log::open({.file = folder.path("log")}).value();
    Settings settings;
    testing::ServerRig rig;
    testing::VirtualClient& client;
    TickLoop loop;

    bool stuck = false;
    bool journal_is_full = false;
    Tick durable = 0;
    Tick last_spoken = 0;
    size_t inbound = 0;
    std::vector<Tick> reliable;
    std::vector<Tick> unreliable;
};

} // namespace

TEST_CASE("reliable messages wait for a stuck disk, and with no more room the world holds and says why") {
    HeldWorld world(GENERATE(false, true));
    const Simulation& simulation = *world.rig.simulation;
    const Tick first = simulation.tick() + 1;
    world.stuck = true;
    world.last_spoken = UINT64_MAX;
    world.run(100);
    // The 66th message of 8,064 bytes fills 512 KiB.
    const Tick held_at = first + 65;
    REQUIRE(simulation.tick() == held_at);
    REQUIRE(world.client.send({1}) == LPL_OK);
    world.run(20 * 60);
    CHECK(simulation.tick() == held_at);
    CHECK((world.client.connected() && world.reliable.empty() && world.unreliable.size() == 66));
    CHECK((world.health().alive && !world.health().ready && world.health().state == "held"));
    CHECK((world.held_gauge(Hold::reliable_messages) == 1 && world.held_gauge(Hold::journal) == 0));

    SECTION("it goes on when the disk does, and the burst disconnects nobody") {
        world.stuck = false;
        world.last_spoken = held_at + 5;
        world.run(15 * 60);
        std::vector<Tick> all(71);
        std::iota(all.begin(), all.end(), first);
        CHECK(world.reliable == all);
        CHECK((world.client.connected() && world.inbound == 1 && world.health().ready));
        CHECK(world.loop.metric_values().server.session.backlog_bytes == 0);
        CHECK_THAT(world.read_log(), Contains(fmt::format("the world holds at tick {}", held_at)) &&
                                         Contains("fill plugins.max_effect_kib") &&
                                         Contains("the world goes on"));
    }
    SECTION("a stop sends none of them") {
        world.loop.begin_stop();
        world.loop.settle();
        world.loop.linger();
        world.loop.finish();
        world.run(2);
        CHECK((world.client.reason() == LPL_REASON_SERVER_STOPPING && world.reliable.empty()));
        CHECK_THAT(world.read_log(), Contains("were not sent, because their ticks are not saved"));
    }
}

TEST_CASE("a full backlog of the journal holds the world too, and neither resume nor step overrides that") {
    HeldWorld world(GENERATE(false, true));
    const Simulation& simulation = *world.rig.simulation;
    world.journal_is_full = true;
    world.run(1);
    const Tick held_at = simulation.tick();
    CHECK(world.durable == held_at);
    world.loop.set_paused(true);
    world.loop.step(3);
    world.run(120);
    CHECK((simulation.tick() == held_at && world.held_gauge(Hold::journal) == 1));
    world.journal_is_full = false;
    world.run(10);
    CHECK((simulation.tick() == held_at + 3 && world.health().state == "paused"));
    CHECK(world.loop.metric_values().server.holds[std::to_underlying(Hold::journal)] == 1);
    CHECK_THAT(world.read_log(), Contains("fill storage.max_backlog_mib"));
}
