#include "daemon/run/tick_pacer.hpp"

#include "core/check.hpp"

#include <ctime>

namespace lpl {

TickPacer::TickPacer(Clock& clock, uint32_t rate_hz, uint32_t max_catch_up_ticks)
    : clock_(clock), origin_ns_(clock.now_ns()), rate_hz_(rate_hz), max_catch_up_ticks_(max_catch_up_ticks) {
    LPL_CHECK(rate_hz > 0);
}

void TickPacer::align_with_wall_clock() {
    LPL_ASSERT(next_slot_ == 0);
    timespec wall{};
    clock_gettime(CLOCK_REALTIME, &wall);
    origin_ns_ = clock_.now_ns() + period_ns() - static_cast<uint64_t>(wall.tv_nsec) % period_ns();
}

bool TickPacer::wait() {
    const uint64_t start_ns = start_of(next_slot_);
    clock_.sleep_until(start_ns);
    const uint64_t now_ns = clock_.now_ns();
    if (now_ns < start_ns) {
        return false;
    }
    // slot_at() undoes start_of() exactly, so a tick that is due is never in a later slot than the clock.
    LPL_ASSERT(slot_at(now_ns) >= next_slot_);
    const uint64_t owed = slot_at(now_ns) - next_slot_;
    const uint64_t skipped = owed - std::min(owed, max_catch_up_ticks_);
    skipped_ticks_ += skipped;
    next_slot_ += skipped + 1;
    return true;
}

// Both conversions take whole seconds apart, so that no uptime overflows them. This one rounds up and
// the other down, which makes slot_at(start_of(n)) equal n.
uint64_t TickPacer::start_of(uint64_t slot) const {
    return origin_ns_ + slot / rate_hz_ * ns_per_second +
           (slot % rate_hz_ * ns_per_second + rate_hz_ - 1) / rate_hz_;
}

uint64_t TickPacer::slot_at(uint64_t time_ns) const {
    const uint64_t elapsed_ns = time_ns - origin_ns_;
    return elapsed_ns / ns_per_second * rate_hz_ + elapsed_ns % ns_per_second * rate_hz_ / ns_per_second;
}

} // namespace lpl
