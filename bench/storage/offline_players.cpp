#include "storage/kept_world.hpp"
#include "storage/storage.hpp"
#include "support/plain_settings.hpp"

#include <malloc.h>
#include <thread>

namespace lpl::bench {
namespace {

constexpr uint64_t joins_per_tick = 256;
constexpr uint64_t sampled_players = 200;

// Scattered, as a back end's are.
PlayerId nth_player(uint64_t number) {
    return PlayerId{mix64(number)};
}

Result<> await_record(KeptWorld& world, PlayerId player) {
    PlayerLookup stored = world.timeline().look_up(player);
    for (; stored.state == PlayerLookup::State::waiting; stored = world.timeline().look_up(player)) {
        std::this_thread::yield();
    }
    return stored.error != nullptr ? std::unexpected(*stored.error) : Result<>();
}

/// Has the players from `first` up to `end` join and leave, and stops the world once all are in the store.
Result<> add_players(KeptWorld& world, uint64_t first, uint64_t end) {
    const Simulation& simulation = world.simulation();
    Frame frame;
    while (simulation.counters().stored_players < end) {
        frame.clear();
        for (const Players::Player& player : simulation.players().all()) {
            frame.leaves.push_back(player.id);
        }
        for (; first < end && frame.joins.size() < joins_per_tick; ++first) {
            frame.joins.push_back(nth_player(first));
            (void)world.timeline().look_up(frame.joins.back());
        }
        for (const PlayerId player : frame.joins) {
            if (Result<> found = await_record(world, player); !found) {
                return found;
            }
        }
        world.step(frame);
        if (world.recorder().counters().write_errors != 0) {
            return fail("the store in the temporary folder cannot be written");
        }
    }
    const Result<> finished = world.recorder().finish();
    world.close();
    return finished;
}

struct TimedStart {
    double seconds = 0;
    double heap_mib = 0;
};

double heap_mib() {
    const struct mallinfo2 heap = mallinfo2();
    return static_cast<double>(heap.uordblks + heap.hblkhd) / (1 << 20);
}

/// Up to the end of the first tick, and of the store's first look for what has expired.
Result<TimedStart> time_start(KeptWorld& world) {
    const double before_mib = heap_mib();
    const uint64_t start_ns = stopwatch_ns();
    const Result<> started = then(world.load(), [&] {
        Frame frame;
        world.step(frame);
        return world.recorder().flush();
    });
    return then(started, [&] {
        return TimedStart{static_cast<double>(stopwatch_ns() - start_ns) / ns_per_second,
                          heap_mib() - before_mib};
    });
}

/// The time from asking for each of some players to the end of the tick in which they have their avatar.
Result<std::vector<uint64_t>> time_returns(KeptWorld& world, uint64_t players) {
    std::vector<uint64_t> times_ns;
    const uint64_t count = std::min(players, sampled_players);
    for (uint64_t index = 0; index < count; ++index) {
        Frame frame;
        const PlayerId player = nth_player(index * players / count);
        frame.joins = {player};
        const uint64_t start_ns = stopwatch_ns();
        if (const Result<> found = await_record(world, player); !found) {
            return std::unexpected(found.error());
        }
        world.step(frame);
        times_ns.push_back(stopwatch_ns() - start_ns);
        if (world.simulation().players().returned().size() != 1) {
            return fail("player {} did not get their avatar back", static_cast<uint64_t>(player));
        }
    }
    return times_ns;
}

} // namespace

Result<Measurement> run_offline_players(const PhysicsOptions& options) {
    const uint64_t players = std::max(options.bodies, 10U);
    SimulationSettings settings = test::plain_settings();
    settings.max_absent_players = 0;
    settings.avatar.collides_with = 0;
    WorkerPool pool(options.threads);
    KeptWorld world(settings, {.folder = {}, .sync_ms = 1000}, pool);
    Scene scene;
    scene.spawn_areas.push_back({{}, 200_fx, 200_fx});
    const Result<> made = then(world.create(std::move(scene)), [&] { return world.load(); });
    const auto grow = [&](uint64_t first, uint64_t end) {
        return then(add_players(world, first, end), [&] { return time_start(world); });
    };
    const Result<TimedStart> small = then(made, [&] { return grow(0, players / 10); });
    const Result<TimedStart> large = then(small, [&](TimedStart) { return grow(players / 10, players); });
    const auto returns_ns = then(large, [&](TimedStart) { return time_returns(world, players); });
    if (!returns_ns) {
        return std::unexpected(returns_ns.error());
    }

    Measurement measurement;
    measurement.benchmark = "offline-players";
    measurement.variant = fmt::format("{} players", players);
    measurement.settings = {{"players", players}};
    measurement.timing = summarise(*returns_ns);
    measurement.hash = world.simulation().hash();
    measurement.figures = {{"start_seconds", large->seconds},
                           {"small_start_seconds", small->seconds},
                           {"heap_mib", large->heap_mib},
                           {"small_heap_mib", small->heap_mib},
                           {"stored_bytes_per_player", world.recorder().counters().size_bytes / players}};
    measurement.summary =
        fmt::format("a start takes {:.3f} s and {:.1f} MiB, and with a tenth of them {:.3f} s and {:.1f} MiB",
                    large->seconds, large->heap_mib, small->seconds, small->heap_mib);
    return measurement;
}

} // namespace lpl::bench
