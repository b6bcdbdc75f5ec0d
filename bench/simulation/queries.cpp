#include "simulation/queries.hpp"

#include "core/maths/random.hpp"
#include "sim/simulation.hpp"
#include "world/query/query.hpp"

#include <algorithm>

namespace lpl::bench {
namespace {

constexpr uint32_t queries_per_tick = 1000;
constexpr Schedule query_schedule{.warmup_ticks = 1, .timed_ticks = 9, .block_ticks = 2};

// Each returns a number that depends on its answer.
struct Kind {
    std::string_view name;
    uint64_t (*ask)(const World& world, WideVec3 at, Vec3 heading);
};

uint64_t entity_of(const std::optional<Hit>& hit) {
    return hit ? static_cast<uint64_t>(hit->entity) : 0;
}

constexpr std::array<Kind, 5> kinds{{
    {"box",
     [](const World& world, WideVec3 at, Vec3) -> uint64_t {
         std::array<EntityId, 256> ids;
         return query_box(world, Box{at, at}.grown(metres(5)), ids).size();
     }},
    {"sphere",
     [](const World& world, WideVec3 at, Vec3) -> uint64_t {
         std::array<EntityId, 256> ids;
         return query_sphere(world, at, 5_fx, ids).size();
     }},
    {"nearest",
     [](const World& world, WideVec3 at, Vec3) -> uint64_t {
         std::array<Neighbour, 8> nearest;
         const std::span<Neighbour> found = query_nearest(world, at, 100_fx, nearest);
         return found.empty() ? 0 : found.back().distance_squared;
     }},
    {"ray", [](const World& world, WideVec3 at,
               Vec3 heading) { return entity_of(query_ray(world, at, heading * 100_fx)); }},
    {"sweep",
     [](const World& world, WideVec3 at, Vec3 heading) {
         return entity_of(query_sweep(world, at, {0.3_fx, 0.3_fx, 0.3_fx}, heading * 10_fx));
     }},
}};

// The worst case for a scan: a lattice of cubes, 2 m apart, that fills one chunk and goes up from there.
Scene dense_scene(uint32_t bodies, uint32_t chunk_metres) {
    const uint32_t side = chunk_metres / 2;
    Scene scene;
    for (uint32_t index = 0; index < bodies; ++index) {
        BodyDef body;
        body.position = {metres(index % side * 2 + 1), metres(index / side / side * 2 + 1),
                         metres(index / side % side * 2 + 1)};
        body.traits = trait::weightless | trait::sleepless;
        scene.add(body);
    }
    Random random(1);
    // In a world in motion, rows are in no order of place.
    for (uint32_t count = bodies; count > 1; --count) {
        std::swap(scene.bodies[count - 1], scene.bodies[random.below(count)]);
    }
    return scene;
}

// The first step of building a Morton-sorted octree over the fullest chunk, which would be due in each tick
// in which it moved and was queried.
void sort_by_morton_key(const Chunk& chunk, std::vector<uint64_t>& keys) {
    keys.clear();
    for (uint32_t row = 0; row < chunk.size(); ++row) {
        const Vec3 at = chunk.vector(column::position, row);
        keys.push_back(morton_key({at.x.raw >> LPL_FIXED_BITS, at.z.raw >> LPL_FIXED_BITS}) << 24 | row);
    }
    std::ranges::sort(keys);
}

Result<Measurement> measure_in(const World& world, std::string_view layout, uint64_t seed) {
    std::vector<std::pair<WideVec3, Vec3>> probes;
    Measurement measurement;
    std::vector<Contender> contenders;
    const auto pick_probes = [&](uint64_t tick) {
        Random random(seed, tick, 0);
        probes.clear();
        while (probes.size() < queries_per_tick) {
            // Beside a body, so that the queries go where the bodies are.
            const EntityView body = world.find(World::id_for(0, random.below(world.entity_count())));
            const SinCos turn = sin_cos({static_cast<uint32_t>(random.next())});
            const Vec3 heading{turn.sin, 0_fx, turn.cos};
            probes.emplace_back(body.position() + widen(heading * 1.2_fx), heading);
        }
    };
    for (const Kind& kind : kinds) {
        const auto ask_all = [&](uint64_t) {
            for (const auto& [at, heading] : probes) {
                measurement.hash = mix64(measurement.hash + kind.ask(world, at, heading));
            }
            return Result<>{};
        };
        contenders.push_back({.before = pick_probes, .step = ask_all, .after_timed = {}});
    }
    const Chunk* fullest = world.find(World::id_for(0, 0)).chunk;
    world.for_each_chunk(
        [&](const Chunk& chunk) { fullest = chunk.size() > fullest->size() ? &chunk : fullest; });
    std::vector<uint64_t> keys;
    const auto sort = [&](uint64_t) {
        sort_by_morton_key(*fullest, keys);
        return Result<>{};
    };
    contenders.push_back({.before = {}, .step = sort, .after_timed = {}});

    const auto timings = measure(contenders, query_schedule);
    if (!timings) {
        return std::unexpected(timings.error());
    }
    measurement.benchmark = "queries";
    measurement.variant =
        fmt::format("{}, {} bodies, {} boxes", layout, world.entity_count(), queries_per_tick);
    measurement.settings = {{"scene", std::string(layout)},
                            {"bodies", uint64_t{world.entity_count()}},
                            {"fullest_chunk", uint64_t{fullest->size()}}};
    measurement.timing = timings->front();
    measurement.summary = "microseconds each:";
    for (size_t kind = 0; kind < kinds.size(); ++kind) {
        const double each_us = (*timings)[kind].median_ms * 1000 / queries_per_tick;
        measurement.figures.push_back({fmt::format("{}_us", kinds[kind].name), each_us});
        measurement.summary += fmt::format(" {} {:.2f},", kinds[kind].name, each_us);
    }
    const double sort_us = timings->back().median_ms * 1000;
    measurement.figures.push_back({"morton_sort_us", sort_us});
    measurement.summary += fmt::format(" and {:.0f} to sort a chunk of {}", sort_us, fullest->size());
    return measurement;
}

} // namespace

Result<std::vector<Measurement>> run_queries(const PhysicsOptions& options) {
    std::vector<Measurement> measurements;
    for (const std::string_view layout : {"crowd", "idle", "dense"}) {
        SimulationSettings settings = settings_for(options);
        settings.scene.name = layout;
        Result<Scene> scene = layout == "dense" ? dense_scene(options.bodies, settings.world.chunk_metres)
                                                : make_scene(settings.scene);
        if (!scene) {
            return std::unexpected(scene.error());
        }
        WorkerPool pool(1);
        const auto simulation = Simulation::create(settings, std::move(*scene), pool);
        if (!simulation) {
            return std::unexpected(simulation.error());
        }
        // Long enough for the idle to fall asleep. The lattice would stay as it is.
        for (int tick = 0; tick < 40 && layout != "dense"; ++tick) {
            (*simulation)->step({});
        }
        Result<Measurement> measurement = measure_in((*simulation)->world(), layout, options.seed);
        if (!measurement) {
            return std::unexpected(measurement.error());
        }
        measurements.push_back(std::move(*measurement));
    }
    return measurements;
}

} // namespace lpl::bench
