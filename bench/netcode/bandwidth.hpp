#pragma once

#include "harness/report.hpp"

namespace lpl::bench {

/// Measures what a moving entity in view costs a client, and how far from its true place the client draws it,
/// at 100 ms and 2% loss. It runs `seconds` of virtual time among walkers, among dodging players, and among
/// both.
[[nodiscard]] Result<Measurement> run_bandwidth(uint32_t seconds);

} // namespace lpl::bench
