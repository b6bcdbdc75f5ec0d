#pragma once

#include <cstdint>

namespace lpl {

struct RollbackSettings {
    static constexpr uint32_t most_ticks = 64;

    bool enabled = false;
    /// How many ticks late an input may be.
    uint32_t window_ticks = 8;
    /// How many ticks may be resimulated for each new one, on average.
    uint32_t budget_ticks = 2;
};

/// Totals since the start, but for the times, which are of the latest tick.
struct TimelineCounters {
    uint64_t rollbacks = 0;
    uint64_t repeated_ticks = 0;
    /// Late inputs that took their own tick.
    uint64_t amended_inputs = 0;
    /// Late inputs inside the window that did not, for lack of budget or of time.
    uint64_t unaffordable_inputs = 0;
    uint64_t last_rollback_ns = 0;
    uint64_t last_storage_ns = 0;
};

} // namespace lpl
