#pragma once

#include "harness/report.hpp"
#include "transport/simulated_network.hpp"

namespace lpl::bench {

/// What one part of `lpl-bench prediction` has found.
struct Findings {
    std::vector<Figure> figures;
    std::string summary;
    uint64_t hash = 0;
};

/// Plays each kind of movement in the demo town for `seconds`, in whole laps of its script, and counts the
/// corrections. It fails if a lap does not show its kind of movement.
[[nodiscard]] Result<Findings> play_kinds(const NetworkConditions& link, uint32_t seconds);

/// Counts the corrections of players who walk through `crowd`.
[[nodiscard]] Result<Findings> play_crowd(const NetworkConditions& link, uint32_t seconds);

/// Times the demo town's step with and without players.
[[nodiscard]] Result<Findings> time_characters(uint32_t seconds);

} // namespace lpl::bench
