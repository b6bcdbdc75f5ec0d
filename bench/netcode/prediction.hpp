#pragma once

#include "harness/report.hpp"

namespace lpl::bench {

/// Counts the corrections of one avatar on the obstacle course, over a poor simulated connection, for
/// `seconds` of virtual time on each of ten seeds. Then runs the parts in movement/movement.hpp.
[[nodiscard]] Result<Measurement> run_prediction(uint32_t seconds);

} // namespace lpl::bench
