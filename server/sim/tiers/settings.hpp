#pragma once

#include <cstdint>

namespace lpl {

/// How far from the nearest avatar or anchor each tier reaches, along the ground.
struct TierRadii {
    /// More than an avatar can move between two recomputes, so that its own cell is always active.
    static constexpr uint32_t least_m = 16;
    static constexpr uint32_t most_m = 8192;

    uint32_t active_m = 48;
    /// Equal to `active_m` for no background tier.
    uint32_t background_m = 64;

    [[nodiscard]] constexpr bool valid() const {
        return least_m <= active_m && active_m <= background_m && background_m <= most_m;
    }

    friend constexpr bool operator==(TierRadii, TierRadii) = default;
};

struct TierSettings {
    /// When false every body is active, and anchors and radii are ignored.
    bool enabled = true;
    TierRadii radii;
    /// At most the tick rate. The period is rounded down to whole ticks.
    uint32_t background_rate_hz = 10;
};

} // namespace lpl
