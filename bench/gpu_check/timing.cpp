#include "checks.hpp"

namespace lpl::bench {
namespace {

Result<> time_one(const PhysicsOptions& physics, const SimulationSettings& settings, const Scene& scene,
                  std::string_view where, unsigned threads) {
    WorkerPool pool(threads);
    const auto simulation = Simulation::create(settings, scene, pool);
    if (!simulation) {
        return std::unexpected(simulation.error());
    }
    const GpuMetricValues& gpu = (*simulation)->backend().gpu;
    std::array<std::vector<uint64_t>, gpu_stage_names.size()> stage_ns;
    Contender contender = stepping(**simulation);
    contender.after_timed = [&] {
        for (size_t stage = 0; stage < stage_ns.size(); ++stage) {
            stage_ns.at(stage).push_back(gpu.last_stage_ns.at(stage));
        }
    };
    const auto timings = measure({&contender, 1}, schedule_for(physics));
    if (!timings) {
        return std::unexpected(timings.error());
    }
    fmt::print("{:<6} {:<15} {:>7} {:>9.3f} {:>9.3f}", physics.scene, where, threads,
               timings->front().median_ms, timings->front().p99_ms);
    for (size_t stage = 0; stage < stage_ns.size() && gpu.steps != 0; ++stage) {
        fmt::print("  {} {:.3f}", gpu_stage_names.at(stage), summarise(stage_ns.at(stage)).median_ms);
    }
    fmt::print("\n");
    (void)std::fflush(stdout);
    return {};
}

Result<> time_scene(const PhysicsOptions& physics, const GpuCheckOptions& options, unsigned cores) {
    const SimulationSettings on_cpu = settings_for(physics);
    const Result<Scene> scene = make_scene(on_cpu.scene);
    if (!scene) {
        return std::unexpected(scene.error());
    }
    Result<> timed;
    for (const bool mapped : {false, true}) {
        SimulationSettings on_device = on_cpu;
        on_device.backend = BackendKind::cuda;
        on_device.gpu = {.mapped_bodies = mapped ? UINT32_MAX : 0, .open_device = options.open_device};
        timed =
            timed ? time_one(physics, on_device, *scene, mapped ? "device, mapped" : "device, copied", cores)
                  : timed;
    }
    for (unsigned threads = 1; timed && threads < 2 * cores; threads *= 2) {
        timed = time_one(physics, on_cpu, *scene, "cpu", std::min(threads, cores));
    }
    return timed;
}

} // namespace

Result<> time_scenes(const GpuCheckOptions& options) {
    fmt::print(
        "\nA whole tick of {} bodies in ms, transfers included, and the medians of the device's stages:\n"
        "{:<6} {:<15} {:>7} {:>9} {:>9}\n",
        options.bodies, "scene", "on", "threads", "median", "p99");
    const unsigned cores = WorkerPool(0).worker_count();
    for (const SceneSchedule& each : physics_scenes) {
        if (Result<> timed = time_scene(scene_options(each.scene, options), options, cores); !timed) {
            return timed;
        }
    }
    return {};
}

} // namespace lpl::bench
