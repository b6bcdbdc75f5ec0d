#include "simulation/scaling.hpp"

#include "sim/simulation.hpp"

namespace lpl::bench {
namespace {

constexpr uint32_t growth = 10;

double bytes_per_body(const Simulation& simulation) {
    return static_cast<double>(simulation.memory_bytes()) / simulation.settings().scene.bodies;
}

} // namespace

Result<Measurement> run_scaling(const PhysicsOptions& options) {
    if (options.bodies > WorldSettings::most_entities / growth) {
        return fail("scaling also runs {} times the bodies, so it takes at most {}, not {}", growth,
                    WorldSettings::most_entities / growth, options.bodies);
    }
    PhysicsOptions larger = options;
    larger.bodies *= growth;
    WorkerPool one_thread(1);
    WorkerPool two_threads(2);
    const std::array sides{Simulation::create(settings_for(options), one_thread),
                           Simulation::create(settings_for(options), two_threads),
                           Simulation::create(settings_for(larger), one_thread)};
    std::vector<Contender> contenders;
    for (const auto& side : sides) {
        if (!side) {
            return std::unexpected(side.error());
        }
        contenders.push_back(stepping(**side));
    }
    const Schedule schedule = schedule_for(options);
    const auto timings = measure(contenders, schedule);
    if (!timings) {
        return std::unexpected(timings.error());
    }
    Simulation& base = **sides[0];
    if (base.hash() != (*sides[1])->hash()) {
        return fail("one thread and two reached different states");
    }

    const double base_ms = (*timings)[0].median_ms;
    const double two_threads_ms = (*timings)[1].median_ms;
    const double large_ms = (*timings)[2].median_ms;
    const double speedup = base_ms / two_threads_ms;
    const double time_per_body_ratio = large_ms / growth / base_ms;
    const double large_bytes = bytes_per_body(**sides[2]);

    Measurement measurement;
    measurement.benchmark = "scaling";
    measurement.variant = fmt::format("{}, {} bodies, 1 thread", options.scene, options.bodies);
    measurement.settings = {{"scene", options.scene},
                            {"bodies", uint64_t{options.bodies}},
                            {"large_bodies", uint64_t{larger.bodies}},
                            {"warmup_ticks", uint64_t{schedule.warmup_ticks}},
                            {"timed_ticks", uint64_t{schedule.timed_ticks}}};
    measurement.timing = timings->front();
    measurement.hash = base.hash();
    measurement.figures = {{"two_threads_ms_per_tick", two_threads_ms},
                           {"two_threads_speedup", speedup},
                           {"large_ms_per_tick", large_ms},
                           {"time_per_body_ratio", time_per_body_ratio},
                           {"bytes_per_body", bytes_per_body(base)},
                           {"large_bytes_per_body", large_bytes}};
    measurement.summary =
        fmt::format("two threads are {:.2f} times as fast; at {} bodies each takes {:.2f} "
                    "times as long, and {:.0f} bytes against {:.0f}",
                    speedup, larger.bodies, time_per_body_ratio, large_bytes, bytes_per_body(base));
    return measurement;
}

} // namespace lpl::bench
