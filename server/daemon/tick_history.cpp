#include "daemon/tick_history.hpp"

#include <algorithm>

namespace lpl {

TickHistory::TickHistory(std::vector<std::string> systems, uint64_t period_ns)
    : ring_{period_ns, std::move(systems)} {
    ring_.ticks.resize(capacity);
    ring_.runs.resize(capacity * ring_.systems.size());
}

std::span<Run> TickHistory::add(const TickSummary& tick) {
    const size_t place = count_++ % capacity;
    ring_.ticks[place] = tick;
    return std::span(ring_.runs).subspan(place * ring_.systems.size(), ring_.systems.size());
}

RecentTicks TickHistory::recent(uint64_t within_ns) const {
    RecentTicks copy{ring_.period_ns, ring_.systems};
    const uint64_t kept = std::min<uint64_t>(count_, capacity);
    copy.runs.reserve(kept * ring_.systems.size());
    for (uint64_t number = count_ - kept; number < count_; ++number) {
        const TickSummary& tick = ring_.ticks[number % capacity];
        if (ring_.ticks[(count_ - 1) % capacity].start_ns - tick.start_ns <= within_ns) {
            const std::span runs = ring_.runs_of(number % capacity);
            copy.ticks.push_back(tick);
            copy.runs.insert(copy.runs.end(), runs.begin(), runs.end());
        }
    }
    return copy;
}

} // namespace lpl
