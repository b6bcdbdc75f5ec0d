#include "plugin_host/script.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;
using Catch::Contains;

namespace {

size_t count_in(const Play& play, Effect::Lane lane) {
    return static_cast<size_t>(
        std::ranges::count(play.effects, lane, [](const auto& caused) { return caused.first.lane(); }));
}

} // namespace

TEST_CASE("a burst of one sort of effect takes no room from another") {
    using Lane = Effect::Lane;
    const Lane flooded = GENERATE(Lane::unreliable, Lane::log, Lane::measure, Lane::reliable);
    const std::array lanes{Lane::unreliable, Lane::log, Lane::measure, Lane::reliable};
    Script script;
    lpl_metric_id metric{};
    script.setup = [&] { metric = host->add_metric(script.self, "n", LPL_COUNTER, ""); };
    const auto cause = [&](lpl_actor me, Lane lane) {
        return lane == Lane::log ? host->log(me, LPL_LOG_DEBUG, "text")
               : lane == Lane::measure
                   ? host->measure(me, metric, 1)
                   : host->send_all(me, lane == Lane::reliable ? LPL_RELIABLE : LPL_UNRELIABLE, "text", 4);
    };
    size_t accepted = 0;
    script.tick = [&](lpl_actor me) {
        for (int copy = 0; copy < 1000; ++copy) {
            accepted += cause(me, flooded) == LPL_OK ? 1 : 0;
        }
        for (const Lane lane : lanes) {
            CHECK((lane == flooded || cause(me, lane) == LPL_OK));
        }
        CHECK(host->kick(me, 1, LPL_REASON_KICKED) == LPL_OK);
    };
    SimulationSettings settings = small_world();
    settings.game.max_effect_bytes = 100 * (Effects::overhead_bytes + 4);
    Play play(set_up({&script}), {}, settings);
    play.run(1);
    const size_t kept = flooded == Lane::measure ? 106 : 100;
    for (const Lane lane : lanes) {
        CHECK(count_in(play, lane) == (lane == flooded ? kept : 1) + (lane == Lane::reliable ? 1 : 0));
    }
    CHECK(accepted == (flooded == Lane::reliable ? kept : 1000));
    CHECK(play.stage->counters().dropped_effects == 1000 - kept);
}

TEST_CASE(
    "which reliable messages are refused depends on no thread, chunk, check or disk, and the rest all go") {
    const auto play_with = [](unsigned workers, uint32_t chunk_metres, bool check, bool disk_is_stuck) {
        const Bytes big(100'000);
        Script script;
        lpl_component_id talker{};
        lpl_field_id sent{};
        lpl_table_id totals{};
        script.setup = [&] {
            sent = script.field(talker = script.component("talker"), "sent");
            totals = host->add_table(script.self, "totals");
            script.system({.name = "talk", .writes = "talker"}, [&](const lpl_batch* batch) {
                auto* counts = LPL_WRITE(host, batch, int32_t, sent);
                // An actor's calls are not next to each other.
                for (int round = 0; round < 4; ++round) {
                    for (uint32_t row = 0; row < batch->count; ++row) {
                        const lpl_actor me = lpl_row(batch, row);
                        counts[row] += host->send(me, me.id, LPL_RELIABLE, big.data(), big.size()) == LPL_OK;
                    }
                }
            });
        };
        script.start = [&](lpl_actor me) {
            for (uint64_t id = 10; id <= 200; id += 10) {
                host->give(me, id, talker);
            }
        };
        script.tick = [&](lpl_actor me) {
            while (host->send_all(me, LPL_RELIABLE, big.data(), big.size()) == LPL_OK) {
                host->update(me, totals, 0, LPL_UPDATE_ADD, 1);
            }
        };
        SimulationSettings settings = small_world();
        settings.world.chunk_metres = chunk_metres;
        settings.game.max_effect_bytes = size_t{512} << 10;
        Play play(set_up({&script}), make_scene({.name = "crowd", .bodies = 200}).value(), settings, workers,
                  check);
        if (disk_is_stuck) {
            play.stage.run(2);
        }
        play.run(disk_is_stuck ? 1 : 3);
        CHECK(!play.game->fault());
        CHECK(play.value(10, "talker.sent") == 3 * 2);
        CHECK(play.effects.size() == size_t{3} * (5 + 20 * 2));
        CHECK_THAT(play.log, Contains("a reliable message in 'game.talk' was refused"));
        return play.stage->hash();
    };
    const uint64_t reference = play_with(1, 128, false, false);
    CHECK(play_with(3, 16, false, false) == reference);
    CHECK(play_with(2, 16, true, true) == reference);
}
