#include "plugin/plugin.hpp"

#include "plugin/recharge.h"
#include "plugin_host/game/game.hpp"
#include "plugin_host/plugins.hpp"
#include "sim/simulation.hpp"
#include "support/plain_settings.hpp"

namespace lpl::bench {
namespace {

struct Case {
    std::string_view variant;
    /// With nothing else in a tick the columns stay in the cache, and the host's share is at its largest.
    bool moving;
    /// Otherwise half of the entities, at random, lack the component.
    bool on_all;
};

struct Battery {
    explicit Battery(const Schema& schema)
        : present{schema.find("battery")->place}, charge{schema.find("battery.charge")->place},
          rate{schema.find("battery.rate")->place}, capacity{schema.find("battery.capacity")->place} {}

    void install(World& world, bool on_all) const {
        world.for_each_chunk([&](Chunk& chunk) {
            world.add_group(chunk, present.group);
            for (uint32_t row = 0; row < chunk.size(); ++row) {
                if (Random random(static_cast<uint64_t>(chunk[column::id][row]));
                    on_all || random.below(2) == 0) {
                    chunk[present][row] = 1;
                    chunk[rate][row] = random.between(1, 100);
                    chunk[capacity][row] = random.between(1000, 100'000);
                }
            }
        });
    }

    /// It is told whether every entity has the component, which the host must find out.
    void run(World& world, Scratch<Chunk*>& chunks, bool on_all) const {
        chunks.clear();
        world.for_each_chunk([&](Chunk& chunk) {
            if (chunk.has(present.group)) {
                chunks.push_back(&chunk);
            }
        });
        world.pool().parallel_for(chunks.size(), [&](size_t index, unsigned worker) {
            Chunk& chunk = *chunks[index];
            if (on_all) {
                recharge(chunk[charge], chunk[rate], chunk[capacity], chunk.size());
            } else {
                run_where_present(chunk[present], chunk[charge], chunk[rate], chunk[capacity], chunk.size());
            }
            world.mark_changed(worker, chunk);
        });
    }

    static void run_where_present(const uint8_t* has, int32_t* __restrict charges, const int32_t* rates,
                                  const int32_t* capacities, uint32_t count) {
        for (uint32_t row = 0; row < count; ++row) {
            const int32_t next = recharged(charges[row], rates[row], capacities[row]);
            charges[row] = has[row] != 0 ? next : charges[row];
        }
    }

    Column<uint8_t> present;
    Column<int32_t> charge, rate, capacity;
};

/// Steps the simulation, and keeps the time of those systems.
Contender timing(Simulation& simulation, std::vector<std::string_view> systems,
                 std::vector<uint64_t>& samples_ns) {
    Contender contender = stepping(simulation);
    contender.after_timed = [&simulation, &samples_ns, systems = std::move(systems)] {
        uint64_t& sum_ns = samples_ns.emplace_back();
        for (const SystemTiming& system : simulation.timings()) {
            sum_ns += std::ranges::count(systems, system.name) != 0 ? system.last_ns : 0;
        }
    };
    return contender;
}

Result<Measurement> run_case(const PhysicsOptions& options, Plugins& plugins, const Case& chosen) {
    SimulationSettings settings = test::plain_settings();
    plugins.declarations().apply_to(settings);
    settings.scene = {.name = "crowd", .bodies = options.bodies, .seed = options.seed, .shuffle_seed = {}};
    settings.world.max_entities = options.bodies;
    Result<Scene> scene = make_scene(settings.scene);
    if (!scene) {
        return std::unexpected(scene.error());
    }
    if (!chosen.moving) {
        scene->wanderers.clear();
        std::ranges::for_each(scene->bodies, [](PlacedBody& placed) { placed.body.traits = trait::fixed; });
    }
    WorkerPool pool(options.threads);
    const auto hosted = Simulation::create(settings, *scene, pool);
    const auto built_in = Simulation::create(settings, std::move(*scene), pool);
    if (!hosted || !built_in) {
        return std::unexpected(hosted ? built_in.error() : hosted.error());
    }
    const Battery battery(settings.schema);
    battery.install((*hosted)->world(), chosen.on_all);
    battery.install((*built_in)->world(), chosen.on_all);
    Scratch<Chunk*> chunks;
    const auto game = Game::install(plugins, **hosted, false);
    const auto added = (*built_in)->add_system(
        {.name = "recharge", .reads = {"world.id"}, .writes = {"world.battery.charge"}, .run = [&](SystemId) {
             battery.run((*built_in)->world(), chunks, chosen.on_all);
         }});
    if (!game || !added) {
        return std::unexpected(game ? added.error() : game.error());
    }

    const Schedule schedule = as_asked({.warmup_ticks = 60, .timed_ticks = 300}, options);
    std::vector<uint64_t> hosted_ns;
    std::vector<uint64_t> built_in_ns;
    // The plugin is charged for the flush at the end of its phase too.
    if (const auto ran = measure(std::array{timing(**hosted, {"recharge.run", "commands"}, hosted_ns),
                                            timing(**built_in, {"recharge"}, built_in_ns)},
                                 schedule);
        !ran) {
        return std::unexpected(ran.error());
    }
    if ((*hosted)->hash() != (*built_in)->hash()) {
        return fail("the plugin and the built-in loop gave different worlds");
    }

    Measurement measurement;
    measurement.benchmark = "plugin";
    measurement.variant = chosen.variant;
    measurement.settings = {{"bodies", uint64_t{options.bodies}}, {"threads", uint64_t{pool.worker_count()}}};
    measurement.timing = summarise(std::move(hosted_ns));
    measurement.hash = (*hosted)->hash();
    const double built_in_ms = summarise(std::move(built_in_ns)).median_ms;
    const double ratio = measurement.timing.median_ms / built_in_ms;
    measurement.figures = {{"built_in_ms_per_tick", built_in_ms}, {"ratio", ratio}};
    measurement.summary =
        fmt::format("{:.2f} times the {:.3f} ms of the same loop built in", ratio, built_in_ms);
    return measurement;
}

} // namespace

Result<std::vector<Measurement>> run_plugin(const PhysicsOptions& options) {
    const auto plugins = Plugins::load({.load = {LPL_RECHARGE}, .options = {}}, {});
    if (!plugins) {
        return std::unexpected(plugins.error().front());
    }
    std::vector<Measurement> all;
    for (const Case& chosen :
         {Case{"crowd", true, true}, Case{"static", false, true}, Case{"crowd, on half", true, false}}) {
        Result<Measurement> measurement = run_case(options, **plugins, chosen);
        if (!measurement) {
            return std::unexpected(measurement.error());
        }
        all.push_back(std::move(*measurement));
    }
    return all;
}

} // namespace lpl::bench
