#include "netcode/flood.hpp"

#include "daemon/run/tick_pacer.hpp"
#include "netcode/flooder.hpp"
#include "netcode/quotient.hpp"
#include "support/plain_settings.hpp"

#include <ctime>

namespace lpl::bench {
namespace {

constexpr uint64_t players = 50;
constexpr uint64_t early_players = players / 2;
constexpr uint32_t flooded_bodies = 1000;

/// One player's share of the flood.
struct Stay {
    uint64_t requested_ns = 0;
    std::optional<uint64_t> admitted_ns;
    uint64_t snapshots_before = 0;
};

struct Run {
    std::vector<Stay> stays;
    std::vector<uint64_t> tick_ns;
    std::vector<uint64_t> receive_ns;
    uint64_t start_ns = 0;
    uint64_t end_ns = 0;
    uint64_t cpu_ns = 0;
    uint64_t flooded = 0;
    uint64_t early_resident_bytes = 0;
    uint64_t resident_bytes = 0;
};

/// The daemon's, so that a late tick is made up just as it is there.
TickPacer make_pacer(Clock& clock) {
    constexpr uint32_t default_catch_up_ticks = 5;
    return {clock, LoopbackServer::tick_rate, default_catch_up_ticks};
}

void await_tick(TickPacer& pacer) {
    while (!pacer.wait()) {
    }
}

/// Beside the wall time, it tells the flood's cost from a wait for a core.
uint64_t thread_cpu_ns() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<uint64_t>(time.tv_sec) * ns_per_second + static_cast<uint64_t>(time.tv_nsec);
}

Result<Overheard> admit_early_players(LoopbackServer& host) {
    Overheard overheard;
    while (host.players.size() < early_players) {
        if (const Result<> joined = host.join(); !joined) {
            return std::unexpected(joined.error());
        }
        host.players.back()->on_send = [&](std::span<const uint8_t> bytes) { overheard.hear(bytes); };
    }
    const auto all_in = [&] { return host.server->counters().session.sessions == early_players; };
    TickPacer pacer = make_pacer(host.clock);
    for (uint32_t tick = 0; tick < 5 * LoopbackServer::tick_rate && !all_in(); ++tick) {
        await_tick(pacer);
        host.server->tick();
        host.play();
    }
    for (const auto& player : host.players) {
        player->on_send = nullptr;
    }
    if (!all_in()) {
        return fail("the players could not join even before the flood{}", host.warning());
    }
    return overheard;
}

// A player is in once it sees the world, which takes both directions.
void note_admissions(const LoopbackServer& host, std::vector<Stay>& stays) {
    for (size_t i = 0; i < stays.size(); ++i) {
        if (const Player& player = *host.players[i]; !stays[i].admitted_ns && player.visible() != 0) {
            stays[i].admitted_ns = host.clock.now_ns();
            stays[i].snapshots_before = player.stats().snapshots;
        }
    }
}

Result<Run> endure(LoopbackServer& host, const Overheard& overheard, const FloodOptions& options) {
    Run run;
    // Touched now, so that our own samples do not show as growth.
    for (std::vector<uint64_t>* samples : {&run.tick_ns, &run.receive_ns}) {
        samples->resize(size_t{options.seconds} * LoopbackServer::tick_rate + 2);
        samples->clear();
    }
    const auto flooder = Flooder::start(host, overheard, options.datagrams_per_second, options.seconds);
    if (!flooder) {
        return std::unexpected(flooder.error());
    }
    run.start_ns = host.clock.now_ns();
    run.stays.resize(early_players, {.requested_ns = run.start_ns, .admitted_ns = {}});
    const uint64_t duration_ns = options.seconds * ns_per_second;
    TickPacer pacer = make_pacer(host.clock);
    for (uint64_t elapsed_ns = 0; elapsed_ns < duration_ns; elapsed_ns = host.clock.now_ns() - run.start_ns) {
        // The others join in the first fifth and memory is read after a quarter, so that their sessions are
        // not taken for growth.
        const uint64_t due = early_players + (players - early_players) * 5 * elapsed_ns / duration_ns;
        while (host.players.size() < std::min(due, players)) {
            if (const Result<> joined = host.join(); !joined) {
                return std::unexpected(joined.error());
            }
            run.stays.push_back({.requested_ns = host.clock.now_ns(), .admitted_ns = {}});
        }
        await_tick(pacer);
        const uint64_t cpu_start_ns = thread_cpu_ns();
        const uint64_t tick_start_ns = stopwatch_ns();
        host.server->tick();
        run.tick_ns.push_back(stopwatch_ns() - tick_start_ns);
        run.cpu_ns += thread_cpu_ns() - cpu_start_ns;
        run.receive_ns.push_back(host.server->counters().last_receive_ns);
        host.play();
        note_admissions(host, run.stays);
        if (run.early_resident_bytes == 0 && elapsed_ns >= duration_ns / 4) {
            run.early_resident_bytes = resident_bytes().value_or(0);
        }
    }
    run.end_ns = host.clock.now_ns();
    run.flooded = (*flooder)->sent();
    const Result<uint64_t> resident = resident_bytes();
    if (!resident) {
        return std::unexpected(resident.error());
    }
    run.resident_bytes = *resident;
    return run;
}

void describe_players(const LoopbackServer& host, const Run& run, Measurement& measurement) {
    uint64_t connected = 0;
    uint64_t dropped = 0;
    uint64_t slowest_join_ns = 0;
    double rate_sum = 0;
    std::optional<double> worst_rate;
    for (size_t i = 0; i < run.stays.size(); ++i) {
        const Stay& stay = run.stays[i];
        if (!stay.admitted_ns) {
            continue;
        }
        const Player& player = *host.players[i];
        ++(player.connected() ? connected : dropped);
        slowest_join_ns = std::max(slowest_join_ns, *stay.admitted_ns - stay.requested_ns);
        const double rate = quotient((player.stats().snapshots - stay.snapshots_before) * ns_per_second,
                                     run.end_ns - *stay.admitted_ns);
        rate_sum += rate;
        worst_rate = std::min(worst_rate.value_or(rate), rate);
    }
    const double mean_rate = quotient(rate_sum, connected + dropped);
    measurement.figures = {{"players_connected", connected},
                           {"players_dropped", dropped},
                           {"players_never_in", players - connected - dropped},
                           {"slowest_join_ms", quotient(slowest_join_ns, ns_per_ms)},
                           {"snapshots_per_second", mean_rate},
                           {"worst_snapshots_per_second", worst_rate.value_or(0)},
                           {"late_inputs", host.server->counters().session.late_inputs}};
    measurement.summary =
        fmt::format("{} of {} players connected and {} dropped, with {:.1f} snapshots a second", connected,
                    players, dropped, mean_rate);
}

Measurement describe(LoopbackServer& host, const Run& run, const FloodOptions& options) {
    Measurement measurement;
    measurement.benchmark = "flood";
    measurement.variant = fmt::format("{} players, {} s", players, options.seconds);
    measurement.settings = {{"players", players},
                            {"seconds", uint64_t{options.seconds}},
                            {"rate", uint64_t{options.datagrams_per_second}},
                            {"transport", std::string(host.transport().name())}};
    measurement.timing = summarise(run.tick_ns);
    measurement.hash = host.simulation->hash();
    measurement.stages = {{"receive", summarise(run.receive_ns).median_ms}};
    describe_players(host, run, measurement);

    const double seconds = quotient(run.end_ns - run.start_ns, ns_per_second);
    const double flood_rate = quotient(run.flooded, seconds);
    const uint64_t overflow = host.transport().counters().dropped_receive_queue;
    std::vector<Figure>& figures = measurement.figures;
    figures.insert(figures.end(), {{"flood_per_second", flood_rate},
                                   {"ticks_per_second", quotient(run.tick_ns.size(), seconds)},
                                   {"cpu_share", quotient(run.cpu_ns, run.end_ns - run.start_ns)},
                                   {"longest_tick_ms", quotient(std::ranges::max(run.tick_ns), ns_per_ms)},
                                   {"early_resident_bytes", run.early_resident_bytes},
                                   {"resident_bytes", run.resident_bytes},
                                   {"dropped_receive_queue", overflow}});
    const SessionCounters counters = host.server->counters().session;
    for (size_t reason = 0; reason < drop_reason_count; ++reason) {
        figures.push_back({fmt::format("dropped_{}", to_string(static_cast<DropReason>(reason))),
                           counters.dropped[reason]});
    }
    measurement.summary +=
        fmt::format(", under {:.0f} datagrams a second; {:.2f} MB resident, then {:.2f} MB", flood_rate,
                    quotient(run.early_resident_bytes, 1e6), quotient(run.resident_bytes, 1e6));
    if (overflow != 0) {
        measurement.summary +=
            fmt::format("\n  the socket's queue overflowed by {} datagrams, the players' among them{}",
                        overflow, host.warning());
    }
    return measurement;
}

} // namespace

Result<Measurement> run_flood(const FloodOptions& options) {
    SimulationSettings world = test::plain_settings();
    world.scene.bodies = flooded_bodies;
    LinuxClock clock;
    const auto host = LoopbackServer::create(world, players, clock);
    if (!host) {
        return std::unexpected(host.error());
    }
    const Result<Overheard> overheard = admit_early_players(**host);
    if (!overheard) {
        return std::unexpected(overheard.error());
    }
    const Result<Run> run = endure(**host, *overheard, options);
    if (!run) {
        return std::unexpected(run.error());
    }
    return describe(**host, *run, options);
}

} // namespace lpl::bench
