#include "simulation/level.hpp"

#include "level/cast.hpp"
#include "level/generate.hpp"

#include <chrono>

namespace lpl::bench {
namespace {

constexpr int rays_in_a_tick = 1000;

struct Cooked {
    std::shared_ptr<const Level> level;
    double triangles;
    double seconds;
};

Result<Cooked> cook_ruins(uint64_t seed, uint32_t half_width_m) {
    const TriangleList triangles = generate_ruins(seed, half_width_m);
    const auto start = std::chrono::steady_clock::now();
    LevelBuilder builder;
    for (const auto& [a, b, c] : triangles) {
        if (const Result<> added = builder.add_triangle(a, b, c); !added) {
            return std::unexpected(added.error());
        }
    }
    return then(builder.build({}), [&](std::shared_ptr<const Level> level) {
        return Cooked{std::move(level), static_cast<double>(triangles.size()),
                      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()};
    });
}

} // namespace

Result<Measurement> run_level(const PhysicsOptions& options) {
    const uint32_t half_width_m = 2 * lpl_isqrt(options.bodies);
    const Result<Cooked> small = cook_ruins(options.seed, half_width_m);
    const Result<Cooked> large = cook_ruins(options.seed, 2 * lpl_isqrt(uint64_t{options.bodies} * 10));
    if (!small || !large) {
        return std::unexpected(small ? large.error() : small.error());
    }

    Random random(options.seed);
    uint64_t hits = 0;
    const auto cast_rays = [&](uint64_t) -> Result<> {
        const auto width = static_cast<int32_t>(metres(half_width_m));
        for (int ray = 0; ray < rays_in_a_tick; ++ray) {
            const SinCos heading = sin_cos({static_cast<uint32_t>(random.next())});
            const WideVec3 from{random.between(-width, width), metres(2), random.between(-width, width)};
            hits +=
                cast_level(*small->level, from, {}, {heading.sin * 100_fx, {}, heading.cos * 100_fx}) ? 1 : 0;
        }
        return {};
    };
    const Schedule schedule{.warmup_ticks = 0, .timed_ticks = 20};
    const auto timings =
        measure(std::array{Contender{.before = {}, .step = cast_rays, .after_timed = {}}}, schedule);
    if (!timings) {
        return std::unexpected(timings.error());
    }

    const double bytes_per_triangle = static_cast<double>(small->level->memory_bytes()) / small->triangles;
    Measurement measurement;
    measurement.benchmark = "level";
    measurement.variant = fmt::format("{:.0f} triangles", small->triangles);
    measurement.settings = {{"bodies", uint64_t{options.bodies}}, {"seed", options.seed}};
    measurement.timing = timings->front();
    measurement.hash = small->level->hash();
    measurement.figures = {
        {"triangles", static_cast<uint64_t>(small->triangles)},
        {"large_triangles", static_cast<uint64_t>(large->triangles)},
        {"cook_seconds", small->seconds},
        {"bytes_per_triangle", bytes_per_triangle},
        {"cooked_bytes_per_triangle",
         static_cast<double>(write_cooked(*small->level).size()) / small->triangles},
        {"large_time_ratio", large->seconds / small->seconds},
        {"large_memory_ratio", static_cast<double>(large->level->memory_bytes()) /
                                   static_cast<double>(small->level->memory_bytes())},
        {"ray_us", timings->front().median_ms * 1000 / rays_in_a_tick},
        {"hit_share", static_cast<double>(hits) / (schedule.timed_ticks * rays_in_a_tick)}};
    measurement.summary =
        fmt::format("cooked in {:.2f} s, to {:.1f} bytes each", small->seconds, bytes_per_triangle);
    return measurement;
}

} // namespace lpl::bench
