#pragma once

#include "core/error.hpp"

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace lpl::bench {

struct Schedule {
    uint32_t warmup_ticks = 0;
    uint32_t timed_ticks = 1;
    /// Contenders take turns of this many ticks. Turns expose them to the same noise from the host, and
    /// long ones let most ticks start on a cache that their own side has warmed.
    uint32_t block_ticks = 10;
};

/// A benchmark's usual schedule, changed by --warmup and --ticks.
[[nodiscard]] Schedule as_asked(Schedule usual, const auto& options) {
    usual.warmup_ticks = options.warmup_ticks.value_or(usual.warmup_ticks);
    usual.timed_ticks = options.timed_ticks.value_or(usual.timed_ticks);
    return usual;
}

/// One side of a comparison. Ticks count from 0, through the warm-up and on.
struct Contender {
    /// Not timed. May be empty.
    std::function<void(uint64_t tick)> before;
    std::function<Result<>(uint64_t tick)> step;
    /// Not timed, and not called in the warm-up. May be empty.
    std::function<void()> after_timed;
    /// Not timed. Called after every step, and its error ends the run. May be empty.
    std::function<Result<>()> check{};
};

struct Timing {
    double min_ms = 0;
    double median_ms = 0;
    double mean_ms = 0;
    double p99_ms = 0;
    /// The range of the middle half of the samples, as a fraction of the median.
    double spread = 0;

    /// The median as a fraction of a 60 Hz tick.
    [[nodiscard]] double budget_share() const { return median_ms * 60 / 1000; }
};

/// There must be at least one sample.
[[nodiscard]] Timing summarise(std::vector<uint64_t> samples_ns);

/// Returns a timing for each contender, or the first error from any step or check.
[[nodiscard]] Result<std::vector<Timing>> measure(std::span<const Contender> contenders,
                                                  const Schedule& schedule);

} // namespace lpl::bench
