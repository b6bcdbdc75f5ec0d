#include "session/input_buffer.hpp"

namespace lpl {

InputBuffer::InputBuffer(uint32_t tick_rate) : ring_(tick_rate) {}

void InputBuffer::add(const lpl_input_batch& batch, Tick next_tick) {
    const int32_t newest_slack = static_cast<int16_t>(batch.newest_tick - next_tick);
    const auto known_slack = static_cast<int64_t>(newest_tick_ - next_tick);
    // A batch that ends before the last one did is from a client whose clock has jumped back.
    const bool restarted = newest_slack < known_slack;
    for (uint32_t index = 0; index < batch.count; ++index) {
        const int32_t slack = newest_slack - static_cast<int32_t>(batch.count - 1 - index);
        if (slack <= known_slack && !restarted) {
            continue;
        }
        const Tick tick = next_tick + static_cast<Tick>(slack);
        const lpl_player_input& input = batch.inputs[index];
        if (!report_.has_inputs || slack < report_.slack_ticks) {
            report_ = {0, true, 0, tick, slack};
        }
        if (slack < 0) {
            ++late_count_;
            pressed_buttons_ |= input.buttons;
            pressed_flags_ |= input.flags;
            held_ = input;
            starved_ticks_ = 0;
        } else if (static_cast<size_t>(slack) < ring_.size()) {
            ring_[tick % ring_.size()] = {tick, input};
        }
    }
    newest_tick_ = next_tick + static_cast<Tick>(newest_slack);
}

lpl_player_input InputBuffer::take(Tick tick) {
    if (Stored& stored = ring_[tick % ring_.size()]; stored.tick == tick) {
        held_ = std::exchange(stored, {}).input;
        pressed_flags_ |= held_.flags;
        starved_ticks_ = 0;
    } else if (starved_ticks_ < ring_.size() / 4) {
        ++starved_ticks_;
    } else {
        lpl_player_input standing{};
        standing.yaw = held_.yaw;
        standing.pitch = held_.pitch;
        held_ = standing;
    }
    // A repeated input keeps its buttons down, but does not jump again.
    lpl_player_input input = held_;
    input.buttons |= std::exchange(pressed_buttons_, 0);
    input.flags = std::exchange(pressed_flags_, 0);
    return input;
}

lpl_timing InputBuffer::report(Tick tick) const {
    lpl_timing timing = report_.has_inputs ? report_ : lpl_timing{};
    timing.tick = tick;
    timing.newest_input_tick = timing.has_inputs ? newest_tick_ : 0;
    return timing;
}

} // namespace lpl
