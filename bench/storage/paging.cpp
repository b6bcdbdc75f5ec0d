#include "storage/kept_world.hpp"
#include "storage/storage.hpp"
#include "support/plain_settings.hpp"

#include <fstream>
#include <thread>
#include <unistd.h>

namespace lpl::bench {
namespace {

constexpr PlayerId walker{1};
// The walk is fast and its ticks are close, which leaves the disk less time than any game would.
constexpr Fixed32 walk_speed = 100_fx;
constexpr uint64_t period_ns = ns_per_ms;

double resident_mib() {
    uint64_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    return static_cast<double>(pages * static_cast<uint64_t>(getpagesize())) / (1 << 20);
}

// A road along x through a band of `crowd` 256 m wide, so that the walk passes all of it.
Scene make_band(uint32_t bodies, uint64_t seed) {
    constexpr uint32_t across = 64;
    Scene scene;
    Random random(seed);
    for (uint32_t index = 0; index < bodies; ++index) {
        BodyDef body;
        body.position = {metres(4 * int64_t{index / across}) + random.between(0, metres(2)), metres(1) / 2,
                         metres(4 * (int64_t{index % across} - across / 2)) + random.between(0, metres(2))};
        scene.add_wanderer(body, 3_fx, seed);
    }
    scene.spawn_areas.push_back({});
    return scene;
}

} // namespace

Result<Measurement> run_paging(const PhysicsOptions& options) {
    // The walker's surroundings must fit.
    const uint32_t limit = std::clamp(options.bodies / 2, 25'000U, WorldSettings::most_entities / 10);
    const uint32_t bodies = 10 * limit;
    SimulationSettings settings = test::plain_settings();
    settings.world.max_entities = limit;
    settings.tiers.enabled = true;
    settings.avatar.rules.walk_speed = walk_speed.raw;
    settings.avatar.collides_with = 0;
    WorkerPool pool(options.threads);
    KeptWorld world(settings, {.folder = {}, .keep_minutes = 0, .page_after_seconds = 5}, pool);
    Scene scene = make_band(bodies, options.seed);
    const int64_t end_x = scene.bodies.back().body.position.x;
    if (const Result<> made = then(world.create(std::move(scene)), [&] { return world.load(); }); !made) {
        return std::unexpected(made.error());
    }

    Simulation& simulation = world.simulation();
    Frame frame;
    frame.joins = {walker};
    frame.inputs = {{walker, {}}};
    frame.inputs[0].input.move_x = INT16_MAX;
    const auto whole_ticks = static_cast<uint64_t>(end_x * 60 / walk_speed.raw);
    std::vector<uint64_t> ticks_ns;
    // The most in the second tenth of the walk, and in all the rest.
    double early_mib = 0;
    double later_mib = 0;
    uint32_t most_resident = 0;
    uint64_t first_waits = 0;
    for (int64_t x = 0; x < end_x && ticks_ns.size() < options.timed_ticks.value_or(2 * whole_ticks);) {
        const uint64_t start_ns = stopwatch_ns();
        world.step(frame);
        ticks_ns.push_back(stopwatch_ns() - start_ns);
        frame.page_ins.clear();
        frame.page_outs.clear();
        x = simulation.world().find(simulation.avatar_of(walker)).position().x;
        most_resident = std::max(most_resident, simulation.world().entity_count());
        first_waits = x == 0 ? world.recorder().counters().waiting_ticks : first_waits;
        if (ticks_ns.size() % 30 == 0 && x > end_x / 10) {
            double& most = x < end_x / 5 ? early_mib : later_mib;
            most = std::max(most, resident_mib());
        }
        std::this_thread::sleep_for(
            std::chrono::nanoseconds(period_ns - std::min(ticks_ns.back(), period_ns)));
    }
    const SimulationCounters counters = simulation.counters();
    if (counters.entities + counters.paged_entities != uint64_t{bodies} + 1) {
        return fail("the world has {} entities, and had {}", counters.entities + counters.paged_entities,
                    bodies + 1);
    }

    const StorageCounters storage = world.recorder().counters();
    Measurement measurement;
    measurement.benchmark = "paging";
    measurement.variant = fmt::format("{} bodies, room for {}", bodies, limit);
    measurement.settings = {{"threads", uint64_t{pool.worker_count()}},
                            {"timed_ticks", uint64_t{ticks_ns.size()}}};
    measurement.timing = summarise(ticks_ns);
    measurement.hash = simulation.hash();
    measurement.figures = {
        {"walked_metres", to_double(simulation.world().find(simulation.avatar_of(walker)).position().x)},
        {"early_mib", early_mib},
        {"later_mib", later_mib},
        {"most_resident", uint64_t{most_resident}},
        {"pages_in", storage.pages_in},
        {"pages_out", storage.pages_out},
        {"waiting_ticks", storage.waiting_ticks - first_waits}};
    measurement.summary = fmt::format(
        "the process has at most {:.1f} MiB early in the walk, and {:.1f} later", early_mib, later_mib);
    return measurement;
}

} // namespace lpl::bench
