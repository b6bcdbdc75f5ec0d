#pragma once

#include "proto/input_batch.h"

#include <array>
#include <cstdint>

namespace lpl {

/// Turns a client's inputs, which come late, twice, in bursts or not at all, into exactly one a tick.
class InputQueue {
public:
    /// The most ticks by which an input is delayed here.
    static constexpr uint32_t depth = 4;
    /// A queue that has not run empty for this many ticks is only adding delay, and skips one input.
    static constexpr uint32_t backlog_patience_ticks = 30;

    /// With nothing queued, the last input is repeated for `hold_ticks`, and then the player stands still.
    explicit InputQueue(uint32_t hold_ticks) : hold_ticks_(hold_ticks) {}

    /// Takes those that are newer than any seen before.
    void add(const lpl_input_batch& batch);
    [[nodiscard]] lpl_player_input take();

    /// Of the newest input that take() has given or skipped.
    [[nodiscard]] uint32_t applied_sequence() const { return applied_sequence_; }

private:
    struct Queued {
        lpl_player_input input;
        uint32_t sequence;
    };

    void pop();

    std::array<Queued, depth> ring_{};
    uint32_t first_ = 0;
    uint32_t count_ = 0;
    uint32_t newest_sequence_ = 0;
    uint32_t applied_sequence_ = 0;

    lpl_player_input held_{};
    // Gathered from every input popped since the last take(), so that skipping one loses no press.
    uint32_t pressed_buttons_ = 0;
    uint16_t pressed_flags_ = 0;

    uint32_t hold_ticks_;
    uint32_t starved_ticks_ = 0;
    uint32_t backlog_ticks_ = 0;
};

} // namespace lpl
