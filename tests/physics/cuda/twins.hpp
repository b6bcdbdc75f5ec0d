#pragma once

#include "support/countryside.hpp"
#include "support/plain_settings.hpp"

#include <catch2/catch.hpp>

namespace lpl::test {

inline SimulationSettings on_device(BackendKind kind = BackendKind::cuda_host, const GpuSettings& gpu = {}) {
    SimulationSettings settings = plain_settings();
    settings.world.max_entities = 400'000;
    settings.backend = kind;
    settings.gpu = gpu;
    return settings;
}

/// One scene on a device and on the CPU.
struct Twins {
    Twins(const Scene& scene, const SimulationSettings& settings, unsigned workers = 1)
        : cpu(scene, on_cpu(settings)), device(scene, settings, workers) {}

    /// Fails at the first tick after which they differ.
    void play(int ticks, const std::function<void(Stage&)>& run_tick = [](Stage& stage) { stage.run(1); }) {
        for (int tick = 0; tick < ticks; ++tick) {
            run_tick(cpu);
            run_tick(device);
            CAPTURE(cpu->tick());
            REQUIRE(device->hash() == cpu->hash());
            REQUIRE(device->counters().physics.contacts == cpu->counters().physics.contacts);
            REQUIRE(device->counters().physics.crowded_bodies == cpu->counters().physics.crowded_bodies);
            REQUIRE(device->counters().touch_overflow_ticks == cpu->counters().touch_overflow_ticks);
        }
    }

    [[nodiscard]] GpuMetricValues gpu() { return device->backend().gpu; }

    Stage cpu;
    Stage device;

private:
    static SimulationSettings on_cpu(SimulationSettings settings) {
        settings.backend = BackendKind::cpu;
        return settings;
    }
};

inline Scene built_in(const std::string& name, uint32_t bodies) {
    return make_scene({.name = name, .bodies = bodies, .seed = 1, .shuffle_seed = {}}).value();
}

} // namespace lpl::test
