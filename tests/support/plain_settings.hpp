#pragma once

#include "sim/settings.hpp"

namespace lpl::test {

/// What benchmarks and most tests start from, in place of the daemon's defaults: every body is simulated
/// although no player is near, physics stays on the CPU, and an avatar ends when its player leaves.
inline SimulationSettings plain_settings() {
    SimulationSettings settings;
    settings.backend = BackendKind::cpu;
    settings.tiers.enabled = false;
    settings.max_absent_players = std::nullopt;
    return settings;
}

} // namespace lpl::test
