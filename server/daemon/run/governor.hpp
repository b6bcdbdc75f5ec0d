#pragma once

#include "core/host/clock.hpp"
#include "daemon/config/overload_settings.hpp"
#include "daemon/telemetry/shedding.hpp"

namespace lpl {

/// Judges the load once a second, and sheds or restores one step when it has lasted. A single long tick is no
/// overload.
class Governor {
public:
    explicit Governor(uint64_t now_ns) : began_ns_(now_ns) {}

    /// Call it after each turn of the loop.
    void update(const OverloadSettings& settings, uint64_t work_ns, uint64_t now_ns);

    [[nodiscard]] Shedding shedding() const { return shedding_; }
    /// The share of the last whole second that ticks took.
    [[nodiscard]] double load() const { return load_; }

private:
    uint64_t began_ns_;
    uint64_t work_ns_ = 0;
    double load_ = 0;
    uint32_t high_seconds_ = 0;
    uint32_t low_seconds_ = 0;
    Shedding shedding_ = Shedding::nothing;
};

} // namespace lpl
