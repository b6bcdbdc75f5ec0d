#include "daemon/tick_loop.hpp"

#include "store/recorder.hpp"

namespace lpl {
namespace {

/// The server's work before and after the step is shown as more systems, so that all of a tick is
/// accounted for.
void for_each_system(const Simulation& simulation, const ServerCounters& server,
                     FunctionRef<void(std::string_view name, uint64_t last_ns)> visit) {
    visit("receive", server.last_receive_ns);
    for (const SystemTiming& system : simulation.timings()) {
        visit(system.name, system.last_ns);
    }
    visit("rollback", server.timeline.last_rollback_ns);
    visit("storage", server.timeline.last_storage_ns);
    visit("send", server.last_send_ns);
    visit("adapters", server.last_after_tick_ns);
}

Readings first_readings(const Simulation& simulation) {
    Readings readings;
    readings.simulation = simulation.counters();
    readings.world_tick = simulation.tick();
    for_each_system(simulation, {},
                    [&](std::string_view name, uint64_t) { readings.systems.push_back({name}); });
    return readings;
}

} // namespace

TickLoop::TickLoop(const Settings& settings, Parts parts, bool status_line)
    : parts_(parts), pacer_(parts.clock, settings.server.tick_rate, settings.max_catch_up_ticks),
      readings_(first_readings(parts.simulation)),
      metrics_(std::make_shared<Metrics>(settings, parts.transport.name(), readings_, parts.plugins)),
      reporter_(parts.log, status_line, readings_, parts.clock.now_ns()) {}

void TickLoop::advance() {
    if (!pacer_.wait()) {
        return;
    }
    const uint64_t start_ns = parts_.clock.now_ns();
    parts_.server.tick();
    const uint64_t end_ns = parts_.clock.now_ns();
    record_backend(parts_.simulation.backend());
    read_counters();
    if (!readings_.paused) {
        record_tick(end_ns - start_ns);
    }
    metrics_->publish(readings_);
    reporter_.update(readings_, end_ns);
    push_output();
}

void TickLoop::push_output() {
    // A card's ring of 256 frames lasts about this long at 10 Gbit/s.
    constexpr uint64_t pause_ns = 200'000;
    while (parts_.transport.push() && parts_.clock.now_ns() + pause_ns < pacer_.next_due_ns()) {
        parts_.clock.sleep_until(parts_.clock.now_ns() + pause_ns);
    }
}

void TickLoop::set_paused(bool paused) {
    if (paused != parts_.server.paused()) {
        parts_.server.set_paused(paused);
        parts_.log.info("{} at tick {}", paused ? "paused" : "resumed", parts_.simulation.tick());
    }
}

void TickLoop::finish() {
    parts_.server.shut_down();
    reporter_.summarise(readings_);
}

void TickLoop::record_backend(const BackendStatus& now) {
    const SimulationCounters& before = readings_.simulation;
    if (now.gpu.faults != before.gpu.faults) {
        parts_.log.warning(
            "{} failed ({}); physics runs on the CPU from tick {} until a restart, and nothing was lost",
            now.device, now.why_no_device, parts_.simulation.tick());
    } else if (now.running != before.backend) {
        parts_.log.info("physics runs on {} from tick {}",
                        now.running == BackendKind::cpu ? std::string_view("the CPU") : now.device,
                        parts_.simulation.tick());
    }
    if (now.gpu.steps != before.gpu.steps) {
        for (size_t stage = 0; stage < gpu_stage_names.size(); ++stage) {
            readings_.gpu_stages.at(stage).add(now.gpu.last_stage_ns.at(stage));
        }
    }
}

void TickLoop::read_counters() {
    readings_.paused = parts_.server.paused();
    readings_.skipped_ticks = pacer_.skipped_ticks();
    readings_.dropped_log_lines = parts_.log.dropped_lines();
    readings_.transport = parts_.transport.counters();
    readings_.server = parts_.server.counters();
    readings_.simulation = parts_.simulation.counters();
    readings_.world_tick = parts_.simulation.tick();
    if (parts_.recorder != nullptr) {
        readings_.storage = parts_.recorder->counters();
    }
}

void TickLoop::record_tick(uint64_t work_ns) {
    ++readings_.ticks;
    readings_.overruns += work_ns > pacer_.period_ns() ? 1 : 0;
    readings_.tick_duration.add(work_ns);
    size_t index = 0;
    for_each_system(parts_.simulation, readings_.server, [&](std::string_view, uint64_t last_ns) {
        readings_.systems.at(index++).duration.add(last_ns);
    });
}

} // namespace lpl
