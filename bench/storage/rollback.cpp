#include "storage/storage.hpp"
#include "tick/timeline.hpp"

namespace lpl::bench {

Result<Measurement> run_rollback(const PhysicsOptions& options) {
    constexpr uint32_t depth = 8;
    constexpr PlayerId player{1};
    PhysicsOptions small = options;
    small.bodies = std::max(options.bodies / 10, 1U);
    SimulationSettings settings = settings_for(small);
    settings.world.max_entities += 1;
    WorkerPool pool(options.threads);
    const auto late = Simulation::create(settings, pool);
    const auto punctual = Simulation::create(settings, pool);
    if (!late || !punctual) {
        return std::unexpected(late ? punctual.error() : late.error());
    }
    const SimulatedClock clock;
    Timeline timeline(**late, {true, depth, depth}, clock);
    const auto input_for = [&](Tick tick) {
        PlayerInput given{player, {}};
        given.input.move_x = static_cast<int16_t>(mix64(tick / depth));
        given.input.yaw = static_cast<uint16_t>(tick);
        return given;
    };

    // Eight ticks go by with no input, and then all eight come at once.
    const Schedule schedule = schedule_for(options);
    std::vector<uint64_t> rollbacks_ns;
    std::vector<uint64_t> plain_ns;
    std::vector<uint64_t> saves_ns;
    Frame frame;
    frame.joins = {player};
    while (rollbacks_ns.size() < schedule.timed_ticks) {
        const Tick first = (*late)->tick() + 1;
        uint64_t start_ns = stopwatch_ns();
        for (Tick tick = first; tick < first + depth; ++tick) {
            frame.inputs = {input_for(tick)};
            (*punctual)->step(frame);
        }
        plain_ns.push_back(stopwatch_ns() - start_ns);
        frame.inputs = {{player, {}}};
        for (uint32_t count = 0; count < depth; ++count) {
            timeline.step(frame);
            saves_ns.push_back(timeline.counters().last_rollback_ns);
        }
        start_ns = stopwatch_ns();
        for (Tick tick = first; tick < first + depth; ++tick) {
            (void)timeline.amend(tick, input_for(tick));
        }
        timeline.settle();
        if (first > schedule.warmup_ticks) {
            rollbacks_ns.push_back(stopwatch_ns() - start_ns);
        }
        if ((*late)->hash() != (*punctual)->hash() || timeline.counters().repeated_ticks != (*late)->tick()) {
            return fail("the ticks from {} were not resimulated as they should have been", first);
        }
    }

    Measurement measurement;
    measurement.benchmark = "rollback";
    measurement.variant = fmt::format("{} {}, {} ticks", small.scene, small.bodies, depth);
    measurement.settings = {{"threads", uint64_t{pool.worker_count()}}, {"bodies", uint64_t{small.bodies}}};
    measurement.timing = summarise(rollbacks_ns);
    measurement.hash = (*late)->hash();
    const double plain_ms = summarise(plain_ns).median_ms;
    measurement.figures = {{"plain_ms", plain_ms},
                           {"ratio", measurement.timing.median_ms / plain_ms},
                           {"save_ms_per_tick", summarise(saves_ns).median_ms}};
    measurement.summary = fmt::format("the time is a whole rollback's: {:.2f} times that of its ticks alone",
                                      measurement.timing.median_ms / plain_ms);
    return measurement;
}

} // namespace lpl::bench
