#include "haptic/limiter.hpp"

#include <algorithm>
#include <cmath>

namespace lpl::haptic {

float Limiter::step(float wanted, float seconds) {
    if (limits_.amplitude == 0) {
        return 0;
    }
    const float most_change = limits_.slew * seconds;
    // From here it can come down to the duty, at the slew, before the credit runs out.
    const float affordable =
        limits_.duty + std::sqrt(most_change * most_change + 2 * limits_.slew * std::max(credit_, 0.0F)) -
        most_change;
    const float most = std::min(affordable, 1.0F);
    const float aim = std::isnan(wanted) ? 0 : std::clamp(wanted / limits_.amplitude, -most, most);
    level_ += std::clamp(aim - level_, -most_change, most_change);
    credit_ = std::min(credit_ + (limits_.duty - std::abs(level_)) * seconds, limits_.duty * burst_seconds);
    return level_ * limits_.amplitude;
}

} // namespace lpl::haptic
