#include "daemon/run/tick_loop.hpp"

#include "core/check.hpp"
#include "daemon/run/sources/world_source.hpp"
#include "session/sessions.hpp"
#include "store/records/player_records.hpp"

namespace lpl {
namespace {

constexpr double idle_load = 0.02;

/// The server's work before and after the step is shown as more systems, so that all of a tick is
/// accounted for. `start_ns` is the tick's, by the stopwatch.
void for_each_system(const Simulation& simulation, const ServerCounters& server, bool has_peers,
                     uint64_t start_ns, FunctionRef<void(std::string_view name, const Run& run)> visit) {
    const auto from_start = [&](uint64_t time_ns) {
        return time_ns < start_ns ? Run::scattered : static_cast<uint32_t>((time_ns - start_ns) / 1000);
    };
    visit("receive", {server.last_receive_ns, 0});
    if (has_peers) {
        visit("exchange", {server.last_exchange_ns, Run::scattered});
    }
    for (const SystemTiming& system : simulation.timings()) {
        visit(system.name, {system.last_ns, from_start(system.last_start_ns), system.last_worker});
    }
    visit("replication", {server.last_replication_ns, from_start(server.last_replication_began_ns)});
    visit("rollback", {server.timeline.last_rollback_ns, Run::scattered});
    visit("storage", {server.timeline.last_storage_ns, Run::scattered});
    visit("send", {server.last_send_ns, from_start(server.last_send_began_ns)});
    visit("adapters", {server.last_after_tick_ns, from_start(server.last_send_ended_ns)});
}

MetricValues first_metric_values(const Settings& settings, const Simulation& simulation, bool has_peers) {
    MetricValues metric_values;
    metric_values.simulation = simulation.counters();
    metric_values.world_tick = simulation.tick();
    metric_values.max_sessions = settings.server.session.max_sessions;
    metric_values.max_handshakes = settings.server.session.max_handshakes;
    for_each_system(simulation, {}, has_peers, 0,
                    [&](std::string_view name, const Run&) { metric_values.systems.push_back({name}); });
    return metric_values;
}

std::vector<std::string> names_of(std::span<const SystemMetricValues> systems) {
    std::vector<std::string> names(systems.size());
    std::ranges::transform(systems, names.begin(), &SystemMetricValues::name);
    return names;
}

std::string_view consequence(Shedding shedding) {
    return std::array{"nothing is shed", "new players are refused",
                      "new players are refused, and the background tier is stopped",
                      "new players are refused, the background tier is stopped, and snapshots are halved"}
        [std::to_underlying(shedding)];
}

} // namespace

TickLoop::TickLoop(const Settings& settings, Parts parts, bool status_line)
    : parts_(parts), settings_(settings),
      pacer_(parts.clock, settings.server.tick_rate, settings.max_catch_up_ticks),
      governor_(parts.clock.now_ns()), asked_radii_(settings.simulation.tiers.radii),
      metric_values_(first_metric_values(settings, parts.simulation, parts.server.driver().has_peers())),
      history_(names_of(metric_values_.systems), pacer_.period_ns()),
      metrics_(std::make_shared<Metrics>(settings, parts.transport.name(), metric_values_, parts.plugins,
                                         parts.server.component_names())),
      reporter_(parts.log, status_line, metric_values_, parts.clock.now_ns()) {
    if (parts.server.driver().has_peers()) {
        pacer_.align_with_wall_clock();
    }
}

void TickLoop::advance() {
    doze();
    const uint64_t due_ns = std::max(pacer_.next_due_ns(), dozed_until_ns_);
    if (!pacer_.wait()) {
        return;
    }
    const uint64_t start_ns = parts_.clock.now_ns();
    const uint64_t stopwatch_start_ns = stopwatch_ns();
    parts_.server.tick();
    const uint64_t end_ns = parts_.clock.now_ns();
    record_backend(parts_.simulation.backend());
    const uint64_t received_before = metric_values_.transport.received_datagrams;
    const uint64_t offline_before = metric_values_.simulation.absent_players;
    read_counters();
    if (metric_values_.server.stepped) {
        watch_offline_players(offline_before);
    }
    if (const ServerCounters& server = metric_values_.server;
        parts_.server.driver().has_peers() || server.session.sessions + server.session.handshakes != 0 ||
        server.last_after_tick_ns != 0 || metric_values_.transport.received_datagrams != received_before ||
        metric_values_.load > idle_load) {
        busy_ns_ = end_ns;
    }
    const uint64_t work_ns = end_ns - start_ns - metric_values_.server.last_wait_ns;
    if (metric_values_.server.stepped) {
        record_tick(
            {.start_ns = start_ns, .work_ns = work_ns, .late_ns = start_ns - std::min(due_ns, start_ns)},
            stopwatch_start_ns);
    }
    govern(work_ns, end_ns);
    log_hold(end_ns);
    if (metric_values_.server.stepped && steps_left_ != 0 && --steps_left_ == 0) {
        set_paused(true);
    }
    metric_values_.turned_ns = end_ns;
    metrics_->publish(metric_values_);
    reporter_.update(metric_values_, end_ns);
    push_output();
}

// An idle tick is mostly waking up and cache misses, which a few ticks in a row pay only once.
void TickLoop::doze() {
    constexpr uint64_t quiet_ns = 2 * ns_per_second;
    constexpr uint64_t longest_doze_ns = 50 * ns_per_ms;
    if (const uint64_t now_ns = parts_.clock.now_ns();
        now_ns - busy_ns_ >= quiet_ns && now_ns < pacer_.next_due_ns()) {
        // Only half of sim.max_catch_up_ticks is used, so that a late wake-up still skips no tick.
        const uint64_t held_ticks =
            std::min<uint64_t>(longest_doze_ns / pacer_.period_ns(), settings_.max_catch_up_ticks / 2);
        dozed_until_ns_ = pacer_.next_due_ns(held_ticks);
        parts_.clock.sleep_until(dozed_until_ns_);
    }
}

void TickLoop::govern(uint64_t work_ns, uint64_t now_ns) {
    governor_.update(settings_.overload, work_ns, now_ns);
    metric_values_.load = governor_.load();
    parts_.server.sessions().set_load(metric_values_.load);
    const Shedding before = std::exchange(metric_values_.shedding, governor_.shedding());
    if (before != metric_values_.shedding) {
        parts_.log.at(metric_values_.shedding > before ? LogLevel::warning : LogLevel::info,
                      "ticks take {:.0f}% of the time, so {}", 100 * metric_values_.load,
                      consequence(metric_values_.shedding));
        apply_policy();
    }
}

// At most a line a second, since a disk that is only slow may hold the world every few ticks.
void TickLoop::log_hold(uint64_t now_ns) {
    const Hold hold = metric_values_.server.hold;
    if (hold == logged_hold_ || now_ns < next_hold_line_ns_) {
        return;
    }
    logged_hold_ = hold;
    next_hold_line_ns_ = now_ns + ns_per_second;
    if (hold == Hold::none) {
        parts_.log.info("the store has caught up, and the world goes on");
        return;
    }
    parts_.log.warning("the world holds at tick {}, because {}. It goes on by itself once the store can be "
                       "written; a restart would lose the ticks after {}",
                       metric_values_.world_tick,
                       hold == Hold::journal
                           ? "the unsaved ticks fill storage.max_backlog_mib"
                           : "the reliable messages of unsaved ticks fill plugins.max_effect_kib",
                       metric_values_.storage.value_or(StorageCounters{}).durable_tick);
}

void TickLoop::apply_policy() {
    const Shedding shedding = metric_values_.shedding;
    parts_.server.sessions().set_admission_mode(metric_values_.draining ? Sessions::AdmissionMode::draining
                                                : shedding >= Shedding::joins
                                                    ? Sessions::AdmissionMode::overloaded
                                                    : Sessions::AdmissionMode::open);
    parts_.server.thin_snapshots(shedding >= Shedding::snapshots);
    TierRadii radii = settings_.simulation.tiers.radii;
    radii.background_m = shedding >= Shedding::background ? radii.active_m : radii.background_m;
    if (Frame* frame = parts_.server.next_frame(); frame != nullptr && parts_.simulation.tiers() != nullptr &&
                                                   std::exchange(asked_radii_, radii) != radii) {
        frame->tier_radii = radii;
    }
}

void TickLoop::step(uint64_t ticks) {
    // With 0 the world would be left running.
    LPL_ASSERT(ticks != 0);
    parts_.server.set_paused(false);
    steps_left_ = ticks;
}

void TickLoop::set_draining(bool draining) {
    if (std::exchange(metric_values_.draining, draining) != draining) {
        parts_.log.info("{}", draining ? "draining: nobody new is admitted" : "admitting players again");
        apply_policy();
    }
}

void TickLoop::reconfigure(const Settings& settings) {
    settings_ = settings;
    metric_values_.max_sessions = settings.server.session.max_sessions;
    metric_values_.max_handshakes = settings.server.session.max_handshakes;
    parts_.log.set_level(settings.log.level);
    parts_.server.sessions().reconfigure(settings.server.session);
    pacer_.set_max_catch_up(settings.max_catch_up_ticks);
    apply_policy();
}

void TickLoop::count_reload(bool applied, uint64_t settings_awaiting_restart) {
    ++(applied ? metric_values_.reloads : metric_values_.refused_reloads);
    metric_values_.settings_awaiting_restart =
        applied ? settings_awaiting_restart : metric_values_.settings_awaiting_restart;
}

void TickLoop::begin_stop() {
    metric_values_.stopping = true;
    parts_.server.sessions().set_admission_mode(Sessions::AdmissionMode::draining);
    metrics_->publish_last(metric_values_);
    if (const Frame* frame = parts_.server.next_frame(); frame != nullptr && frame->edit_count() != 0) {
        parts_.log.warning("dropped {} of an operator's edits, which were waiting for a tick",
                           frame->edit_count());
    }
}

void TickLoop::settle() {
    constexpr uint64_t timeout_ns = 25 * ns_per_second;
    const auto has_failed = [&] { return parts_.source != nullptr && parts_.source->ended().has_value(); };
    parts_.server.settle();
    const uint64_t start_ns = parts_.clock.now_ns();
    for (uint64_t due_ns = start_ns;
         parts_.server.driver().is_settling() && !has_failed() && due_ns - start_ns < timeout_ns;) {
        parts_.server.tick();
        due_ns = std::max(due_ns + pacer_.period_ns(), parts_.clock.now_ns());
        parts_.clock.sleep_until(due_ns);
    }
}

void TickLoop::linger() {
    const auto some_wait = [&] {
        bool any = false;
        parts_.server.sessions().for_each_session(
            [&](const Session& session) { any |= session.queued_bytes() != 0; });
        return any;
    };
    parts_.server.set_paused(true);
    for (const uint64_t end_ns = parts_.clock.now_ns() + ns_per_second;
         some_wait() && parts_.clock.now_ns() < end_ns;) {
        if (pacer_.wait()) {
            parts_.server.tick();
        }
    }
}

void TickLoop::push_output() {
    // A card's ring of 256 frames lasts about this long at 10 Gbit/s.
    constexpr uint64_t pause_ns = 200'000;
    while (parts_.transport.push() && parts_.clock.now_ns() + pause_ns < pacer_.next_due_ns()) {
        parts_.clock.sleep_until(parts_.clock.now_ns() + pause_ns);
    }
}

void TickLoop::set_paused(bool paused) {
    steps_left_ = 0;
    if (paused != parts_.server.paused()) {
        parts_.server.set_paused(paused);
        parts_.log.info("{} at tick {}", paused ? "paused" : "resumed", parts_.simulation.tick());
    }
}

void TickLoop::finish() {
    if (parts_.server.counters().unsaved_message_bytes != 0) {
        parts_.log.warning(
            "some reliable messages or kicks were not sent, because their ticks are not saved");
    }
    parts_.server.shut_down();
    push_output();
    reporter_.summarise(metric_values_);
}

void TickLoop::record_backend(const BackendStatus& now) {
    const SimulationCounters& before = metric_values_.simulation;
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
            metric_values_.gpu_stages.at(stage).add(now.gpu.last_stage_ns.at(stage));
        }
    }
}

