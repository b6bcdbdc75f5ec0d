#include "harness/harness.hpp"

#include "core/check.hpp"
#include "core/host/clock.hpp"

#include <algorithm>
#include <numeric>

namespace lpl::bench {
namespace {

double quantile_ms(std::span<const uint64_t> sorted_ns, double fraction) {
    const double rank = fraction * static_cast<double>(sorted_ns.size() - 1);
    const auto below = static_cast<size_t>(rank);
    const auto low = static_cast<double>(sorted_ns[below]);
    const auto high = static_cast<double>(sorted_ns[std::min(below + 1, sorted_ns.size() - 1)]);
    return (low + (high - low) * (rank - static_cast<double>(below))) / ns_per_ms;
}

/// Returns the time that the step took.
Result<uint64_t> run_tick(const Contender& contender, uint64_t tick) {
    if (contender.before) {
        contender.before(tick);
    }
    const uint64_t start_ns = stopwatch_ns();
    Result<> stepped = contender.step(tick);
    const uint64_t end_ns = stopwatch_ns();
    if (stepped && contender.check) {
        stepped = contender.check();
    }
    if (!stepped) {
        return std::unexpected(stepped.error());
    }
    return end_ns - start_ns;
}

} // namespace

Timing summarise(std::vector<uint64_t> samples_ns) {
    LPL_CHECK(!samples_ns.empty());
    std::ranges::sort(samples_ns);
    const double total_ns = std::accumulate(samples_ns.begin(), samples_ns.end(), 0.0);
    const double median_ms = quantile_ms(samples_ns, 0.5);
    const double middle_half_ms = quantile_ms(samples_ns, 0.75) - quantile_ms(samples_ns, 0.25);
    return {.min_ms = quantile_ms(samples_ns, 0),
            .median_ms = median_ms,
            .mean_ms = total_ns / static_cast<double>(samples_ns.size()) / ns_per_ms,
            .p99_ms = quantile_ms(samples_ns, 0.99),
            .spread = median_ms > 0 ? middle_half_ms / median_ms : 0};
}

Result<std::vector<Timing>> measure(std::span<const Contender> contenders, const Schedule& schedule) {
    LPL_CHECK(schedule.timed_ticks > 0 && schedule.block_ticks > 0);
    const uint64_t end_tick = uint64_t{schedule.warmup_ticks} + schedule.timed_ticks;
    std::vector<std::vector<uint64_t>> samples_ns(contenders.size());

    for (uint64_t block = 0; block < end_tick; block += schedule.block_ticks) {
        for (size_t side = 0; side < contenders.size(); ++side) {
            const Contender& contender = contenders[side];
            for (uint64_t tick = block; tick < std::min(block + schedule.block_ticks, end_tick); ++tick) {
                const Result<uint64_t> duration_ns = run_tick(contender, tick);
                if (!duration_ns) {
                    return std::unexpected(duration_ns.error());
                }
                if (tick < schedule.warmup_ticks) {
                    continue;
                }
                samples_ns[side].push_back(*duration_ns);
                if (contender.after_timed) {
                    contender.after_timed();
                }
            }
        }
    }

    std::vector<Timing> timings(contenders.size());
    std::ranges::transform(samples_ns, timings.begin(), summarise);
    return timings;
}

} // namespace lpl::bench
