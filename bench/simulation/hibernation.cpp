#include "simulation/hibernation.hpp"

#include "sim/simulation.hpp"
#include "support/plain_settings.hpp"

#include <cstdlib>

namespace lpl::bench {
namespace {

constexpr uint32_t hibernated_per_active = 100;
constexpr int64_t spacing_m = 4;
// Further than any of the crowd strays in a run of the usual length.
constexpr uint32_t margin_m = 128;
// Ten recomputes of the tier map.

// Square rings of wanderers, as dense as the crowd, outward from `from_m`.
void surround(Scene& scene, uint32_t count, int64_t from_m, uint64_t seed) {
    for (int64_t half_m = from_m; count != 0; half_m += spacing_m) {
        for (int64_t along_m = -half_m; along_m < half_m; along_m += spacing_m) {
            WideVec3 place{metres(along_m), 0, metres(half_m)};
            for (int side = 0; side < 4 && count != 0; ++side, --count) {
                place = {place.z, 0, -place.x};
                BodyDef body;
                body.position = place;
                scene.add_wanderer(body, 3_fx, seed);
            }
        }
    }
}

} // namespace

Result<Measurement> run_hibernation(const PhysicsOptions& options) {
    const uint32_t active = std::max(options.bodies / 10, 1U);
    const uint32_t hibernated = active * hibernated_per_active;
    if (active + hibernated > WorldSettings::most_entities) {
        return fail("with --bodies {}, a world would hold {} bodies, and the most is {}", options.bodies,
                    active + hibernated, WorldSettings::most_entities);
    }
    // The crowd is a square with a side of 4 sqrt(active) metres, so this is past its corners.
    const uint32_t radius_m = 3 * lpl_isqrt(active) + margin_m;
    SimulationSettings settings = test::plain_settings();
    settings.scene = {.name = "crowd", .bodies = active, .seed = options.seed, .shuffle_seed = {}};
    settings.world.max_entities = active + hibernated;
    settings.tiers = {.enabled = true, .radii = {.active_m = radius_m, .background_m = radius_m + 16}};
    Result<Scene> scene = make_scene(settings.scene);
    if (!scene) {
        return std::unexpected(scene.error());
    }
    scene->anchors.push_back({"centre", {}});

    WorkerPool pool(options.threads);
    const auto alone = Simulation::create(settings, *scene, pool);
    surround(*scene, hibernated, radius_m + 48, options.seed);
    const auto surrounded = Simulation::create(settings, std::move(*scene), pool);
    if (!alone || !surrounded) {
        return std::unexpected(alone ? surrounded.error() : alone.error());
    }

    const Schedule schedule = as_asked({.warmup_ticks = 120, .timed_ticks = 600}, options);
    const auto timings = measure(std::array{stepping(**surrounded), stepping(**alone)}, schedule);
    if (!timings) {
        return std::unexpected(timings.error());
    }
    const Timing& with = timings->front();
    const Timing& without = timings->back();
    const TierCounts counts = (*surrounded)->counters().tiers;

    Measurement measurement;
    measurement.benchmark = "hibernation";
    measurement.variant = fmt::format("{} active, {} hibernated", counts.active, counts.hibernated);
    measurement.settings = {{"threads", uint64_t{pool.worker_count()}},
                            {"warmup_ticks", uint64_t{schedule.warmup_ticks}},
                            {"timed_ticks", uint64_t{schedule.timed_ticks}}};
    measurement.timing = with;
    measurement.hash = (*surrounded)->hash();
    measurement.figures = {{"active", uint64_t{counts.active}},
                           {"hibernated", uint64_t{counts.hibernated}},
                           {"alone_ms_per_tick", without.median_ms},
                           {"ratio", with.median_ms / without.median_ms},
                           {"mean_ratio", with.mean_ms / without.mean_ms}};
    measurement.summary = fmt::format("a tick takes {:.3f} times as long as with no hibernated body",
                                      with.median_ms / without.median_ms);
    return measurement;
}

} // namespace lpl::bench
