// Built with exceptions: CLI11 reports by throwing.

#include "peers/peer.hpp"
#include "physics.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <charconv>

namespace lpl::bench {
namespace {

constexpr int exit_failure = 1;
constexpr int exit_usage = 2;
constexpr uint32_t max_ticks = 10'000'000;

int refuse(int status, std::string_view message) {
    fmt::print(stderr, "lpl-bench: {}\n", message);
    return status;
}

/// CLI11's own conversion reads -1 as a huge number and 010 as eight.
template <class Target>
void add_integer(CLI::App& app, const std::string& name, const std::string& help, uint64_t low, uint64_t high,
                 Target& target) {
    const auto store = [=, &target](const std::string& text) {
        uint64_t value = 0;
        const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
        if (error != std::errc{} || *end != '\0' || value < low || value > high) {
            throw CLI::ValidationError(
                name, fmt::format("'{}' is not a whole number from {} to {}", text, low, high));
        }
        target = value;
    };
    app.add_option_function<std::string>(name, store, help)->type_name("N");
}

void add_choice(CLI::App& app, const std::string& name, const std::string& help,
                const std::vector<std::string>& choices, auto& target) {
    app.add_option_function<std::string>(
           name, [&target](const std::string& text) { target = text; }, help)
        ->transform(CLI::IsMember(choices, CLI::ignore_case));
}

void add_common(CLI::App& app, PhysicsOptions& options, bool& json) {
    add_integer(app, "--bodies", "How many bodies (default: 100000)", 1, UINT32_MAX, options.bodies);
    add_integer(app, "--threads", "For both sides; 0 for all cores (default: 1)", 0, 256, options.threads);
    add_choice(app, "--peer", "Run this engine on the same scene, in turns with ours",
               {"jolt", "bullet", "none"}, options.peer);
    add_integer(app, "--warmup", "Ticks before the timed ones (default: the scene's)", 0, max_ticks,
                options.warmup_ticks);
    add_integer(app, "--ticks", "Timed ticks (default: the scene's)", 1, max_ticks, options.timed_ticks);
    app.add_flag("--json", json, "Print one JSON object");
}

void add_physics(CLI::App& app, PhysicsOptions& options) {
    std::vector<std::string> scenes(physics_scenes.size());
    std::ranges::transform(physics_scenes, scenes.begin(), &SceneSchedule::scene);
    add_choice(app, "--scene", "(default: crowd)", scenes, options.scene);
    add_choice(app, "--backend", "SIMD, or the scalar reference (default: cpu)", {"cpu", "scalar"},
               options.backend);
    add_integer(app, "--seed", "Of the scene (default: 1)", 0, UINT64_MAX, options.seed);
    add_integer(app, "--chunk", "A chunk's side in metres, a power of two", 1, UINT32_MAX,
                options.chunk_metres);
    add_integer(app, "--shuffle", "Insert the bodies in the order that this seed gives", 0, UINT64_MAX,
                options.shuffle_seed);
}

Result<std::string> report_physics(const PhysicsOptions& options, bool json) {
    const Result<Measurement> measurement = run_physics(options);
    if (!measurement) {
        return std::unexpected(measurement.error());
    }
    return json ? format_json(*measurement, describe_host())
                : format_table({&*measurement, 1}, describe_host()) + '\n' + format_details(*measurement);
}

Result<std::string> report_all(PhysicsOptions options, bool json) {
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
    return json ? format_json(measurements, describe_host()) : format_table(measurements, describe_host());
}

int run(int argc, char** argv) {
    CLI::App app("Benchmarks of lplserverd.", "lpl-bench");
    app.set_version_flag("--version", "lpl-bench " LPL_VERSION);
    app.require_subcommand(0, 1);

    PhysicsOptions options;
    bool json = false;
    CLI::App& physics = *app.add_subcommand("physics", "Time the simulation step on one scene");
    add_physics(physics, options);
    add_common(physics, options, json);
    CLI::App& all =
        *app.add_subcommand("all", "Run every benchmark beside the best peer, and print one table");
    add_common(all, options, json);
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

    const Result<std::string> report =
        all.parsed() ? report_all(options, json) : report_physics(options, json);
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
