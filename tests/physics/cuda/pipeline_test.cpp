#include "physics/cuda/twins.hpp"
#include "physics/cuda/workspace.hpp"
#include "support/seeds.hpp"

using namespace lpl;
using namespace lpl::test;

namespace {

SimulationSettings either_mode() {
    const uint32_t mapped_bodies = GENERATE(0U, 100'000U);
    return on_device(BackendKind::cuda_host, {.mapped_bodies = mapped_bodies});
}

} // namespace

TEST_CASE("the pipeline gives the CPU's hash on every tick of each scene") {
    const std::string name = GENERATE_SEEDS("crowd", "idle", "pile", "rain");
    INFO(name);
    Twins twins(built_in(name, 600), either_mode(), 2);
    twins.play(name == "rain" ? 300 : 80);
    CHECK(twins.gpu().steps == twins.device->tick());
}

TEST_CASE("and of a jumble with statics, triggers, sleep, players and edits, near and far") {
    const uint64_t seed = GENERATE_SEEDS(1U, 2U);
    const WideVec3 centre = seed == 1 ? WideVec3{} : point(-15'999'960, 0, 10'000'007.5);
    Twins twins(jumble(seed, centre), either_mode(), 3);
    twins.play(160, [&](Stage& stage) { jostle(stage, seed, centre); });
    CHECK(twins.gpu().steps == 160);
    CHECK(twins.device->counters().touches > 0);
}

TEST_CASE("and with tiers") {
    SimulationSettings settings = either_mode();
    settings.tiers = {.enabled = true, .radii = {20, 60}};
    settings.world.chunk_metres = 32;
    settings.scene.shuffle_seed = 3;
    Twins twins(countryside(1), settings, 2);
    twins.play(200, [](Stage& stage) { roam(stage, 1); });
    const TierCounts counts = twins.device->counters().tiers;
    CHECK(std::min({counts.active, counts.background, counts.hibernated}) > 50);
    CHECK(twins.gpu().steps == 200);
}

TEST_CASE("and at the limits of the settings, of size and of the number of touches") {
    SimulationSettings settings = on_device();
    settings.world.tick_rate_hz = 10;
    settings.physics.iterations = GENERATE(1U, 9U);
    settings.physics.support_levels = 3;
    settings.max_touches = 5;
    Scene scene = jumble(5);
    scene.add(box(point(0, -1, 0), vec(8192, 2.2, 8192), trait::kinematic));
    scene.bodies.back().body.velocity = vec(1000, 0, -1000);
    scene.add(box(point(0, 30, 0), vec(1024, 2, 1024), trait::reports));
    scene.bodies.back().body.velocity = vec(-1000, 0, 1000);
    Twins twins(scene, settings, 2);
    twins.play(40, [](Stage& stage) { jostle(stage, 5); });
    CHECK(twins.device->counters().touch_overflow_ticks > 0);
}

TEST_CASE("a step that outgrows its room is run again, and comes out the same") {
    Scene scene;
    for (int index = 0; index < 60; ++index) {
        scene.add(box(point(0.01 * index, 0.5, 0), vec(1, 1, 1), trait::reports));
        scene.add(box(point(0, 0.5, 0), vec(3, 3, 3), trait::fixed | trait::trigger));
    }
    Twins twins(scene, either_mode());
    twins.play(10);
    CHECK(twins.gpu().repeated_steps >= 1);
    CHECK(twins.gpu().steps == 10);
}

TEST_CASE("only changes go up, only changed bodies come down, and the host waits once a tick") {
    const std::string name = GENERATE("crowd", "pile", "idle");
    INFO(name);
    constexpr uint64_t bodies = 3000;
    constexpr uint64_t ticks = 30;
    Stage stage(built_in(name, bodies), either_mode());
    stage.run(60);
    const GpuMetricValues before = stage->backend().gpu;
    stage.run(ticks);
    const GpuMetricValues after = stage->backend().gpu;

    const uint64_t up = (after.uploaded_bytes - before.uploaded_bytes) / sizeof(gpu::ResidentBody) / ticks;
    const uint64_t down = (after.downloaded_bytes - before.downloaded_bytes) / sizeof(gpu::Outcome) / ticks;
    CHECK(after.synchronisations - before.synchronisations == ticks);
    CHECK(after.device_bytes == before.device_bytes);
    // One in 60 of the crowd turns in each tick. The pile is awake but stands still.
    CHECK(up <= (name == "pile" ? 0 : bodies / 50));
    CHECK(down <= (name == "pile" ? 0 : name == "idle" ? bodies / 10 : bodies));
    CHECK((name != "crowd" || down == bodies));
}

TEST_CASE("a world goes up in pieces if it is large, and more outcomes come down than were guessed") {
    Scene scene = built_in("pile", 1000);
    for (int index = 0; index < 270'000; ++index) {
        const int row = index / 500;
        scene.add(box(point(100 + 2 * (index % 500), 0.5, 2 * row), vec(1, 1, 1), trait::fixed));
    }
    const EntityId lift = scene.add(box(point(0, -0.5, 0), vec(100, 1, 100), trait::kinematic));
    Twins twins(scene, on_device(BackendKind::cuda_host, {.mapped_bodies = 0}), 2);
    twins.play(1);
    CHECK(twins.gpu().synchronisations > 1 + twins.gpu().repeated_steps);

    twins.play(10);
    const GpuMetricValues before = twins.gpu();
    twins.play(1, [&](Stage& stage) {
        stage.edit(lift, edit::SetVelocity{vec(0, 1, 0)});
        stage.run(1);
    });
    CHECK(twins.gpu().synchronisations == before.synchronisations + 2);
    CHECK(twins.gpu().repeated_steps == before.repeated_steps);
}

TEST_CASE("an empty world steps too") {
    Twins twins({}, either_mode());
    twins.play(3);
    twins.play(30, [](Stage& stage) { jostle(stage, 1); });
    CHECK(twins.gpu().steps == 33);
}
