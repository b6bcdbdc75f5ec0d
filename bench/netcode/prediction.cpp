#include "netcode/prediction.hpp"

#include "client/bots/random_walker.hpp"
#include "movement/movement.hpp"
#include "netcode/quotient.hpp"
#include "replication/obstacle_course.hpp"
#include "tick/server_rig.hpp"

namespace lpl::bench {
namespace {

using testing::tick_rate;

constexpr uint64_t seeds = 10;
constexpr NetworkConditions poor{.delay_ns = 75 * ns_per_ms, .jitter_ns = 10 * ns_per_ms, .loss = 0.05};

/// Over all the seeds so far.
struct Tally {
    uint64_t input_ticks = 0;
    uint64_t corrections = 0;
    uint64_t late_inputs = 0;
    uint64_t worst_seed = 1;
    double worst_share = 0;
    double lead_ticks = 0;
    double lag_ticks = 0;
    uint64_t delay_samples = 0;
    uint64_t hash = 0;
    std::vector<uint64_t> tick_ns;
};

// One avatar, because others would bump it and the target is about static boxes.
Result<> stroll(uint64_t seed, uint32_t seconds, Tally& tally) {
    testing::ServerRig rig(testing::obstacle_course(seed), testing::scene("empty", 0), {}, 1, seed);
    rig.network.set_conditions(poor);
    testing::VirtualClient& client = rig.join(1);
    RandomWalker random_walker(seed);
    for (uint32_t tick = 0; tick < seconds * tick_rate; ++tick) {
        client.input = random_walker.next(1.0F / tick_rate);
        const uint64_t start_ns = stopwatch_ns();
        rig.run(1);
        tally.tick_ns.push_back(stopwatch_ns() - start_ns);
        if (const lpl_stats stats = client.stats(); stats.input_ticks != 0 && stats.snapshots != 0) {
            // The client has run at the moment when the server's next tick is due.
            const auto now = static_cast<double>(rig.simulation->tick() + 1);
            tally.lead_ticks += stats.input_tick - now;
            tally.lag_ticks += now - stats.view_tick;
            ++tally.delay_samples;
        }
    }
    if (lpl_client_state(client.handle) == LPL_STATE_DISCONNECTED) {
        return fail("the client of seed {} lost its connection: {}", seed, lpl_reason_text(client.reason()));
    }
    const lpl_stats stats = client.stats();
    tally.input_ticks += stats.input_ticks;
    tally.corrections += stats.corrections;
    tally.late_inputs += rig.server->counters().session.late_inputs;
    if (const double share = quotient(stats.corrections, stats.input_ticks); share > tally.worst_share) {
        tally.worst_share = share;
        tally.worst_seed = seed;
    }
    tally.hash = mix64(tally.hash ^ rig.simulation->hash());
    return {};
}

} // namespace

Result<Measurement> run_prediction(uint32_t seconds) {
    Tally tally;
    for (uint64_t seed = 1; seed <= seeds; ++seed) {
        if (const Result<> strolled = stroll(seed, seconds, tally); !strolled) {
            return std::unexpected(strolled.error());
        }
    }
    const double share = quotient(tally.corrections, tally.input_ticks);
    const double lead_ms = quotient(tally.lead_ticks, tally.delay_samples) * 1000 / tick_rate;
    const double lag_ms = quotient(tally.lag_ticks, tally.delay_samples) * 1000 / tick_rate;

    Measurement measurement;
    measurement.benchmark = "prediction";
    measurement.variant = fmt::format("{} seeds of {} s", seeds, seconds);
    measurement.settings = {{"seeds", seeds},
                            {"seconds", uint64_t{seconds}},
                            {"delay_ms", poor.delay_ns / ns_per_ms},
                            {"jitter_ms", poor.jitter_ns / ns_per_ms},
                            {"loss", poor.loss}};
    measurement.timing = summarise(std::move(tally.tick_ns));
    measurement.hash = tally.hash;
    measurement.figures = {{"input_ticks", tally.input_ticks},
                           {"corrections", tally.corrections},
                           {"corrected_percent", 100 * share},
                           {"worst_corrected_percent", 100 * tally.worst_share},
                           {"worst_seed", tally.worst_seed},
                           {"input_lead_ms", lead_ms},
                           {"view_lag_ms", lag_ms},
                           {"late_inputs", tally.late_inputs}};
    measurement.summary =
        fmt::format("among boxes, corrected on {:.3f}% of ticks, and {:.3f}% on the worst seed; inputs lead "
                    "by {:.0f} ms, the view lags by {:.0f} ms, {} late inputs",
                    100 * share, 100 * tally.worst_share, lead_ms, lag_ms, tally.late_inputs);

    for (const Result<Findings>& part :
         {play_kinds(poor, seconds), play_crowd(poor, seconds), time_characters(seconds)}) {
        if (!part) {
            return std::unexpected(part.error());
        }
        measurement.figures.insert(measurement.figures.end(), part->figures.begin(), part->figures.end());
        measurement.summary += "; " + part->summary;
        measurement.hash = mix64(measurement.hash ^ part->hash);
    }
    return measurement;
}

} // namespace lpl::bench
