#pragma once

#include "core/ids.hpp"
#include "proto/control.h"
#include "proto/input_batch.h"

#include <utility>
#include <vector>

namespace lpl {

/// Holds a client's inputs until the ticks that they are for. There is one place for each tick, so sending
/// more gains nothing.
///
/// How long an input waits here is the client's doing: report() tells it how near to being late its inputs
/// come, and it keeps its clock just far enough ahead for its connection.
class InputBuffer {
public:
    explicit InputBuffer(uint32_t tick_rate);

    /// For the batch of the client's newest packet. `next_tick` is the first that has not been taken.
    void add(const lpl_input_batch& batch, Tick next_tick);
    /// Where the tick has none, the last is repeated for a quarter of a second, and then the player stands
    /// still.
    [[nodiscard]] lpl_player_input take(Tick tick);

    /// Of the inputs since the last clear_report().
    [[nodiscard]] lpl_timing report(Tick tick) const;
    void clear_report() { report_.has_inputs = false; }

    /// Returns how many came after their tick since the last call.
    [[nodiscard]] uint32_t take_late_count() { return std::exchange(late_count_, 0); }
    [[nodiscard]] size_t memory_bytes() const { return ring_.size() * sizeof(Stored); }

private:
    struct Stored {
        Tick tick = 0;
        lpl_player_input input{};
    };

    /// A second's worth, by the tick.
    std::vector<Stored> ring_;
    Tick newest_tick_ = 0;
    lpl_timing report_{};

    lpl_player_input held_{};
    // From inputs that came late, so that a press is late and not lost.
    uint32_t pressed_buttons_ = 0;
    uint16_t pressed_flags_ = 0;
    uint32_t late_count_ = 0;
    uint32_t starved_ticks_ = 0;
};

} // namespace lpl
