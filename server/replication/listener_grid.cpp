#include "replication/listener_grid.hpp"

#include "core/check.hpp"

#include <numeric>

namespace lpl {

// A counting sort. Each bucket is filled from its end, which leaves `starts_` at its start.
void ListenerGrid::build(std::span<const Listener> listeners) {
    const auto home_of = [](const Listener& listener) {
        const int shift = cell_shift_of(listener);
        return bucket_of(listener.place.x >> shift, listener.place.z >> shift);
    };
    cell_shifts_ = 0;
    starts_.assign(static_cast<size_t>(buckets_across * buckets_across) + 1, 0);
    for (const Listener& listener : listeners) {
        LPL_ASSERT(listener.radius > 0);
        cell_shifts_ |= 1U << cell_shift_of(listener);
        ++starts_[home_of(listener)];
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    sorted_.resize(listeners.size());
    for (const Listener& listener : listeners) {
        sorted_[--starts_[home_of(listener)]] = listener;
    }
}

} // namespace lpl
