#pragma once

#include "harness/report.hpp"

namespace lpl::bench {

struct FloodOptions {
    uint32_t seconds = 20;
    uint32_t datagrams_per_second = 100'000;
};

/// Starts a server on loopback and floods it in real time, while half of its players play and the others
/// join. What the players suffer is reported, and is no failure.
[[nodiscard]] Result<Measurement> run_flood(const FloodOptions& options);

} // namespace lpl::bench
