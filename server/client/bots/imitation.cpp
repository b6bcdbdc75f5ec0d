#include "client/bots/imitation.hpp"

#include "core/check.hpp"

#include <algorithm>
#include <cmath>

namespace lpl {

const BotDecision& DecisionLog::at(uint64_t number) const {
    LPL_ASSERT(number < count_ && count_ - number <= capacity);
    return ring_[number % capacity];
}

Imitator::Imitator(const DecisionLog& log, uint32_t delay) : log_(&log), delay_(delay) {
    LPL_ASSERT(delay <= longest_delay);
}

const std::vector<uint8_t>* Imitator::imitate(lpl_input& input) {
    const uint64_t count = log_->count();
    next_ = std::max(next_, count - std::min<uint64_t>(count, DecisionLog::capacity));
    const bool is_new = next_ + delay_ < count;
    next_ += is_new ? 1U : 0U;
    if (next_ == 0) {
        return nullptr;
    }
    const BotDecision& decision = log_->at(next_ - 1);
    const float turn = input.yaw - decision.offered_yaw;
    input = decision.input;
    input.yaw += turn;
    input.move_x = decision.input.move_x * std::cos(turn) + decision.input.move_z * std::sin(turn);
    input.move_z = decision.input.move_z * std::cos(turn) - decision.input.move_x * std::sin(turn);
    return is_new && decision.message ? &*decision.message : nullptr;
}

void PlayingField::include(const Place& place) {
    for (size_t axis = 0; axis < place.size(); ++axis) {
        low_[axis] = is_empty_ ? place[axis] : std::min(low_[axis], place[axis]);
        high_[axis] = is_empty_ ? place[axis] : std::max(high_[axis], place[axis]);
    }
    is_empty_ = false;
}

std::optional<float> PlayingField::way_back(const Place& place) const {
    if (is_empty_ ||
        (place[0] >= low_[0] && place[0] <= high_[0] && place[2] >= low_[2] && place[2] <= high_[2])) {
        return std::nullopt;
    }
    return static_cast<float>(
        std::atan2((low_[0] + high_[0]) / 2 - place[0], (low_[2] + high_[2]) / 2 - place[2]));
}

} // namespace lpl
