// Built with exceptions: CLI11 reports by throwing.

#include "flags.hpp"
#include "hibernation.hpp"
#include "peers/peer.hpp"
#include "physics.hpp"
#include "queries.hpp"
#include "scaling.hpp"
#include "soak.hpp"

namespace lpl::bench {
namespace {

constexpr uint32_t max_ticks = 10'000'000;

int refuse(int status, std::string_view message) {
    fmt::print(stderr, "lpl-bench: {}\n", message);
    return status;
}

CLI::App& add_benchmark(CLI::App& app, const std::string& name, const std::string& help,
                        PhysicsOptions& options, bool& json) {
    CLI::App& benchmark = *app.add_subcommand(name, help);
    add_integer(benchmark, "--bodies", "How many bodies (default: 100000)", 1, WorldSettings::most_entities,
                options.bodies);
    benchmark.add_flag("--json", json, "Print one JSON object");
    return benchmark;
}

void add_sides(CLI::App& app, PhysicsOptions& options) {
    add_integer(app, "--threads", "For both sides; 0 for all cores (default: 1)", 0, 256, options.threads);
    add_choice(app, "--peer", "Run this engine on the same scene, in turns with ours",
               {"jolt", "bullet", "none"}, options.peer);
}

void add_schedule(CLI::App& app, PhysicsOptions& options) {
    add_integer(app, "--warmup", "Ticks before the timed ones (default: the scene's)", 0, max_ticks,
                options.warmup_ticks);
    add_integer(app, "--ticks", "Timed ticks (default: the scene's)", 1, max_ticks, options.timed_ticks);
}

void add_physics(CLI::App& app, PhysicsOptions& options) {
    std::vector<std::string> scenes(physics_scenes.size());
    std::ranges::transform(physics_scenes, scenes.begin(), &SceneSchedule::scene);
    add_choice(app, "--scene", "(default: crowd)", scenes, options.scene);
    add_choice(app, "--backend", "Where physics runs (default: cpu)", {"cpu", "scalar", "cuda", "cuda-host"},
               options.backend);
    add_integer(app, "--seed", "Of the scene (default: 1)", 0, UINT64_MAX, options.seed);
    add_integer(app, "--chunk", "A chunk's side in metres, a power of two", 1, UINT32_MAX,
                options.chunk_metres);
    add_integer(app, "--shuffle", "Insert the bodies in the order that this seed gives", 0, UINT64_MAX,
                options.shuffle_seed);
}

Result<std::string> report_one(const Result<Measurement>& measurement, bool json) {
    if (!measurement) {
        return std::unexpected(measurement.error());
    }
    return json ? format_json(*measurement, describe_host())
                : format_table({&*measurement, 1}, describe_host()) + '\n' + format_details(*measurement);
}

Result<std::string> report_many(const Result<std::vector<Measurement>>& measurements, bool json) {
    if (!measurements) {
        return std::unexpected(measurements.error());
    }
    return json ? format_json(*measurements, describe_host()) : format_table(*measurements, describe_host());
}

// All but the soak, which takes minutes by itself.
Result<std::vector<Measurement>> run_all(PhysicsOptions options, bool json) {
    std::vector<Measurement> measurements;
    for (const SceneSchedule& schedule : physics_scenes) {
        options.scene = schedule.scene;
        if (!json) {
            fmt::print(stderr, "running physics {}\n", options.scene);
        }
        Result<Measurement> measurement = run_physics(options);
        if (!measurement) {
            return std::unexpected(measurement.error());
        }
        measurements.push_back(std::move(*measurement));
    }
    if (!json) {
        fmt::print(stderr, "running scaling, hibernation and queries\n");
    }
    options.scene = "crowd";
    const Result<Measurement> scaling = run_scaling(options);
    if (!scaling) {
        return std::unexpected(scaling.error());
    }
    measurements.push_back(*scaling);
    const Result<Measurement> hibernation = run_hibernation(options);
    if (!hibernation) {
        return std::unexpected(hibernation.error());
    }
    measurements.push_back(*hibernation);
    const Result<std::vector<Measurement>> queries = run_queries(options);
    if (!queries) {
        return std::unexpected(queries.error());
    }
    measurements.insert(measurements.end(), queries->begin(), queries->end());
    return measurements;
}

int run(int argc, char** argv) {
    CLI::App app("Benchmarks of lplserverd.", "lpl-bench");
    app.set_version_flag("--version", "lpl-bench " LPL_VERSION);
    app.require_subcommand(0, 1);

    PhysicsOptions options;
    bool json = false;
    CLI::App& physics = add_benchmark(app, "physics", "Time the simulation step on one scene", options, json);
    add_physics(physics, options);
    add_sides(physics, options);
    add_schedule(physics, options);
    CLI::App& scaling = add_benchmark(
        app, "scaling", "Compare one thread with two, and with ten times the bodies", options, json);
    add_physics(scaling, options);
    add_schedule(scaling, options);
    CLI::App& hibernation =
        add_benchmark(app, "hibernation",
                      "Time a tenth of the bodies with and without ten times them hibernated", options, json);
    add_schedule(hibernation, options);
    uint32_t minutes = 10;
    CLI::App& soak =
        add_benchmark(app, "soak", "Watch chunks, memory and tick time over a long run", options, json);
    add_physics(soak, options);
    add_integer(soak, "--minutes", "Of simulated time (default: 10)", 1, 100'000, minutes);
    const CLI::App& queries = add_benchmark(app, "queries", "Time the spatial queries", options, json);
    CLI::App& all = add_benchmark(
        app, "all", "Run all but the soak, beside the best peer, and print one table", options, json);
    add_sides(all, options);
    add_schedule(all, options);
    try {
        app.parse(argc, argv);
    } catch (const CLI::Success& request) {
        return app.exit(request);
    } catch (const CLI::ParseError& error) {
        return refuse(exit_usage, fmt::format("{} (see --help)", error.what()));
    }
    if (app.get_subcommands().empty()) {
        return refuse(exit_usage, "name a benchmark, or 'all' (see --help)");
    }
    if (options.peer == "none") {
        options.peer.reset();
    } else if (!options.peer && all.parsed()) {
        options.peer = default_peer();
    }

    Result<std::string> report;
    if (physics.parsed()) {
        report = report_one(run_physics(options), json);
    } else if (scaling.parsed()) {
        report = report_one(run_scaling(options), json);
    } else if (hibernation.parsed()) {
        report = report_one(run_hibernation(options), json);
    } else if (soak.parsed()) {
        report = report_many(run_soak(options, minutes), json);
    } else if (queries.parsed()) {
        report = report_many(run_queries(options), json);
    } else {
        report = report_many(run_all(options, json), json);
    }
    if (!report) {
        return refuse(exit_failure, report.error().message);
    }
    fmt::print("{}", *report);
    return std::fflush(stdout) == 0 ? 0 : refuse(exit_failure, "cannot write the report");
}

} // namespace
} // namespace lpl::bench

int main(int argc, char** argv) {
    try {
        return lpl::bench::run(argc, argv);
    } catch (const std::exception& error) {
        (void)std::fprintf(stderr, "lpl-bench: %s\n", error.what());
        return lpl::bench::exit_failure;
    }
}
