#include "storage/kept_world.hpp"
#include "storage/storage.hpp"

#include <thread>

namespace lpl::bench {
namespace {

constexpr uint64_t checkpoints_timed = 3;
constexpr size_t ticks_between = 20;

double to_ms(uint64_t ns) {
    return static_cast<double>(ns) / ns_per_ms;
}

} // namespace

Result<Measurement> run_checkpoint(const PhysicsOptions& options) {
    PhysicsOptions large = options;
    large.bodies = std::min(options.bodies * 10, WorldSettings::most_entities);
    const SimulationSettings settings = settings_for(large);
    WorkerPool pool(options.threads);
    KeptWorld world(settings, {}, pool);
    if (const Result<> made = then(
            then(make_scene(settings.scene), [&](Scene scene) { return world.create(std::move(scene)); }),
            [&] { return world.load(); });
        !made) {
        return std::unexpected(made.error());
    }
    Frame frame;
    for (uint32_t tick = schedule_for(options).warmup_ticks; tick != 0; --tick) {
        world.step(frame);
    }

    // The host's speed swings by more than a checkpoint adds, so each tick is held against its own step. The
    // step's time in ticks with and without one under way shows what the other threads take from it.
    std::vector<uint64_t> steps_ns[2];
    uint64_t worst_ns = 0;
    double worst_share = 0;
    const uint64_t first = world.recorder().counters().checkpoints;
    // The first of a process writes everything.
    const uint64_t full_bytes = world.recorder().counters().last_checkpoint_bytes;
    while (world.recorder().counters().checkpoints < first + checkpoints_timed) {
        const StorageCounters before = world.recorder().counters();
        if (before.failing) {
            return fail("the store in the temporary folder cannot be written");
        }
        // As for `ctl save`, which copies at least as much in a tick as a checkpoint that is due.
        if (!before.checkpointing && steps_ns[0].size() >= ticks_between * (before.checkpoints - first + 1)) {
            world.recorder().save();
        }
        const uint64_t start_ns = stopwatch_ns();
        world.step(frame);
        const uint64_t added_ns = world.timeline().counters().last_storage_ns;
        const uint64_t step_ns = stopwatch_ns() - start_ns - added_ns;
        steps_ns[before.checkpointing ? 1 : 0].push_back(step_ns);
        worst_ns = std::max(worst_ns, added_ns);
        worst_share = std::max(worst_share, static_cast<double>(added_ns) / static_cast<double>(step_ns));
        // A daemon sleeps out the rest of its period, which is when the other threads have the cores.
        std::this_thread::sleep_for(
            std::chrono::nanoseconds(ns_per_second / 60 - std::min(step_ns + added_ns, ns_per_second / 60)));
    }
    const uint64_t bytes = std::max(full_bytes, world.recorder().counters().last_checkpoint_bytes);
    const uint64_t hash = world.simulation().hash();
    if (const Result<> finished = world.recorder().finish(); !finished) {
        return std::unexpected(finished.error());
    }
    world.close();
    const uint64_t start_ns = stopwatch_ns();
    if (const Result<> loaded = world.load(); !loaded || world.simulation().hash() != hash) {
        return loaded ? fail("the world that was loaded is not the one that was saved")
                      : std::unexpected(loaded.error());
    }
    const double load_seconds = to_ms(stopwatch_ns() - start_ns) / 1000;

    Measurement measurement;
    measurement.benchmark = "checkpoint";
    measurement.variant = fmt::format("{} {}", large.scene, large.bodies);
    measurement.settings = {{"threads", uint64_t{pool.worker_count()}}, {"bodies", uint64_t{large.bodies}}};
    measurement.timing = summarise(steps_ns[1]);
    measurement.hash = hash;
    const double bytes_per_body = static_cast<double>(bytes) / large.bodies;
    measurement.figures = {{"most_added_ms", to_ms(worst_ns)},
                           {"most_added_share", worst_share},
                           {"between_ms_per_tick", summarise(steps_ns[0]).median_ms},
                           {"stored_bytes_per_body", bytes_per_body},
                           {"load_seconds", load_seconds}};
    measurement.summary =
        fmt::format("adds at most {:.0f}% to a tick; {:.1f} bytes a body; loads in {:.2f} s",
                    100 * worst_share, bytes_per_body, load_seconds);
    return measurement;
}

} // namespace lpl::bench
