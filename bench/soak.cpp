#include "soak.hpp"

#include "sim/simulation.hpp"

namespace lpl::bench {

Result<std::vector<Measurement>> run_soak(const PhysicsOptions& options, uint32_t minutes) {
    WorkerPool pool(options.threads);
    const auto created = Simulation::create(settings_for(options), pool);
    if (!created) {
        return std::unexpected(created.error());
    }
    Simulation& simulation = **created;
    const Contender contender = stepping(simulation);
    const Schedule one_minute{.timed_ticks = 60 * simulation.settings().world.tick_rate_hz};

    std::vector<Measurement> measurements;
    for (uint32_t minute = 1; minute <= minutes; ++minute) {
        const auto timings = measure({&contender, 1}, one_minute);
        const Result<uint64_t> resident = resident_bytes();
        if (!timings || !resident) {
            return std::unexpected(timings ? resident.error() : timings.error());
        }
        const uint64_t chunks = simulation.counters().chunks;
        const uint64_t memory = simulation.memory_bytes();
        Measurement& measurement = measurements.emplace_back();
        measurement.benchmark = "soak";
        measurement.variant = fmt::format("{}, {} bodies, minute {}", options.scene, options.bodies, minute);
        measurement.settings = {{"scene", options.scene},
                                {"bodies", uint64_t{options.bodies}},
                                {"threads", uint64_t{pool.worker_count()}},
                                {"minute", uint64_t{minute}}};
        measurement.timing = timings->front();
        measurement.hash = simulation.hash();
        const double time_ratio = measurement.timing.median_ms / measurements.front().timing.median_ms;
        measurement.figures = {{"chunks", chunks},
                               {"memory_bytes", memory},
                               {"resident_bytes", *resident},
                               {"time_ratio", time_ratio}};
        measurement.summary = fmt::format(
            "{} chunks, {:.2f} MB, {:.2f} MB resident, {:.2f} times the first minute's tick", chunks,
            static_cast<double>(memory) / 1e6, static_cast<double>(*resident) / 1e6, time_ratio);
    }
    return measurements;
}

} // namespace lpl::bench
