#include "physics/cuda/twins.hpp"
#include "support/faulty_device.hpp"

using namespace lpl;
using namespace lpl::test;
using Catch::Contains;

namespace {

// A few of each kind, so that every kernel has work.
Scene small_jumble() {
    Scene scene = jumble(1);
    scene.bodies.resize(120);
    scene.wanderers.clear();
    return scene;
}

void spawn(Stage& stage, int count) {
    for (int index = 0; index < count; ++index) {
        const int row = index / 40;
        stage.edit({}, edit::Spawn{box(point(100 + 2 * (index % 40), 3, 2 * row))});
    }
    stage.run(1);
}

} // namespace

TEST_CASE("whichever call of the device fails, the CPU redoes that tick and the world does not notice") {
    const uint32_t mapped_bodies = GENERATE(0U, 100'000U);
    const Scene scene = small_jumble();
    int failures = 0;
    for (bool failed = true; failed; failures += failed ? 1 : 0) {
        CAPTURE(mapped_bodies, failures);
        Faults faults;
        Twins twins(scene, on_device(BackendKind::cuda_host, {.mapped_bodies = mapped_bodies,
                                                              .open_device = faulty_devices(faults)}));
        twins.play(2);
        // In a tick in which every buffer grows.
        faults.calls_until_failure = failures;
        twins.play(1, [](Stage& stage) { spawn(stage, 200); });
        failed = twins.gpu().faults != 0;
        faults.calls_until_failure.reset();
        twins.play(2);
        CHECK(twins.device->backend().running == (failed ? BackendKind::cpu : BackendKind::cuda_host));
        CHECK((faults.live_blocks == 0) == failed);
    }
    CHECK(failures > 50);
}

TEST_CASE("a device that runs out of memory as the world grows hands over to the CPU") {
    Faults faults{.largest_allocation = 400'000};
    Twins twins(jumble(2), on_device(BackendKind::cuda_host, {.open_device = faulty_devices(faults)}));
    twins.play(5, [](Stage& stage) { jostle(stage, 2); });
    REQUIRE(twins.gpu().steps == 5);
    twins.play(1, [](Stage& stage) { spawn(stage, 2000); });
    twins.play(20, [](Stage& stage) { jostle(stage, 2); });
    CHECK(twins.gpu().steps == 5);
    CHECK(twins.gpu().faults == 1);
    CHECK(twins.device->backend().why_no_device == "out of memory");
}

TEST_CASE("auto moves to the device and back as the number of awake bodies changes") {
    Faults faults;
    Twins twins(small_jumble(), on_device(BackendKind::automatic,
                                          {.min_bodies = 500, .open_device = faulty_devices(faults)}));
    const auto running = [&] { return twins.device->backend().running; };
    const auto jostled = [](Stage& stage) { jostle(stage, 1); };
    for (int round = 0; round < 2; ++round) {
        twins.play(10, jostled);
        CHECK(running() == BackendKind::cpu);
        twins.play(1, [](Stage& stage) { spawn(stage, 500); });
        CHECK(running() == BackendKind::cuda);
        // They land and fall asleep.
        twins.play(280, jostled);
    }
    CHECK(running() == BackendKind::cpu);
    CHECK(twins.gpu().faults == 0);
}

TEST_CASE("a device that gives wrong results fails the self-check") {
    Faults faults{.lost_kernel = GENERATE(gpu::Kernel::find_pairs, gpu::Kernel::stop_or_drift,
                                          gpu::Kernel::correct_contact, gpu::Kernel::climb_stack,
                                          gpu::Kernel::report_contact)};
    const GpuSettings gpu{.min_bodies = 0, .open_device = faulty_devices(faults)};

    Twins twins(small_jumble(), on_device(BackendKind::automatic, gpu));
    twins.play(5);
    CHECK(twins.gpu().steps == 0);
    CHECK_THAT(twins.device->backend().why_no_device,
               Contains("failed its self-check: it differs from the CPU"));

    WorkerPool pool(1);
    const auto refused = Simulation::create(on_device(BackendKind::cuda, gpu), small_jumble(), pool);
    REQUIRE(!refused);
    CHECK_THAT(refused.error().message, Contains("'cuda' has no usable GPU") && Contains("self-check"));
}

TEST_CASE("auto opens no device for a world that can never be large enough") {
    Faults faults;
    Stage stage({}, on_device(BackendKind::automatic,
                              {.min_bodies = 400'001, .open_device = faulty_devices(faults)}));
    CHECK(faults.opened == 0);
    CHECK(stage->backend().running == BackendKind::cpu);
}
