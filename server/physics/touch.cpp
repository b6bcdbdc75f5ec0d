#include "physics/touch.hpp"

namespace lpl {

void TouchSet::add(const Touch& touch) {
    touches_.push_back(touch);
    if (touches_.size() > 2 * size_t{limit_}) {
        trim();
    }
}

void TouchSet::trim() {
    std::ranges::sort(touches_, [](const Touch& x, const Touch& y) { return x.before(y); });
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
