#include "physics/stages/touch.hpp"

#include "core/check.hpp"

#include <tuple>

namespace lpl {

void TouchSet::add(const Touch& touch) {
    touches_.push_back(touch);
    if (touches_.size() > 2 * size_t{limit_}) {
        trim();
    }
}

void TouchSet::trim() {
    // A body can touch the ground and the level at once, and both are `none`. The harder touch stays.
    std::ranges::sort(touches_, {}, [](const Touch& touch) {
        return std::tuple(touch.a, touch.b, -touch.speed.raw, touch.axis, touch.sign);
    });
    const Touch* end = std::unique(touches_.begin(), touches_.end(),
                                   [](const Touch& x, const Touch& y) { return !x.before(y); });
    const auto count = static_cast<size_t>(end - touches_.begin());
    overflowed_ |= count > limit_;
    touches_.resize(std::min<size_t>(count, limit_));
}

std::span<const Touch> TouchSet::sorted() {
    trim();
    return touches_;
}

void TouchSet::take_from(TouchSet& other) {
    LPL_ASSERT(&other != this);
    for (const Touch& touch : other.touches_) {
        add(touch);
    }
    overflowed_ |= other.overflowed_;
    other.clear();
}

void TouchSet::clear() {
    touches_.clear();
    overflowed_ = false;
}

} // namespace lpl
