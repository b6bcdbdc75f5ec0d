#pragma once

#include "core/host/clock.hpp"

#include <cstdint>

namespace lpl {

/// Says when each tick starts. Slot n begins n / rate seconds after a fixed origin, so neither rounding
/// nor a late wake-up accumulates.
class TickPacer {
public:
    /// The first tick is due at once.
    TickPacer(Clock& clock, uint32_t rate_hz, uint32_t max_catch_up_ticks);

    /// Sleeps until the next tick is due and claims it. Returns false if it woke before that.
    ///
    /// After a stall, ticks are due back to back until the schedule is met again. At most
    /// `max_catch_up_ticks` may be owed, and the rest are skipped: the world's time slips, where a server
    /// that tried to repay everything would fall further behind.
    [[nodiscard]] bool wait();

    /// Before the first tick. Has ticks begin with each second of the wall clock, so that the nodes of a mesh
    /// need not wait for each other's turns.
    void align_with_wall_clock();

    void set_max_catch_up(uint32_t ticks) { max_catch_up_ticks_ = ticks; }

    [[nodiscard]] uint64_t next_due_ns(uint64_t ticks_later = 0) const {
        return start_of(next_slot_ + ticks_later);
    }
    [[nodiscard]] uint64_t period_ns() const { return ns_per_second / rate_hz_; }
    [[nodiscard]] uint64_t skipped_ticks() const { return skipped_ticks_; }

private:
    [[nodiscard]] uint64_t start_of(uint64_t slot) const;
    [[nodiscard]] uint64_t slot_at(uint64_t time_ns) const;

    Clock& clock_;
    uint64_t origin_ns_;
    uint64_t rate_hz_;
    uint64_t max_catch_up_ticks_;
    uint64_t next_slot_ = 0;
    uint64_t skipped_ticks_ = 0;
};

} // namespace lpl
