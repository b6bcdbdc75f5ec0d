#include "netcode/snapshots.hpp"

#include "core/host/descriptors.hpp"
#include "netcode/bare_sender.hpp"
#include "netcode/loopback_server.hpp"
#include "netcode/quotient.hpp"
#include "support/plain_settings.hpp"

#include <ctime>

namespace lpl::bench {
namespace {

constexpr uint64_t period_ns = ns_per_second / LoopbackServer::tick_rate;

constexpr std::string_view bare_caveat =
    "The bare sendmmsg sends datagrams of the same sizes to as many sockets. It builds and encrypts nothing.";

/// Of the timed ticks.
struct Samples {
    std::vector<uint64_t> build_ns;
    std::vector<uint64_t> send_ns;
    std::vector<uint64_t> elsewhere_ns;
    std::vector<uint64_t> all_ns;
    std::vector<uint64_t> receive_ns;
    int64_t elsewhere_before_ns = 0;
};

struct Totals {
    ReplicationCounters replication;
    uint64_t sent_bytes = 0;
    uint64_t sent_datagrams = 0;
    uint64_t bare_bytes = 0;
};

Result<> admit(LoopbackServer& host, uint32_t peers) {
    // Handshakes are full-size datagrams, and a thousand at once would overflow the server's socket.
    constexpr uint32_t joins_per_tick = 32;
    const uint32_t most_ticks = peers / joins_per_tick + 5 * LoopbackServer::tick_rate;
    for (uint32_t tick = 0; tick < most_ticks; ++tick) {
        for (uint32_t i = 0; i < joins_per_tick && host.players.size() < peers; ++i) {
            if (const Result<> joined = host.join(); !joined) {
                return joined;
            }
        }
        host.server->tick();
        host.clock.sleep_until(host.clock.now_ns() + period_ns);
        host.play();
        if (host.players.size() == peers &&
            std::ranges::all_of(host.players, [](const auto& player) { return player->visible() != 0; })) {
            return {};
        }
    }
    return fail("only {} of {} clients got in{}", host.server->counters().session.sessions, peers,
                host.warning());
}

uint64_t lost_datagrams(const Transport& transport) {
    const TransportCounters counters = transport.counters();
    return counters.dropped_receive_queue + counters.dropped_send;
}

/// The CPU time of every thread but this one, which includes the kernel's workers for io_uring.
int64_t other_threads_cpu_ns() {
    timespec process{};
    timespec thread{};
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &process);
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &thread);
    return (process.tv_sec - thread.tv_sec) * static_cast<int64_t>(ns_per_second) + process.tv_nsec -
           thread.tv_nsec;
}

Contender serving(LoopbackServer& host, Samples& samples) {
    const auto step = [&host, &samples](uint64_t) -> Result<> {
        samples.elsewhere_before_ns = other_threads_cpu_ns();
        host.server->tick();
        return {};
    };
    const auto record = [&host, &samples] {
        samples.build_ns.push_back(host.server->counters().last_replication_ns);
        samples.send_ns.push_back(host.server->counters().last_send_ns);
        // The clients have had their frame by now, so a send that outlasts the tick is in this too.
        samples.elsewhere_ns.push_back(static_cast<uint64_t>(
            std::max<int64_t>(other_threads_cpu_ns() - samples.elsewhere_before_ns, 0)));
        samples.all_ns.push_back(samples.build_ns.back() + samples.send_ns.back() +
                                 samples.elsewhere_ns.back());
        samples.receive_ns.push_back(host.server->counters().last_receive_ns);
    };
    const auto play = [&host, lost_before = lost_datagrams(host.transport())]() -> Result<> {
        host.clock.sleep_until(host.clock.now_ns() + period_ns);
        host.play();
        if (lost_datagrams(host.transport()) != lost_before || host.connected() != host.players.size()) {
            return fail("the server lost datagrams or clients, so its time would not be comparable{}",
                        host.warning());
        }
        return {};
    };
    return {.before = {}, .step = step, .after_timed = record, .check = play};
}

Totals totals_of(const LoopbackServer& host, const BareSender& bare) {
    return {host.server->counters().replication, host.transport().counters().sent_bytes,
            host.transport().counters().sent_datagrams, bare.delivered_bytes()};
}

