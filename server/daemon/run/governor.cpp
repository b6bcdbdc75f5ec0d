#include "daemon/run/governor.hpp"

#include "core/check.hpp"

#include <utility>

namespace lpl {

void Governor::update(const OverloadSettings& settings, uint64_t work_ns, uint64_t now_ns) {
    LPL_ASSERT(now_ns >= began_ns_);
    work_ns_ += work_ns;
    if (!settings.enabled) {
        shedding_ = Shedding::nothing;
    }
    if (now_ns - began_ns_ < ns_per_second) {
        return;
    }
    load_ = static_cast<double>(std::exchange(work_ns_, 0)) / static_cast<double>(now_ns - began_ns_);
    began_ns_ = now_ns;
    high_seconds_ = settings.enabled && load_ > settings.shed_above ? high_seconds_ + 1 : 0;
    // Refusing joins saves no work, so lifting that cannot bring the overload straight back. Waiting for more
    // calm would lock players out of a server that is merely busy.
    const double calm = shedding_ == Shedding::joins ? settings.shed_above : settings.restore_below;
    low_seconds_ = load_ < calm ? low_seconds_ + 1 : 0;
    if (high_seconds_ >= settings.shed_after_seconds && shedding_ != Shedding::snapshots) {
        shedding_ = static_cast<Shedding>(std::to_underlying(shedding_) + 1);
        high_seconds_ = 0;
    } else if (low_seconds_ >= settings.restore_after_seconds && shedding_ != Shedding::nothing) {
        shedding_ = static_cast<Shedding>(std::to_underlying(shedding_) - 1);
        low_seconds_ = 0;
    }
}

} // namespace lpl
