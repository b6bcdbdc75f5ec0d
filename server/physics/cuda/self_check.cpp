#include "physics/cuda/self_check.hpp"

#include "physics/cuda/cuda_backend.hpp"

namespace lpl::gpu {
namespace {

constexpr uint32_t body_count = 1000;
constexpr uint32_t max_touches = 1U << 14;
constexpr Tick ticks = 60;
// The world starts with more awake bodies than this, and has fewer once the despawns are done.
constexpr uint32_t mapped_bodies = 700;

// A heap of all kinds and sizes, stacks that come to rest beside it, and more bodies on one point than the
// solver follows.
std::vector<PlacedBody> make_bodies() {
    constexpr uint32_t kinds[] = {trait::fixed,   trait::kinematic, trait::fixed | trait::trigger,
                                  trait::reports, trait::driven,    trait::weightless};
    Random random(1);
    const auto within = [&](int32_t range) { return Fixed32{random.between(-range, range)}; };
    std::vector<PlacedBody> bodies;
    for (uint32_t index = 0; index < body_count; ++index) {
        BodyDef body;
        if (index < 600) {
            const int32_t largest = index % 50 == 0 ? metres(10) : metres(1);
            const uint32_t kind = random.below(20);
            body.position = {within(metres(16)).raw, random.below(metres(8)), within(metres(16)).raw};
            body.half_size.x = {random.between(limits::min_half_size, largest)};
            body.half_size.z = {random.between(limits::min_half_size, largest)};
            body.velocity = {within(metres(5)), within(metres(5)), within(metres(5))};
            body.mass = {random.between(limits::min_mass, metres(100))};
            body.traits = kind < std::size(kinds) ? kinds[kind] : 0;
        } else if (index < 900) {
            body.position = {metres(40 + 2 * int64_t{index / 10}), metres(index % 10) + metres(1) / 2, 0};
        } else {
            body.position = {metres(-40), 0, 0};
        }
        bodies.push_back({World::id_for(0, index), body});
    }
    return bodies;
}

// Returns a digest of all that the tick made.
uint64_t step(World& world, PhysicsBackend& physics, Tick tick) {
    for (uint32_t rank = 0; rank < 8; ++rank) {
        world.commands(0).push({}, World::id_for(0, static_cast<uint32_t>(tick) * 8 + rank), edit::Despawn{});
    }
    physics.step();
    world.swap_buffers();
    world.flush(tick);
    uint64_t digest =
        mix64(mix64(world.hash() + physics.counts().contacts) + physics.counts().crowded_bodies);
    for (const Touch& touch : physics.touches().sorted()) {
        digest = mix64(mix64(digest + static_cast<uint64_t>(touch.a)) + static_cast<uint64_t>(touch.b));
    }
    return digest;
}

} // namespace

Result<> self_check(std::unique_ptr<Device> device, const StepParams& params, uint32_t tick_rate_hz,
                    WorkerPool& pool) {
    const WorldSettings settings{.max_entities = body_count, .tick_rate_hz = tick_rate_hz};
    const auto expected = World::create(settings, {}, pool);
    const auto checked = World::create(settings, {}, pool);
    if (!expected || !checked) {
        return std::unexpected(expected ? checked.error() : expected.error());
    }
    CpuBackend on_cpu(**expected, params, max_touches);
    CudaBackend on_device(**checked, params, max_touches, BackendKind::cuda, std::move(device),
                          {.min_bodies = 0, .mapped_bodies = mapped_bodies});
    const std::vector<PlacedBody> bodies = make_bodies();
    for (World* world : {expected->get(), checked->get()}) {
        if (Result<> loaded = world->load(bodies); !loaded) {
            return loaded;
        }
    }
    for (Tick tick = 1; tick <= ticks; ++tick) {
        const bool same = step(**expected, on_cpu, tick) == step(**checked, on_device, tick);
        if (on_device.status().gpu.faults != 0) {
            return fail("{}", on_device.status().why_no_device);
        }
        if (!same) {
            return fail("it differs from the CPU at tick {}", tick);
        }
    }
    return {};
}

} // namespace lpl::gpu