Measurement describe(LoopbackServer& host, const Schedule& schedule, const Samples& samples,
                     const Timing& bare, const Totals& start, const Totals& end) {
    const auto gained = [&](uint64_t ReplicationCounters::* counter) {
        return end.replication.*counter - start.replication.*counter;
    };
    const uint64_t peers = host.players.size();
    const uint64_t bodies = host.simulation->settings().scene.bodies;
    const uint64_t snapshots = gained(&ReplicationCounters::snapshots);
    const uint64_t updates = gained(&ReplicationCounters::entity_updates);
    const uint64_t bytes = end.sent_bytes - start.sent_bytes;
    const auto us_per_snapshot = [&](const Timing& timing) {
        return quotient(timing.mean_ms * 1000 * schedule.timed_ticks, snapshots);
    };
    size_t visible = 0;
    for (const auto& player : host.players) {
        visible += player->visible();
    }
    const double timed_seconds = quotient(schedule.timed_ticks, LoopbackServer::tick_rate);
    const double entity_second_bytes = quotient(bytes, static_cast<double>(visible) * timed_seconds);
    const double session_bytes = quotient(host.server->session_memory_bytes(), peers);

    Measurement ours;
    ours.benchmark = "snapshots";
    ours.variant = fmt::format("{} bodies, {} peers", bodies, peers);
    ours.settings = {{"bodies", bodies},
                     {"peers", peers},
                     {"threads", uint64_t{host.workers.worker_count()}},
                     {"transport", std::string(host.transport().name())},
                     {"warmup_ticks", uint64_t{schedule.warmup_ticks}},
                     {"timed_ticks", uint64_t{schedule.timed_ticks}}};
    ours.timing = summarise(samples.all_ns);
    ours.hash = host.simulation->hash();
    const double over_bare = quotient(ours.timing.mean_ms, bare.mean_ms);
    ours.figures = {
        {"us_per_snapshot", us_per_snapshot(ours.timing)},
        {"over_bare", over_bare},
        {"snapshots", snapshots},
        {"truncated_snapshots", gained(&ReplicationCounters::truncated_snapshots)},
        {"sent_bytes", bytes},
        {"visible_entities", quotient(visible, peers)},
        {"updates_per_snapshot", quotient(updates, snapshots)},
        {"bytes_per_update", quotient(bytes, updates)},
        {"bytes_per_session", session_bytes},
        {"bytes_per_snapshot", quotient(bytes, snapshots)},
        {"datagrams_per_snapshot", quotient(end.sent_datagrams - start.sent_datagrams, snapshots)},
        {"snapshots_per_second", quotient(snapshots, static_cast<double>(peers) * timed_seconds)},
        {"bytes_per_entity_second", entity_second_bytes},
        {"receive_us_per_snapshot", us_per_snapshot(summarise(samples.receive_ns))}};
    ours.stages = {{"replication", summarise(samples.build_ns).median_ms},
                   {"send", summarise(samples.send_ns).median_ms},
                   {"other_threads", summarise(samples.elsewhere_ns).median_ms}};
    ours.peer = {
        "sendmmsg",
        bare,
        {{"us_per_snapshot", us_per_snapshot(bare)}, {"sent_bytes", end.bare_bytes - start.bare_bytes}},
        std::string(bare_caveat)};
    ours.summary = fmt::format(
        "{:.1f} us a snapshot on one thread, {:.2f} times a bare sendmmsg; {:.0f} entities in view, "
        "{:.1f} bytes a second for each, {:.1f} KiB a session",
        us_per_snapshot(ours.timing), over_bare, quotient(visible, peers), entity_second_bytes,
        session_bytes / 1024);
    return ours;
}

} // namespace

Result<Measurement> run_snapshots(const PhysicsOptions& options, uint32_t peers) {
    if (const Result<> reserved = reserve_descriptors(uint64_t{peers} * 2); !reserved) {
        return fail("{} peers need {} (or lower --peers)", peers, reserved.error().message);
    }
    SimulationSettings world = test::plain_settings();
    world.scene.name = "crowd";
    world.scene.bodies = options.bodies;
    world.tiers.enabled = false;
    SimulatedClock clock;
    auto bare = BareSender::open(peers);
    const auto created = LoopbackServer::create(world, peers, clock);
    if (!bare || !created) {
        return std::unexpected(bare ? created.error() : bare.error());
    }
    LoopbackServer& host = **created;
    if (const Result<> admitted = admit(host, peers); !admitted) {
        return std::unexpected(admitted.error());
    }
    // The sizes are noted where they arrive, which adds nothing to the server's time.
    for (uint32_t peer = 0; peer < peers; ++peer) {
        host.players[peer]->on_receive = [&bare, peer](std::span<const uint8_t> bytes) {
            bare->queue(peer, bytes.size());
        };
    }

    // Turns of one tick, because the bare side repeats the tick that the server has just sent.
    const Schedule schedule = as_asked({.warmup_ticks = 120, .timed_ticks = 180, .block_ticks = 1}, options);
    Samples samples;
    Totals start;
    std::array contenders{serving(host, samples), Contender{.before = [&](uint64_t) { bare->prepare(); },
                                                            .step = [&](uint64_t) { return bare->send(); },
                                                            .after_timed = {},
                                                            .check = [&] { return bare->drain(); }}};
    contenders[0].before = [&](uint64_t tick) {
        if (tick == schedule.warmup_ticks) {
            start = totals_of(host, *bare);
        }
    };
    const auto timings = measure(contenders, schedule);
    if (!timings) {
        return std::unexpected(timings.error());
    }
    return describe(host, schedule, samples, timings->back(), start, totals_of(host, *bare));
}

} // namespace lpl::bench
