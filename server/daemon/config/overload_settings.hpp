#pragma once

#include <cstdint>

namespace lpl {

/// When the Governor sheds load, and when it restores what it has shed.
struct OverloadSettings {
    bool enabled = true;
    /// Thresholds on the load, which is the fraction of a second that ticks take.
    double shed_above = 0.9;
    double restore_below = 0.6;
    uint32_t shed_after_seconds = 3;
    uint32_t restore_after_seconds = 10;
};

} // namespace lpl
