#include "daemon/telemetry/tick_history.hpp"

#include "core/check.hpp"

#include <algorithm>

namespace lpl {

TickHistory::TickHistory(std::vector<std::string> systems, uint64_t period_ns)
    : ring_{period_ns, std::move(systems)} {
    ring_.ticks.resize(capacity);
    ring_.runs.resize(capacity * ring_.systems.size());
}

std::span<Run> TickHistory::add(const TickSummary& tick) {
    LPL_ASSERT(count_ == 0 || tick.start_ns >= ring_.ticks[(count_ - 1) % capacity].start_ns);
    const size_t place = count_++ % capacity;
    ring_.ticks[place] = tick;
    return std::span(ring_.runs).subspan(place * ring_.systems.size(), ring_.systems.size());
}

void TickHistory::for_each_latest(size_t most,
                                  FunctionRef<void(const TickSummary&, std::span<const Run>)> visit) const {
    for (uint64_t number = count_ - std::min<uint64_t>({count_, capacity, most}); number < count_; ++number) {
        visit(ring_.ticks[number % capacity], ring_.runs_of(number % capacity));
    }
}

RecentTicks TickHistory::recent(uint64_t within_ns) const {
    RecentTicks copy{ring_.period_ns, ring_.systems};
    copy.runs.reserve(std::min<uint64_t>(count_, capacity) * ring_.systems.size());
    for_each_latest(capacity, [&](const TickSummary& tick, std::span<const Run> runs) {
        if (ring_.ticks[(count_ - 1) % capacity].start_ns - tick.start_ns <= within_ns) {
            copy.ticks.push_back(tick);
            copy.runs.insert(copy.runs.end(), runs.begin(), runs.end());
        }
    });
    return copy;
}

} // namespace lpl
