#include "session/input_buffer.hpp"

#include <algorithm>

namespace lpl {
namespace {

uint8_t presses_of(const lpl_player_input& input) {
    return static_cast<uint8_t>(input.flags & ~LPL_PLAYER_HELD);
}

} // namespace

InputBuffer::InputBuffer(uint32_t tick_rate) : ring_(tick_rate) {}

void InputBuffer::add_late(Tick tick, const lpl_player_input& input, Amend amend) {
    ++late_count_;
    const uint32_t down_before = std::exchange(held_, input).buttons;
    starved_ticks_ = 0;
    const bool is_new = spoken_tick_ && static_cast<int64_t>(tick - *spoken_tick_) > 0;
    if (!is_new || !amend(tick, input)) {
        pressed_.add({input.buttons & ~down_before, presses_of(input)});
        released_buttons_ |= down_before & ~input.buttons;
    } else {
        pressed_.add(tick <= carried_tick_ ? std::exchange(carried_, {}) : Presses{});
        // The game sees these buttons go down in the resimulated ticks.
        pressed_.buttons &= ~input.buttons;
    }
    spoken_tick_ = is_new ? tick : spoken_tick_;
}

void InputBuffer::add(const lpl_input_batch& batch, Tick next_tick, Amend amend) {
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
            report_ = {0, true, 0, tick, slack, false};
        }
        if (slack < 0) {
            add_late(tick, input, amend);
        } else if (static_cast<size_t>(slack) < ring_.size()) {
            ring_[tick % ring_.size()] = {tick, input};
        }
    }
    newest_tick_ = next_tick + static_cast<Tick>(newest_slack);
}

bool InputBuffer::has_late(const lpl_input_batch& batch, Tick next_tick) const {
    const int64_t newest_slack = static_cast<int16_t>(batch.newest_tick - next_tick);
    const int64_t oldest_slack = newest_slack + 1 - int64_t{batch.count};
    const auto known_slack = static_cast<int64_t>(newest_tick_ - next_tick);
    const int64_t first_new =
        newest_slack < known_slack ? oldest_slack : std::max(oldest_slack, known_slack + 1);
    return first_new < 0 && first_new <= newest_slack;
}

lpl_player_input InputBuffer::take(Tick tick) {
    spoken_tick_ = spoken_tick_.value_or(tick - 1);
    if (pressed_.buttons != 0 || pressed_.flags != 0) {
        carried_ = carried_tick_ > *spoken_tick_ ? carried_ : Presses{};
        carried_.add(pressed_);
        carried_tick_ = tick;
    }
    if (Stored& stored = ring_[tick % ring_.size()]; stored.tick == tick) {
        held_ = std::exchange(stored, {}).input;
        pressed_.flags |= presses_of(held_);
        spoken_tick_ = tick;
        starved_ticks_ = 0;
    } else if (starved_ticks_ < ring_.size() / 4) {
        ++starved_ticks_;
    } else {
        lpl_player_input standing{};
        standing.yaw = held_.yaw;
        standing.pitch = held_.pitch;
        held_ = standing;
    }
    // A repeated input keeps its buttons, sprint and crouch down, but does not jump again.
    lpl_player_input input = held_;
    input.buttons |= std::exchange(pressed_.buttons, 0);
    // A button whose release came late goes up for a tick, or the game would miss that it was pressed again.
    pressed_.buttons = std::exchange(released_buttons_, 0) & taken_buttons_ & input.buttons;
    input.buttons &= ~pressed_.buttons;
    taken_buttons_ = input.buttons;
    input.flags = static_cast<uint8_t>((held_.flags & LPL_PLAYER_HELD) | std::exchange(pressed_.flags, 0));
    return input;
}

void InputBuffer::pack(ByteWriter& out) const {
    out.put(newest_tick_, held_, pressed_.buttons, pressed_.flags, starved_ticks_);
    for (const Stored& stored : ring_) {
        if (stored.tick != 0) {
            out.put(stored.tick, stored.input);
        }
    }
    out.put(Tick{0});
}

void InputBuffer::unpack(ByteReader& in) {
    newest_tick_ = in.get<Tick>();
    held_ = in.get<lpl_player_input>();
    pressed_ = {in.get<uint32_t>(), in.get<uint8_t>()};
    starved_ticks_ = in.get<uint32_t>();
    for (Tick tick = 0; (tick = in.get<Tick>()) != 0;) {
        ring_[tick % ring_.size()] = {tick, in.get<lpl_player_input>()};
    }
}

lpl_timing InputBuffer::report(Tick tick) const {
    lpl_timing timing = report_.has_inputs ? report_ : lpl_timing{};
    timing.tick = tick;
    timing.newest_input_tick = timing.has_inputs ? newest_tick_ : 0;
    return timing;
}

} // namespace lpl
