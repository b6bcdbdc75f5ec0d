#pragma once

#include "core/function_ref.hpp"
#include "core/ids.hpp"

#include <span>
#include <string>
#include <vector>

namespace lpl {

/// One system's run. Times are from the start of its tick.
struct Run {
    /// For work that is spread over the tick, and so has only a length.
    static constexpr uint32_t scattered = UINT32_MAX;

    uint64_t duration_ns = 0;
    uint32_t start_us = 0;
    uint32_t worker = 0;
};

struct TickSummary {
    Tick tick = 0;
    uint64_t start_ns = 0;
    uint64_t work_ns = 0;
    uint64_t late_ns = 0;
    /// Totals since the start, at the end of the tick.
    uint64_t sent_bytes = 0;
    uint64_t received_bytes = 0;
    uint32_t sessions = 0;
};

/// A copy of some ticks, oldest first.
struct RecentTicks {
    uint64_t period_ns = 0;
    std::vector<std::string> systems;
    std::vector<TickSummary> ticks{};
    std::vector<Run> runs{};

    [[nodiscard]] std::span<const Run> runs_of(size_t index) const {
        return std::span(runs).subspan(index * systems.size(), systems.size());
    }
};

/// Where the time of the latest ticks went.
class TickHistory {
public:
    static constexpr size_t capacity = 1024;

    TickHistory(std::vector<std::string> systems, uint64_t period_ns);

    /// Gives the tick's runs to fill, one for each system. It allocates nothing.
    [[nodiscard]] std::span<Run> add(const TickSummary& tick);
    /// Visits up to this many of the latest, oldest first. It allocates nothing.
    void for_each_latest(size_t most,
                         FunctionRef<void(const TickSummary&, std::span<const Run>)> visit) const;
    /// Copies the ticks that began at most this long before the latest.
    [[nodiscard]] RecentTicks recent(uint64_t within_ns = UINT64_MAX) const;

private:
    RecentTicks ring_;
    uint64_t count_ = 0;
};

} // namespace lpl