void TickLoop::read_counters() {
    metric_values_.paused = parts_.server.paused();
    metric_values_.skipped_ticks = pacer_.skipped_ticks();
    metric_values_.dropped_log_lines = parts_.log.dropped_lines();
    metric_values_.transport = parts_.transport.counters();
    metric_values_.server = parts_.server.counters();
    metric_values_.simulation = parts_.simulation.counters();
    metric_values_.world_tick = parts_.simulation.tick();
    if (parts_.source != nullptr) {
        parts_.source->add_metric_values(metric_values_);
    }
}

void TickLoop::watch_offline_players(uint64_t before) {
    for (const auto& [player, cause] : parts_.simulation.offline_players().refusals()) {
        parts_.log.warning("player {} cannot join, and their avatar is kept: {} (if it stays so, {})",
                           static_cast<uint64_t>(player), cause.message, unreadable_player_remedy(player));
    }
    const SimulationCounters& now = metric_values_.simulation;
    const uint64_t in_memory = now.absent_players - now.stored_players;
    const uint64_t limit = parts_.simulation.settings().max_absent_players.value_or(0);
    if (in_memory <= limit || now.absent_players <= before ||
        (metric_values_.storage && metric_values_.storage->takes_players)) {
        return;
    }
    if (metric_values_.players_over_limit == 0) {
        parts_.log.warning(
            "over world.max_absent_players ({}) players are offline, and no store can take them "
            "from memory; all are kept, so memory grows with each new one",
            limit);
    }
    metric_values_.players_over_limit += std::min(now.absent_players - before, in_memory - limit);
}

void TickLoop::record_tick(TickSummary tick, uint64_t stopwatch_start_ns) {
    ++metric_values_.ticks;
    metric_values_.tick_duration.add(tick.work_ns);
    metric_values_.lateness.add(tick.late_ns);
    tick.tick = metric_values_.world_tick;
    tick.sent_bytes = metric_values_.transport.sent_bytes;
    tick.received_bytes = metric_values_.transport.received_bytes;
    tick.sessions = metric_values_.server.session.sessions;
    const std::span runs = history_.add(tick);
    size_t index = 0;
    for_each_system(parts_.simulation, metric_values_.server, parts_.server.driver().has_peers(),
                    stopwatch_start_ns, [&](std::string_view, const Run& run) {
                        metric_values_.systems.at(index).duration.add(run.duration_ns);
                        runs[index++] = run;
                    });
    // The list of systems is fixed at the start, so no run is left over from an older tick.
    LPL_ASSERT(index == runs.size());
    if (tick.work_ns > pacer_.period_ns()) {
        ++metric_values_.overruns;
        ++metric_values_
              .systems[static_cast<size_t>(std::ranges::max_element(runs, {}, &Run::duration_ns) -
                                           runs.begin())]
              .overruns;
    }
}

} // namespace lpl
