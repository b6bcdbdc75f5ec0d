#include "client/bots/random_walker.hpp"

#include <cmath>
#include <numbers>

namespace lpl {
namespace {

constexpr float full_turn = 2 * std::numbers::pi_v<float>;

} // namespace

RandomWalker::RandomWalker(uint64_t seed)
    : random_(seed), yaw_(between(0, full_turn)), seconds_to_jump_(between(0, 8)) {}

lpl_input RandomWalker::next(float frame_seconds) {
    seconds_to_veer_ -= frame_seconds;
    if (seconds_to_veer_ <= 0) {
        seconds_to_veer_ = between(1, 3);
        turn_per_second_ = between(-1, 1);
    }
    yaw_ = std::fmod(yaw_ + turn_per_second_ * frame_seconds, full_turn);

    lpl_input input = lpl_input_default();
    input.yaw = yaw_;
    input.move_x = std::sin(yaw_);
    input.move_z = std::cos(yaw_);
    seconds_to_jump_ -= frame_seconds;
    if (seconds_to_jump_ <= 0) {
        seconds_to_jump_ = between(2, 8);
        input.jump = true;
    }
    return input;
}

float RandomWalker::between(float low, float high) {
    constexpr uint32_t steps = 1 << 16;
    return low + (high - low) * static_cast<float>(random_.below(steps)) / steps;
}

} // namespace lpl
