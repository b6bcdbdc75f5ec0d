#include "session/input_queue.hpp"

namespace lpl {

void InputQueue::add(const lpl_input_batch& batch) {
    for (uint32_t i = 0; i < batch.count; ++i) {
        const uint32_t sequence = batch.newest_sequence - (batch.count - 1 - i);
        if (static_cast<int32_t>(sequence - newest_sequence_) <= 0) {
            continue;
        }
        if (count_ == depth) {
            pop();
        }
        ring_[(first_ + count_++) % depth] = {batch.inputs[i], sequence};
        newest_sequence_ = sequence;
    }
}

lpl_player_input InputQueue::take() {
    backlog_ticks_ = count_ > 1 ? backlog_ticks_ + 1 : 0;
    if (backlog_ticks_ > backlog_patience_ticks) {
        backlog_ticks_ = 0;
        pop();
    }
    if (count_ != 0) {
        starved_ticks_ = 0;
        pop();
    } else if (starved_ticks_ < hold_ticks_) {
        ++starved_ticks_;
    } else {
        lpl_player_input standing{};
        standing.yaw = held_.yaw;
        standing.pitch = held_.pitch;
        held_ = standing;
    }
    // A repeated input keeps its buttons down, but does not jump again.
    lpl_player_input input = held_;
    input.buttons |= pressed_buttons_;
    input.flags = pressed_flags_;
    pressed_buttons_ = 0;
    pressed_flags_ = 0;
    return input;
}

void InputQueue::pop() {
    held_ = ring_[first_].input;
    applied_sequence_ = ring_[first_].sequence;
    pressed_buttons_ |= held_.buttons;
    pressed_flags_ |= held_.flags;
    first_ = (first_ + 1) % depth;
    --count_;
}

} // namespace lpl
